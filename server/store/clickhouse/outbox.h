/* A collector's SQLite file as the way into ClickHouse. Uploads are acknowledged from it, and a
 * thread ships them and then removes them. It also holds a copy of the records, so that tokens
 * and sampling settings outlast an outage, and the servers' addresses. */
#ifndef FIELDPROF_CLICKHOUSE_OUTBOX_H
#define FIELDPROF_CLICKHOUSE_OUTBOX_H

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

/* The cluster that a file ships to. NULL with no error for a file that keeps its profiles. */
struct cluster *outbox_cluster(struct database *database, GError **error);

/* Makes the file ship to this cluster. If it didn't so far, ClickHouse must answer. */
bool outbox_attach(struct store *store, struct cluster *cluster, GError **error);

struct outbox *outbox_start(struct store *store, struct cluster *cluster);

/* Ships what is left first, for some seconds at most, and then stops the cluster's statements. */
void outbox_stop(struct outbox *outbox);

/* Returns once all that was acknowledged is in ClickHouse. Any thread. */
bool outbox_flush(struct outbox *outbox, GError **error);

/* Brings the copy of the records up to date. Any thread. */
void outbox_copy_records(struct outbox *outbox, struct session *session);

#endif
