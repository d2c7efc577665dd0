/* What is done server by server, so that a cluster needs no ZooKeeper: making the tables of
 * schema/clickhouse, and altering them. */
#ifndef FIELDPROF_CLICKHOUSE_TABLES_H
#define FIELDPROF_CLICKHOUSE_TABLES_H

#include "server/store/clickhouse/wire.h"

/* Brings each server that answers to the current format. Free unless a statement has failed. */
void tables_prepare(struct session *session);

/* False for replicas of old releases, where a mutation never ends while the last part that was
 * inserted with a quorum has no successor. */
bool tables_can_mutate(const struct cluster *cluster);
void tables_require_mutation(struct session *session);

/* Runs a mutation, as in "DELETE WHERE ...", on every server, and waits for its end. */
void tables_mutate(struct session *session, const char *table, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Drops a table's partitions for which `is_dead` holds. Where the key has one number, the second
 * is 0. */
void tables_drop_partitions(struct session *session, const char *table,
                            bool (*is_dead)(uint32_t day, uint64_t edition, void *context),
                            void *context);

/* What one replica of every shard holds on disk, symbols aside. */
uint64_t tables_bytes(struct session *session);

#endif
