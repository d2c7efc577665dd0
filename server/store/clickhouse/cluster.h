/* ClickHouse's servers, and statements sent to them over HTTP. */
#ifndef FIELDPROF_CLICKHOUSE_CLUSTER_H
#define FIELDPROF_CLICKHOUSE_CLUSTER_H

#include "server/store/encoding.h"

#include <stdatomic.h>

#define LONG_TIMEOUT_S 3600
/* From this year on there are codecs, synced inserts and quorums that run in parallel. */
#define FIRST_RECENT_RELEASE 21

/* Any thread. */
struct cluster {
    GStrv servers; /* as in "http://host:8123" */
    char *name;    /* NULL for a single server */
    char *database;
    atomic_uint preferred; /* the server that last answered */
    atomic_bool stopping;  /* ends the statements under way */

    /* Learnt by tables_prepare(). */
    atomic_bool prepared;
    atomic_uint release; /* the oldest server's year, as in 18 */
    atomic_uint replicas;
};

struct cluster *cluster_new(const char *const *urls, const char *name, GError **error);
void cluster_free(struct cluster *cluster);

typedef struct cluster Cluster;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* What ends the name of a table on one server. */
const char *cluster_local_suffix(const struct cluster *cluster);

/* For one thread at a time. As with struct database, its first failure sticks: later statements
 * do nothing and give no rows, until session_check() hands the failure over. */
struct session {
    struct cluster *cluster;
    const char *server; /* if set, the only one to ask */
    long timeout_s;     /* 0 for two minutes */
    bool linear;        /* on replicas, reads see every finished write */
    GError *failure;
};

bool session_check(struct session *session, GError **error);
void session_fail(struct session *session, enum error_code code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define session_damaged(session, what)                                                             \
    session_fail(session, ERROR_INTERNAL, "the data in ClickHouse is damaged: %s", what)

/* Takes over an SQLite connection's failure. */
void session_check_database(struct session *session, struct database *database);

/* Sends a statement with its data, which may be NULL. The reply is whole, or else empty. */
GBytes *session_send(struct session *session, const char *statement, const GString *data);

GBytes *session_ask(struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define session_run(...) g_bytes_unref(session_ask(__VA_ARGS__))

/* Whether the failure is that no server took the connection, so that nothing was done. */
bool session_is_unreachable(const struct session *session);

#endif
