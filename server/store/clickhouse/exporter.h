/* Gives the stacks of an SQLite file their identities in ClickHouse, and ships each once a day. */
#ifndef FIELDPROF_CLICKHOUSE_EXPORTER_H
#define FIELDPROF_CLICKHOUSE_EXPORTER_H

#include "server/store/clickhouse/entry.h"
#include "server/store/clickhouse/wire.h"

struct exporter *exporter_new(const struct secret *secret, size_t max_bytes);
void exporter_free(struct exporter *exporter);

/* Starts a batch, on a snapshot of this generation. */
void exporter_begin(struct exporter *exporter, struct database *database, int64_t generation);

/* The hashes of rows of stacks. */
void exporter_hash(struct exporter *exporter, const uint32_t *rows, size_t count,
                   struct content_hash *hashes);

/* Inserts the entries that the batch brought. Every batch must end here, even a failed one. */
void exporter_ship(struct exporter *exporter, struct session *session);

#endif
