/* A request's way through the event loop: headers, body, a worker, the reply. */
#include "server/http/exchange.h"

#include "server/api/json_text.h"
#include "server/http/address.h"
#include "server/http/gate.h"
#include "server/http/pages.h"
#include "server/http/respond.h"
#include "server/http/work.h"

#include <string.h>

#define MAX_PARAMETERS 256
#define MAX_QUERY_BODY_BYTES ((size_t)1 << 20)
#define MAX_ADMIN_BODY_BYTES ((size_t)8 << 30)
/* A reply in mid-body closes the connection, and a client that is still sending may never read
 * it. So this much of a refused body is read and thrown away first. */
#define MAX_DISCARDED_BYTES ((size_t)256 << 20)
#define SLOW_REQUEST_US (10 * G_TIME_SPAN_SECOND)

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_api_path(const struct exchange *exchange)
{
    const char *path = exchange->path;

    return g_str_has_prefix(path, API_PREFIX) ? path + strlen(API_PREFIX) : path;
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    struct exchange *exchange = context;
    GHashTable *parameters = exchange->request.parameters;
    const char *earlier = g_hash_table_lookup(parameters, name);

    (void)kind;
    value = value ? value : "";
    /* These refuse a NUL too. */
    if (!g_utf8_validate_len(name, name_size, NULL) ||
        !g_utf8_validate_len(value, value_size, NULL))
        set_error(&exchange->error, ERROR_BAD_INPUT, "the parameter %.100s is not UTF-8 text",
                  name);
    else if (earlier && strcmp(earlier, value) != 0)
        set_error(&exchange->error, ERROR_BAD_INPUT, "the parameter %.100s is given twice", name);
    else if (g_hash_table_size(parameters) >= MAX_PARAMETERS)
        set_error(&exchange->error, ERROR_BAD_INPUT, "there are more than %d parameters",
                  MAX_PARAMETERS);
    else if (name_size)
        parameters_set(parameters, name, value);
    return exchange->error ? MHD_NO : MHD_YES;
}

static size_t body_limit(const struct exchange *exchange)
{
    const struct token *token = exchange->token;
    size_t limit = exchange->server->options.max_body;

    if (exchange->operation->role == ROLE_UPLOAD)
        return token && token->max_body ? MIN(token->max_body, limit) : limit;
    return exchange->operation->role == ROLE_ADMIN ? MAX_ADMIN_BODY_BYTES : MAX_QUERY_BODY_BYTES;
}

static bool check_body_size(const struct exchange *exchange, uint64_t size, GError **error)
{
    return size <= exchange->max_body ||
           refuse(error, ERROR_TOO_LARGE, "the body is larger than the limit of %zu bytes",
                  exchange->max_body);
}

/* Only a hint: a chunked body overrides it. */
static uint64_t announced_size(const struct exchange *exchange)
{
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);

    return length ? g_ascii_strtoull(length, NULL, 10) : 0;
}

static bool check_rate(struct exchange *exchange, GError **error)
{
    if (!exchange->token || exchange->operation->role != ROLE_UPLOAD)
        return true;
    exchange->retry_after_s = keyring_admit(exchange->server->keyring, exchange->token);
    return !exchange->retry_after_s ||
           refuse(error, ERROR_RATE_LIMITED, "this key is over its rate of %g profiles a second",
                  exchange->token->rate);
}

static bool admit_operation(struct exchange *exchange, GError **error)
{
    struct api_request *request = &exchange->request;

    request->parameters = parameters_new();
    if (!g_utf8_validate(exchange->path, -1, NULL))
        return refuse(error, ERROR_BAD_INPUT, "the path is not UTF-8 text");
    exchange->operation =
        api_find(exchange->method, exchange_api_path(exchange), request->parameters, error);
    if (!exchange->operation || !gate_authorize(exchange, exchange->operation->role, error))
        return false;
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                exchange);
    request->content_type = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE);
    exchange->body.trusted = request->caller.roles & ROLE_ADMIN;
    exchange->max_body = body_limit(exchange);
    return !exchange->error && check_body_size(exchange, announced_size(exchange), error) &&
           check_rate(exchange, error);
}

