/* The collector's HTTP front. A few threads run the event loop, and workers run the operations. */
#ifndef FIELDPROF_HTTP_SERVER_H
#define FIELDPROF_HTTP_SERVER_H

#include "server/store/store.h"

/* What these point to must outlive the server. */
struct server_options {
    struct store *store;
    const char *database;
    int listener; /* from listen_on(); the server takes it over */
    /* In PEM, or NULL for plain HTTP. */
    const char *certificate;
    const char *key;
    size_t max_body; /* of an upload */
    size_t connections;
    size_t queries; /* at once */
    int64_t timeout_us;
    bool log_requests;
};

struct server;

struct server *server_start(const struct server_options *options, GError **error);

/* As in "http://127.0.0.1:7171". */
const char *server_url(const struct server *server);

/* Housekeeping: call it about once a second. */
void server_tick(struct server *server);

/* Refuses new requests, finishes those under way, and frees the server. */
void server_stop(struct server *server);

#endif
