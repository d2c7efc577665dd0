#include "tests/delivery/mock.h"

#include <arpa/inet.h>
#include <check.h>
#include <microhttpd.h>
#include <zstd.h>

#include "tests/support/process.h"

static bool bytes_are(ProtobufCBinaryData bytes, const char *text)
{
    return bytes.len == strlen(text) && memcmp(bytes.data, text, bytes.len) == 0;
}

static void free_upload(void *upload)
{
    fieldprof__wire__upload__free_unpacked(upload, NULL);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *body,
                               const char *retry_after)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);

    if (retry_after)
        MHD_add_response_header(response, "Retry-After", retry_after);

    enum MHD_Result result = MHD_queue_response(connection, status, response);

    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result collect(struct mock *mock, struct MHD_Connection *connection,
                               const GString *body)
{
    size_t size = ZSTD_getFrameContentSize(body->str, body->len);
    g_autofree uint8_t *plain = g_malloc(size);

    ck_assert_uint_eq(ZSTD_decompress(plain, size, body->str, body->len), size);
    if (mock->size_limit && size > mock->size_limit)
        return respond(connection, 413, "<html>Too large</html>", NULL);

    Fieldprof__Wire__Upload *upload = fieldprof__wire__upload__unpack(NULL, size, plain);

    if (!upload)
        return respond(connection, 400, "{\"error\": \"malformed\"}", NULL);
    g_ptr_array_add(mock->uploads, upload);
    for (size_t i = 0; i < upload->n_profiles; i++)
        if (upload->profiles[i]->duration_ns == MOCK_BAD_DURATION)
            return respond(connection, 422, "{\"error\": \"a bad profile\"}", NULL);
    for (size_t i = 0; i < upload->n_profiles; i++)
        g_ptr_array_add(mock->profiles, upload->profiles[i]);
    mock->send_ns = upload->send_unix_ns;
    mock->stored += upload->n_profiles;

    g_autofree char *reply = g_strdup_printf(
        "{\"stored\": %zu, \"duplicates\": 0, \"%s\": %s}", upload->n_profiles,
        mock->sampling ? "sampling" : "other", mock->sampling ? mock->sampling : "1");

    return respond(connection, 200, reply, NULL);
}

static void keep_value(char **place, struct MHD_Connection *connection, enum MHD_ValueKind kind,
                       const char *name)
{
    g_free(*place);
    *place = g_strdup(MHD_lookup_connection_value(connection, kind, name));
}

static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *piece,
                             size_t *piece_size, void **state)
{
    struct mock *mock = context;

    (void)version;
    if (!*state) {
        *state = g_string_new(NULL);
        return MHD_YES;
    }
    if (*piece_size) {
        g_string_append_len(*state, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }

    g_autoptr(GString) body = g_steal_pointer(state);

    ck_assert_str_eq(method, "POST");
    ck_assert(g_str_has_suffix(path, "/api/v1/profiles") && !strstr(path, "//api"));
    keep_value(&mock->authorization, connection, MHD_HEADER_KIND, "Authorization");
    keep_value(&mock->product_parameter, connection, MHD_GET_ARGUMENT_KIND, "product");

    enum MHD_Result result = mock->status
                                 ? respond(connection, mock->status, mock->body, mock->retry_after)
                                 : collect(mock, connection, body);

    mock->requests++;
    return result;
}

static struct mock *start(char *key, char *certificate)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct mock *mock = g_new0(struct mock, 1);

    mock->key = key;
    mock->certificate = certificate;
    mock->profiles = g_ptr_array_new();
    mock->uploads = g_ptr_array_new_with_free_func(free_upload);
    mock->daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC | (key ? MHD_USE_TLS : 0), 0, NULL, NULL, serve,
        mock, MHD_OPTION_SOCK_ADDR, &address, key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, key,
        MHD_OPTION_HTTPS_MEM_CERT, certificate, MHD_OPTION_END);
    ck_assert_ptr_nonnull(mock->daemon);
    mock->url = g_strdup_printf("%s:%u", key ? "https://localhost" : "http://127.0.0.1",
                                MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return mock;
}

struct mock *mock_start(void)
{
    return start(NULL, NULL);
}

struct mock *mock_start_secure(void)
{
    shell_ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
             "-subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out "
             "certificate.pem");
    return start(shell_output("cat key.pem"), shell_output("cat certificate.pem"));
}

void mock_stop(struct mock *mock)
{
    MHD_stop_daemon(mock->daemon);
    g_ptr_array_unref(mock->profiles);
    g_ptr_array_unref(mock->uploads);
    g_free(mock->url);
    g_free(mock->authorization);
    g_free(mock->product_parameter);
    g_free(mock->key);
    g_free(mock->certificate);
    g_free(mock);
}

uint64_t mock_losses(const struct mock *mock, const char *reason)
{
    uint64_t sum = 0;

    for (guint i = 0; i < mock->profiles->len; i++) {
        const Fieldprof__Wire__Profile *profile = mock->profiles->pdata[i];

        for (size_t row = 0; row < profile->n_losses; row++)
            sum +=
                bytes_are(profile->losses[row]->reason, reason) ? profile->losses[row]->count : 0;
    }
    return sum;
}

char *wire_label(const Fieldprof__Wire__Profile *profile, const char *name)
{
    for (size_t i = 0; i < profile->n_labels; i++)
        if (bytes_are(profile->labels[i]->name, name))
            return g_strndup((const char *)profile->labels[i]->value.data,
                             profile->labels[i]->value.len);
    return NULL;
}

struct delivery_options options_for(const char *url)
{
    return (struct delivery_options){
        .url = url, .product = "app", .spool = "spool", .parent_descriptor = -1};
}

void start_delivery(const char *url)
{
    struct delivery_options options = options_for(url);

    ck_assert_int_eq(delivery_start(&options), 0);
    delivery_launch();
}

static int hand_over(__typeof__(delivery_submit) *keep, uint32_t number, uint64_t duration_ns,
                     size_t size)
{
    Fieldprof__Wire__Profile profile = FIELDPROF__WIRE__PROFILE__INIT;
    uint8_t id[WIRE_PROFILE_ID_SIZE] = {[WIRE_PROFILE_ID_SIZE - 1] = 1};
    g_autofree char *filler = g_strnfill(size, (char)('a' + number % 26));
    ProtobufCBinaryData padding = {size, (uint8_t *)filler};

    memcpy(id, &number, sizeof number);
    profile.id = (ProtobufCBinaryData){sizeof id, id};
    profile.duration_ns = duration_ns;
    profile.strings = &padding;
    profile.n_strings = 1;

    g_autofree uint8_t *bytes = g_malloc(fieldprof__wire__profile__get_packed_size(&profile));

    return keep(id, bytes, fieldprof__wire__profile__pack(&profile, bytes));
}

int submit(uint32_t number, uint64_t duration_ns, size_t size)
{
    return hand_over(delivery_submit, number, duration_ns, size);
}

int checkpoint(uint32_t number, uint64_t duration_ns)
{
    return hand_over(delivery_checkpoint, number, duration_ns, 1);
}

unsigned spooled(void)
{
    g_autofree char *count = shell_output("find . -name '*.fpu' | wc -l");

    return strtoul(count, NULL, 10);
}
