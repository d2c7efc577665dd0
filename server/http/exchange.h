/* One request and its reply. It belongs to the event loop's thread, but for the time that its
 * connection is suspended, when it is a worker's. Private to server/http/. */
#ifndef FIELDPROF_HTTP_EXCHANGE_H
#define FIELDPROF_HTTP_EXCHANGE_H

#include "server/http/body.h"
#include "server/http/keyring.h"
#include "server/http/metrics.h"
#include "server/http/pool.h"
#include "server/http/server.h"
#include "server/http/watch.h"

#include <microhttpd.h>

/* Each kind of work has its own threads, so that none can crowd out another. */
enum work {
    WORK_UPLOAD,
    WORK_LARGE_UPLOAD,
    WORK_QUERY,
    WORK_SQL,
    WORK_ADMIN,
    WORK_COUNT,
};

struct server {
    struct server_options options;
    struct MHD_Daemon *daemon;
    struct MHD_Daemon *local_daemon;
    char *url;
    char *folder;
    struct keyring *keyring;
    struct watch *watch;
    struct metrics *metrics;
    struct pool *pools[WORK_COUNT];
    struct body_budget bodies;
    atomic_bool stopping;
    uint64_t ticks;
};

struct exchange {
    struct server *server;
    struct MHD_Connection *connection;
    struct watched *watched;
    const struct sockaddr *peer;
    const char *method;
    const char *path;
    int64_t start_us;
    int64_t queued_us;
    bool may_compress;

    const struct token *token;         /* or NULL */
    const struct operation *operation; /* NULL for a page */
    enum work work;
    struct api_request request;
    struct body body;
    size_t max_body;
    size_t discarded;

    GError *error; /* once set, it is the reply */
    unsigned retry_after_s;
    unsigned status;
    struct MHD_Response *response;
    size_t response_size;
};

/* Or NULL. */
const char *exchange_header(const struct exchange *exchange, const char *name);

/* The path as api_find() takes it. */
const char *exchange_api_path(const struct exchange *exchange);

/* libmicrohttpd's callbacks. Each one's context is the server. */
enum MHD_Result exchange_step(void *server, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state);
void exchange_end(void *server, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode reason);

#endif
