/* A deletion's record, by which every collector drops what was still waiting in its file. */
#ifndef FIELDPROF_CLICKHOUSE_DELETION_H
#define FIELDPROF_CLICKHOUSE_DELETION_H

#include "server/store/clickhouse/kind.h"
#include "server/store/clickhouse/wire.h"

/* A record's key is its stamp, in decimal. */
#define RECORDS_OF_DELETIONS "deletion"

void deletion_announce(struct session *session, const struct selection *selection);

/* Removes the records that are older than a month. */
void deletions_expire(struct session *session);

/* The deletions in a collector's file that were made at or after this time. */
GPtrArray *deletions_load(struct database *database, int64_t since_ns);

/* Whether one of them takes a profile that arrived then. */
bool deletions_take(const GPtrArray *deletions, const struct profile *profile,
                    const struct kind *kind, int64_t arrival_ns);

#endif