/* Decides all that the headers can. A page's response is ready after this. */
static bool admit(struct exchange *exchange, GError **error)
{
    const char *coding = exchange_header(exchange, MHD_HTTP_HEADER_TRANSFER_ENCODING);

    if (exchange->server->stopping)
        return refuse(error, ERROR_UNAVAILABLE, "the collector is stopping");
    if (coding && g_ascii_strcasecmp(coding, "chunked") != 0)
        return refuse(error, ERROR_BAD_INPUT, "the only Transfer-Encoding taken is chunked");
    if (strcmp(exchange->path, HEALTH_PATH) != 0 && !gate_check_origin(exchange, error))
        return false;
    return is_page(exchange->path) ? serve_page(exchange, error) : admit_operation(exchange, error);
}

/* Whether a refused request's body is one not to wait for. */
static bool refuses_at_once(const struct exchange *exchange)
{
    uint64_t size = announced_size(exchange);

    return exchange->error &&
           (size > MAX_DISCARDED_BYTES || exchange_header(exchange, MHD_HTTP_HEADER_EXPECT) ||
            (exchange->error->code == ERROR_BAD_INPUT && !exchange->operation));
}

static struct exchange *exchange_new(struct server *server, struct MHD_Connection *connection,
                                     const char *method, const char *path)
{
    struct exchange *exchange = g_new(struct exchange, 1);

    *exchange = (struct exchange){
        .server = server,
        .connection = connection,
        .watched =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .peer =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        /* The library leaves out the body of a reply to HEAD. */
        .method = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0 ? MHD_HTTP_METHOD_GET : method,
        .path = path,
        .start_us = g_get_monotonic_time(),
        .body.budget = &server->bodies,
    };
    exchange->may_compress = respond_may_compress(exchange);
    watch_enter(exchange->watched, PHASE_RECEIVING);
    return exchange;
}

static bool receive(struct exchange *exchange, const char *data, size_t size)
{
    struct body *body = &exchange->body;

    if (exchange->operation && !exchange->error &&
        check_body_size(exchange, body->size + size, &exchange->error) &&
        body_append(body, data, size, &exchange->error)) {
        watch_credit(exchange->watched, size);
        return true;
    }
    body_clear(body);
    exchange->discarded += size;
    return exchange->discarded <= MAX_DISCARDED_BYTES;
}

/* Never the query string or a header: they could hold a secret. */
static void log_request(const struct exchange *exchange, int64_t duration_us)
{
    const struct server *server = exchange->server;
    bool notable = exchange->error || duration_us > SLOW_REQUEST_US;

    if (!server->options.log_requests &&
        !(notable && metrics_may_log(server->metrics, exchange->status)))
        return;

    g_autofree char *peer = address_text(exchange->peer);

    g_log(NULL, exchange->status >= ERROR_INTERNAL ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE,
          "%u %.20s %.200s from %s%s%s in %.1f ms%s%.500s", exchange->status, exchange->method,
          exchange->path, peer, exchange->token ? " with token " : "",
          exchange->token ? exchange->token->id : "", (double)duration_us / G_TIME_SPAN_MILLISECOND,
          exchange->error ? ": " : "", exchange->error ? exchange->error->message : "");
}

static enum MHD_Result send_response(struct exchange *exchange)
{
    int64_t duration_us = g_get_monotonic_time() - exchange->start_us;

    watch_enter(exchange->watched, PHASE_SENDING);
    if (exchange->error)
        respond_with_error(exchange);
    body_clear(&exchange->body);
    watch_credit(exchange->watched, exchange->response_size);
    metrics_count_request(exchange->server->metrics, exchange->operation, exchange->status,
                          duration_us);
    log_request(exchange, duration_us);
    return MHD_queue_response(exchange->connection, exchange->status, exchange->response);
}

/* Called once for the headers, for each piece of the body, at its end, and again after a worker
 * has resumed the connection. */
enum MHD_Result exchange_step(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state)
{
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        exchange = *state = exchange_new(server, connection, method, path);
        admit(exchange, &exchange->error);
        return refuses_at_once(exchange) ? send_response(exchange) : MHD_YES;
    }
    if (*size) {
        bool goes_on = receive(exchange, data, *size);

        *size = 0;
        return goes_on ? MHD_YES : MHD_NO;
    }
    if (!exchange->error && !exchange->status && work_start(exchange))
        return MHD_YES;
    return send_response(exchange);
}

void exchange_end(void *server, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode reason)
{
    struct exchange *exchange = g_steal_pointer(state);

    (void)server;
    (void)connection;
    (void)reason;
    if (!exchange)
        return;
    watch_enter(exchange->watched, PHASE_IDLE);
    body_clear(&exchange->body);
    g_clear_pointer(&exchange->request.parameters, g_hash_table_unref);
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    g_clear_error(&exchange->error);
    g_free(exchange);
}
