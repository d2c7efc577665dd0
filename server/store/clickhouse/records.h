/* The records and the symbol tables in ClickHouse. */
#ifndef FIELDPROF_CLICKHOUSE_RECORDS_H
#define FIELDPROF_CLICKHOUSE_RECORDS_H

#include "server/store/clickhouse/wire.h"
#include "server/store/store.h"

/* Kinds that start with a dot are never copied between ClickHouse and a collector's file. */
#define RECORDS_OF_FILE ".outbox"
#define RECORDS_OF_CLUSTER ".cluster"
#define RECORDS_OF_MOVES ".moved"
#define RECORDS_OF_SYMBOLS ".symbols"

/* Replaces a record, whatever the clocks say. NULL deletes it. */
void records_put(struct session *session, const char *kind, const char *key, const char *value);

/* Stores a record that yields to every other version. */
void records_offer(struct session *session, const char *kind, const char *key, const char *value);

/* The caller frees the value, which is "" for a missing record. */
char *records_get(struct session *session, const char *kind, const char *key);

/* Offers all the records and symbols of an SQLite file. */
void records_offer_file(struct session *session, struct database *database);

/* Returns whether the table outranks the one that was there, and was kept. */
bool symbols_put(struct session *session, const char *build_id, uint32_t rank, struct blob table);

uint32_t symbols_rank(struct session *session, const char *build_id);

/* Rows of a build id and its table's digest, in order. */
GBytes *symbols_list(struct session *session);

GBytes *symbols_get(struct session *session, const char *digest);

#endif
