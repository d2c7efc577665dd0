#include "server/cli/remote.h"

#include "config.h"
#include "server/api/json_text.h"
#include "server/cli/output.h"
#include "server/http/address.h"
#include "server/http/local_socket.h"

#include <curl/curl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_S 15L
#define PATIENCE_US (30 * G_TIME_SPAN_SECOND)
#define STATUS_OK 200

struct remote {
    char *base; /* the URL, without a last slash */
    char *place;
    char *authorization;
    char *ca_file;
    int socket_file; /* or -1 */
    bool on_this_machine;
    pthread_mutex_t lock;
    GQueue idle; /* of CURL, each with its connection */
};

static struct remote *remote_allocate(void)
{
    struct remote *remote = g_new(struct remote, 1);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    *remote = (struct remote){.socket_file = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    return remote;
}

static bool is_web_address(GUri *uri)
{
    static const char *const schemes[] = {"http", "https", NULL};

    return uri && g_strv_contains(schemes, g_uri_get_scheme(uri)) && g_uri_get_host(uri) &&
           *g_uri_get_host(uri) && !g_uri_get_query(uri);
}

struct remote *remote_new(const char *url, const char *token, const char *ca_file, GError **error)
{
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    g_autoptr(GUri) uri = g_uri_parse(g_strstrip(whole), G_URI_FLAGS_ENCODED, NULL);
    g_autofree char *bare_token = g_strstrip(g_strdup(token ? token : ""));

    if (!is_web_address(uri)) {
        set_error(error, ERROR_BAD_INPUT,
                  "a collector's URL is like https://profiles.example.com, not \"%s\"", url);
        return NULL;
    }
    if (strpbrk(bare_token, "\r\n")) {
        set_error(error, ERROR_BAD_INPUT, "the token has more than one line");
        return NULL;
    }

    struct remote *remote = remote_allocate();

    remote->base = g_uri_to_string_partial(uri, G_URI_HIDE_FRAGMENT);
    while (g_str_has_suffix(remote->base, "/"))
        remote->base[strlen(remote->base) - 1] = '\0';
    remote->place = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    if (*bare_token)
        remote->authorization = g_strconcat("Authorization: Bearer ", bare_token, NULL);
    remote->ca_file = g_strdup(ca_file);
    remote->on_this_machine = host_is_loopback(g_uri_get_host(uri));
    return remote;
}

struct remote *remote_new_local(int socket_file, const char *place)
{
    struct remote *remote = remote_allocate();

    remote->base = g_strdup("http://localhost");
    remote->place = g_strdup(place);
    remote->socket_file = socket_file;
    remote->on_this_machine = true;
    return remote;
}

void remote_free(struct remote *remote)
{
    g_queue_clear_full(&remote->idle, curl_easy_cleanup);
    if (remote->socket_file >= 0)
        close(remote->socket_file);
    g_free(remote->base);
    g_free(remote->place);
    g_free(remote->authorization);
    g_free(remote->ca_file);
    g_free(remote);
}

const char *remote_place(const struct remote *remote)
{
    return remote->place;
}

static char *call_url(const struct remote *remote, const struct call *call)
{
    GString *url = g_string_new(remote->base);
    char separator = '?';
    GHashTableIter parameters;
    void *name = NULL;
    void *value = NULL;

    if (*call->path != '/')
        g_string_append(url, API_PREFIX);
    g_string_append_uri_escaped(url, call->path, "/", FALSE);
    if (call->parameters)
        g_hash_table_iter_init(&parameters, call->parameters);
    while (call->parameters && g_hash_table_iter_next(&parameters, &name, &value)) {
        g_string_append_uri_escaped(g_string_append_c(url, separator), name, NULL, FALSE);
        g_string_append_uri_escaped(g_string_append_c(url, '='), value ? value : "", NULL, FALSE);
        separator = '&';
    }
    return g_string_free(url, FALSE);
}

static size_t receive(char *data, size_t size, size_t count, void *body)
{
    g_string_append_len(body, data, (gssize)(size * count));
    return size * count;
}

static void set_route(CURL *handle, const struct remote *remote)
{
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    /* Not by host name: a loopback address may be a tunnel's end. */
    if (remote->socket_file < 0)
        curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
    if (remote->on_this_machine)
        curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
    if (remote->ca_file)
        curl_easy_setopt(handle, CURLOPT_CAINFO, remote->ca_file);
    if (remote->socket_file >= 0)
        curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH,
                         local_socket_address(remote->socket_file, NULL).sun_path);
}

