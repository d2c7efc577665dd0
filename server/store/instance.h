/* What an open store and a snapshot are made of. For store/ alone. */
#ifndef FIELDPROF_STORE_INSTANCE_H
#define FIELDPROF_STORE_INSTANCE_H

#include "server/store/mapper.h"
#include "server/store/writer.h"

struct store {
    struct store_options options; /* its path is the store's own copy */
    int lock_descriptor;          /* or -1 */
    struct secret secret;
    struct writer *writer;           /* NULL when read-only */
    struct maintenance *maintenance; /* likewise, and with ClickHouse */
    struct clickhouse *clickhouse;   /* NULL where the file keeps the profiles */
    struct resolver_cache *resolvers;

    pthread_mutex_t readers_lock;
    GPtrArray *idle_readers; /* struct database */
};

struct snapshot {
    struct store *store;
    struct database *database;
    int64_t generation;
    struct mapper *mappers[GROUPING_COUNT]; /* made on demand */
    struct inquiry *inquiry;                /* with ClickHouse, reads in their place */
    bool has_turn;                          /* among large readers */
};

/* A mapper of its own for the caller, with an empty tree. See resolver_cache_lend(). */
struct mapper *snapshot_new_mapper(struct snapshot *snapshot, enum grouping grouping,
                                   bool can_retry);

#endif
