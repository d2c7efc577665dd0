/* What a store in ClickHouse and a snapshot of it are made of. For this folder alone. */
#ifndef FIELDPROF_CLICKHOUSE_INSTANCE_H
#define FIELDPROF_CLICKHOUSE_INSTANCE_H

#include "server/store/clickhouse/atlas.h"
#include "server/store/clickhouse/clickhouse.h"
#include "server/store/clickhouse/scope.h"
#include "server/store/mapper.h"

struct clickhouse {
    struct store *store;
    struct cluster *cluster;
    struct outbox *outbox; /* NULL when read-only */
    struct upkeep *upkeep; /* NULL unless it serves */

    pthread_mutex_t lock; /* guards the rest */
    struct atlas *atlas;
    GBytes *symbols;    /* as symbols_list() last gave them */
    int64_t generation; /* changes with either */
};

struct inquiry {
    struct clickhouse *clickhouse;
    struct session session;

    struct atlas *atlas;
    GBytes *symbols;
    GHashTable *digests; /* the same by build id, made on demand */
    int64_t generation;
    struct mapper *mappers[GROUPING_COUNT];

    /* A query asks for totals and then for sums, and both need these. */
    struct scope *scope;
    GHashTable *censuses; /* statement to reply */
};

/* A session that has failed if the store is read-only. */
struct session clickhouse_writing(struct clickhouse *clickhouse, long timeout_s);

/* Ships what was acknowledged, the first time. Returns a reference. */
struct scope *inquiry_scope(struct inquiry *inquiry, const struct selection *selection);

/* Whether all went well, in ClickHouse and in the selector. */
bool inquiry_check(struct inquiry *inquiry, const struct selection *selection, GError **error);

/* The nodes of stacks in the grouping's tree. Leaves them unset if the session fails. */
void inquiry_map(struct inquiry *inquiry, enum grouping grouping, const struct content_hash *stacks,
                 uint32_t *nodes, size_t count);

#endif
