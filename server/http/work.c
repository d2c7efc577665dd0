#include "server/http/work.h"

#include "server/http/respond.h"

/* An upload's thread mostly waits for the commit that it shares with the others, so there are
 * many. To keep them from unpacking too much between them, each stops at this size, and hands the
 * upload to the few threads that may go to the caller's full limit. */
#define UPLOAD_THREADS 128
#define SMALL_UNPACKED_BYTES ((size_t)1 << 20)
#define SMALL_UPLOAD_BYTES (SMALL_UNPACKED_BYTES / 2)
/* Or all those threads would leave a query only a sliver of the processors. */
#define UPLOAD_NICENESS 10
#define LONGEST_QUEUE_US (30 * G_TIME_SPAN_SECOND)

static void run_exchange(void *job);

void work_open_pools(struct server *server)
{
    const struct pool_options pools[WORK_COUNT] = {
        [WORK_UPLOAD] = {"upload", UPLOAD_THREADS, 1024, UPLOAD_NICENESS, run_exchange},
        [WORK_LARGE_UPLOAD] = {"large_upload", 2, 128, UPLOAD_NICENESS, run_exchange},
        [WORK_QUERY] = {"query", server->options.queries, 256, 0, run_exchange},
        [WORK_SQL] = {"sql", 2, 16, 0, run_exchange},
        [WORK_ADMIN] = {"admin", 4, 64, 0, run_exchange},
    };

    for (enum work work = 0; work < WORK_COUNT; work++)
        server->pools[work] = pool_new(&pools[work]);
}

void work_close_pools(struct server *server)
{
    for (enum work work = 0; work < WORK_COUNT; work++)
        g_clear_pointer(&server->pools[work], pool_free);
}

static enum work kind_of_work(const struct exchange *exchange)
{
    const struct operation *operation = exchange->operation;

    if (operation->role == ROLE_UPLOAD)
        return exchange->body.size <= SMALL_UPLOAD_BYTES ? WORK_UPLOAD : WORK_LARGE_UPLOAD;
    if (operation->role == ROLE_ADMIN)
        return WORK_ADMIN;
    return operation->body ? WORK_SQL : WORK_QUERY;
}

/* On success the exchange is no longer the caller's. */
static bool submit(struct exchange *exchange, enum work work)
{
    exchange->work = work;
    exchange->queued_us = g_get_monotonic_time();
    return pool_submit(exchange->server->pools[work], exchange) ||
           refuse(&exchange->error, ERROR_UNAVAILABLE, "the collector is too busy");
}

static void account_for_upload(const struct exchange *exchange, const json_t *reply)
{
    struct add_counts counts = {
        .stored = json_integer_value(json_object_get(reply, "stored")),
        .duplicates = json_integer_value(json_object_get(reply, "duplicates")),
    };

    metrics_count_upload(exchange->server->metrics, &counts, exchange->body.size);
    if (exchange->token)
        keyring_charge(exchange->server->keyring, exchange->token,
                       (int64_t)(counts.stored + counts.duplicates) - 1);
}

/* Sets `retry` if an upload failed only for the small limit, having stored nothing. */
static bool run_operation(struct exchange *exchange, struct api_reply *reply, bool *retry,
                          GError **error)
{
    struct server *server = exchange->server;
    struct api_request request = exchange->request;
    size_t *limit = &request.caller.max_unpacked_bytes;
    bool narrowed = exchange->work == WORK_UPLOAD && (!*limit || *limit > SMALL_UNPACKED_BYTES);

    if (g_get_monotonic_time() - exchange->queued_us > LONGEST_QUEUE_US)
        return refuse(error, ERROR_UNAVAILABLE, "the collector is too busy");

    g_autoptr(GBytes) body = body_bytes(&exchange->body, error);

    request.body = exchange->operation->body ? body : NULL;
    if (narrowed)
        *limit = SMALL_UNPACKED_BYTES;
    if (!body || !api_run(exchange->operation, server->options.store, &request, reply, error)) {
        *retry = narrowed && g_error_matches(*error, FIELDPROF_ERROR, ERROR_TOO_LARGE);
        return false;
    }
    if (exchange->operation->role == ROLE_UPLOAD)
        account_for_upload(exchange, reply->json);
    return !g_str_has_prefix(exchange->operation->path, "tokens") ||
           keyring_refresh(server->keyring, error);
}

static void run_exchange(void *job)
{
    struct exchange *exchange = job;
    g_auto(ApiReply) reply = {0};
    bool retry = false;

    if (run_operation(exchange, &reply, &retry, &exchange->error)) {
        respond_with_reply(exchange, &reply);
        /* Leaves the bytes to the connection alone, before another thread takes that over. */
        api_reply_clear(&reply);
    } else if (retry) {
        g_clear_error(&exchange->error);
        if (submit(exchange, WORK_LARGE_UPLOAD))
            return;
    } else if (!exchange->error) {
        set_error(&exchange->error, ERROR_INTERNAL, "the operation failed, and gave no reason");
    }
    MHD_resume_connection(exchange->connection);
}

bool work_start(struct exchange *exchange)
{
    if (!watch_enter(exchange->watched, PHASE_WORKING))
        return refuse(&exchange->error, ERROR_UNAVAILABLE, "the collector is stopping");
    /* First, because a worker could otherwise resume it too soon. */
    MHD_suspend_connection(exchange->connection);
    if (!submit(exchange, kind_of_work(exchange)))
        MHD_resume_connection(exchange->connection);
    return true;
}