static void set_body(CURL *handle, const struct call *call)
{
    gsize size = 0;
    const void *data = call->body ? g_bytes_get_data(call->body, &size) : NULL;

    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call->method);
    if (strcmp(call->method, "GET") != 0) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, data ? data : "");
    }
}

/* Returns the reply's body, whatever its status. */
static GBytes *transfer(CURL *handle, const struct remote *remote, const struct call *call,
                        GError **error)
{
    g_autofree char *url = call_url(remote, call);
    g_autofree char *type = g_strconcat("Content-Type:", call->content_type, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, type);
    g_autoptr(GString) body = g_string_new(NULL);
    char cause[CURL_ERROR_SIZE] = "";

    if (remote->authorization)
        headers = curl_slist_append(headers, remote->authorization);
    curl_easy_reset(handle);
    set_route(handle, remote);
    set_body(handle, call);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, cause);

    CURLcode code = curl_easy_perform(handle);

    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    if (code == CURLE_OK)
        return g_string_free_to_bytes(g_steal_pointer(&body));
    set_error(error, ERROR_UNAVAILABLE, "no answer from the collector at %s: %s", remote->place,
              *cause ? cause : curl_easy_strerror(code));
    return NULL;
}

static bool read_reply(CURL *handle, const struct remote *remote, GBytes *body,
                       struct api_reply *reply, GError **error)
{
    struct curl_header *header = NULL;
    long status = 0;

    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    if (status == STATUS_OK && curl_easy_header(handle, "Content-Disposition", 0, CURLH_HEADER, -1,
                                                &header) == CURLHE_OK) {
        reply->bytes = g_bytes_ref(body);
        return true;
    }

    json_auto_t *json = json_from_text(body);
    const char *message = member_text(json, "error");

    if (status == STATUS_OK && json) {
        reply->json = json_incref(json);
        return true;
    }
    if (!*message)
        return refuse(error, ERROR_UNAVAILABLE,
                      "%s answered with status %ld, and not as a collector would", remote->place,
                      status);
    return refuse(error, status, "%s%s", message,
                  status == ERROR_UNAUTHORIZED ? " (see --token and FIELDPROF_TOKEN)" : "");
}

static bool call_patiently(CURL *handle, const struct remote *remote, const struct call *call,
                           struct api_reply *reply, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;

    for (;;) {
        g_autoptr(GBytes) body = transfer(handle, remote, call, error);
        curl_off_t wait_s = 0;
        long status = 0;

        if (!body)
            return false;
        curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
        curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &wait_s);
        if ((status != ERROR_RATE_LIMITED && status != ERROR_UNAVAILABLE) || wait_s <= 0 ||
            wait_s > (deadline_us - g_get_monotonic_time()) / G_TIME_SPAN_SECOND)
            return read_reply(handle, remote, body, reply, error);
        g_usleep(wait_s * G_TIME_SPAN_SECOND);
    }
}

bool remote_call(struct remote *remote, const struct call *call, struct api_reply *reply,
                 GError **error)
{
    pthread_mutex_lock(&remote->lock);
    CURL *handle = remote->idle.length ? g_queue_pop_head(&remote->idle) : curl_easy_init();
    pthread_mutex_unlock(&remote->lock);

    if (!handle)
        return refuse(error, ERROR_INTERNAL, "libcurl cannot start");

    bool succeeded = call_patiently(handle, remote, call, reply, error);

    pthread_mutex_lock(&remote->lock);
    g_queue_push_head(&remote->idle, handle);
    pthread_mutex_unlock(&remote->lock);
    return succeeded;
}
