#include "server/http/respond.h"

#include "server/api/json_text.h"
#include "server/http/address.h"
#include "server/http/gate.h"

#include <libdeflate.h>
#include <string.h>

/* Less fits in one packet anyway. */
#define MIN_COMPRESSED_BYTES 1400
#define COMPRESSION_LEVEL 1
#define DEFAULT_RETRY_AFTER_S 1

/* A reply can hold anyone's text, and an exported page has scripts. If a browser ever shows one,
 * it is from no origin and can do nothing. */
#define DATA_POLICY "sandbox; default-src 'none'; frame-ancestors 'none'"

static void add_header(struct exchange *exchange, const char *name, const char *value)
{
    if (exchange->response)
        MHD_add_response_header(exchange->response, name, value);
}

static void respond(struct exchange *exchange, unsigned status, const char *content_type,
                    GBytes *bytes)
{
    gsize size = 0;
    void *data = (void *)g_bytes_get_data(bytes, &size);

    exchange->status = status;
    exchange->response = MHD_create_response_from_buffer_with_free_callback_cls(
        size, data, (MHD_ContentReaderFreeCallback)g_bytes_unref, g_bytes_ref(bytes));
    exchange->response_size = size;
    add_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    add_header(exchange, "X-Content-Type-Options", "nosniff");
    if (exchange->server->stopping)
        add_header(exchange, MHD_HTTP_HEADER_CONNECTION, "close");
}

static bool accepts_gzip(const char *header)
{
    const char *gzip = header ? strcasestr(header, "gzip") : NULL;

    if (!gzip)
        return false;

    const char *equals = gzip + strcspn(gzip, ",=");

    return *equals != '=' || g_ascii_strtod(equals + 1, NULL) > 0;
}

bool respond_may_compress(const struct exchange *exchange)
{
    return accepts_gzip(exchange_header(exchange, MHD_HTTP_HEADER_ACCEPT_ENCODING)) &&
           (!address_is_loopback(exchange->peer) || gate_was_forwarded(exchange));
}

static bool is_text(const char *content_type)
{
    return g_str_has_prefix(content_type, "text/") || strstr(content_type, "json") ||
           strstr(content_type, "xml");
}

/* NULL if that would be no smaller. */
static GBytes *gzipped(GBytes *bytes)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    gsize size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    g_autofree void *packed = g_malloc(size);
    size_t packed_size =
        compressor ? libdeflate_gzip_compress(compressor, data, size, packed, size) : 0;

    libdeflate_free_compressor(compressor);
    if (!packed_size)
        return NULL;
    return g_bytes_new_take(g_realloc(g_steal_pointer(&packed), packed_size), packed_size);
}

static void respond_with_data(struct exchange *exchange, unsigned status, const char *content_type,
                              GBytes *bytes)
{
    bool worth_it = exchange->may_compress && g_bytes_get_size(bytes) >= MIN_COMPRESSED_BYTES &&
                    is_text(content_type);
    g_autoptr(GBytes) packed = worth_it ? gzipped(bytes) : NULL;

    respond(exchange, status, content_type, packed ? packed : bytes);
    if (packed)
        add_header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    add_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    add_header(exchange, "Content-Security-Policy", DATA_POLICY);
}

static void respond_with_json(struct exchange *exchange, unsigned status, const json_t *json)
{
    g_autoptr(GBytes) text = json_text(json, JSON_COMPACT);

    respond_with_data(exchange, status, JSON_CONTENT_TYPE, text);
}

void respond_with_text(struct exchange *exchange, const char *content_type, GBytes *text)
{
    respond_with_data(exchange, MHD_HTTP_OK, content_type, text);
}

void respond_with_reply(struct exchange *exchange, const struct api_reply *reply)
{
    if (!reply->bytes) {
        respond_with_json(exchange, MHD_HTTP_OK, reply->json);
        return;
    }

    const char *type = reply->content_type ? reply->content_type : "application/octet-stream";
    g_autofree char *named =
        reply->file_name ? g_strdup_printf("attachment; filename=\"%s\"", reply->file_name) : NULL;

    respond_with_data(exchange, MHD_HTTP_OK, type, reply->bytes);
    if (named || strcmp(type, JSON_CONTENT_TYPE) != 0)
        add_header(exchange, MHD_HTTP_HEADER_CONTENT_DISPOSITION, named ? named : "attachment");
}

static void add_allowed_methods(struct exchange *exchange)
{
    static const char *const methods[] = {"GET", "POST", "PUT", "DELETE"};
    g_autoptr(GHashTable) unused = parameters_new();
    g_autoptr(GString) allowed = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (api_find(methods[i], exchange_api_path(exchange), unused, NULL))
            g_string_append_printf(allowed, "%s%s", allowed->len ? ", " : "", methods[i]);
    add_header(exchange, MHD_HTTP_HEADER_ALLOW, allowed->len ? allowed->str : "GET");
}

void respond_with_error(struct exchange *exchange)
{
    const GError *error = exchange->error;
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    json_auto_t *json = json_pack("{ss}", "error", message);
    unsigned status = error->domain == FIELDPROF_ERROR ? error->code : ERROR_INTERNAL;

    respond_with_json(exchange, status, json);
    if (status == ERROR_UNAUTHORIZED)
        add_header(exchange, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"fieldprof\"");
    if (status == ERROR_WRONG_METHOD)
        add_allowed_methods(exchange);
    if (status == ERROR_RATE_LIMITED || status == ERROR_UNAVAILABLE) {
        g_autofree char *seconds =
            g_strdup_printf("%u", MAX(exchange->retry_after_s, DEFAULT_RETRY_AFTER_S));

        add_header(exchange, MHD_HTTP_HEADER_RETRY_AFTER, seconds);
    }
}

void respond_with_asset(struct exchange *exchange, const struct web_asset *asset)
{
    const char *known = exchange_header(exchange, MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool packed = exchange->may_compress;
    g_autoptr(GBytes) bytes = packed ? g_bytes_new_static(asset->gzip_bytes, asset->gzip_size)
                                     : g_bytes_new_static(asset->bytes, asset->size);

    respond(exchange, known && strstr(known, asset->etag) ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
            asset->content_type, bytes);
    if (packed)
        add_header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    add_header(exchange, MHD_HTTP_HEADER_ETAG, asset->etag);
    add_header(exchange, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    add_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    add_header(exchange, "Content-Security-Policy", WEB_CONTENT_SECURITY_POLICY);
    add_header(exchange, "Referrer-Policy", "same-origin");
}
