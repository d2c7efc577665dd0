/* The functions of store.h for a file that ships to ClickHouse; docs/clickhouse.md explains the
 * design. Adding profiles and reading records need only the file, so they are not here. */
#ifndef FIELDPROF_CLICKHOUSE_CLICKHOUSE_H
#define FIELDPROF_CLICKHOUSE_CLICKHOUSE_H

#include "server/store/database.h"
#include "server/store/store.h"

struct clickhouse;

/* Whether the file ships to ClickHouse. */
bool clickhouse_is_used(struct database *database);

/* Sets the store's `clickhouse` if its options name servers, or its file remembers some. */
bool clickhouse_open(struct store *store, GError **error);
void clickhouse_close(struct clickhouse *clickhouse);

bool clickhouse_flush(struct clickhouse *clickhouse, GError **error);
bool clickhouse_put_record(struct clickhouse *clickhouse, const char *kind, const char *key,
                           const char *value, GError **error);
bool clickhouse_add_symbols(struct clickhouse *clickhouse, const char *build_id, uint32_t rank,
                            GBytes *table, bool *stored, GError **error);
bool clickhouse_symbols_rank(struct clickhouse *clickhouse, const char *build_id, uint32_t *rank,
                             GError **error);
bool clickhouse_delete(struct clickhouse *clickhouse, const struct selection *selection,
                       size_t *deleted, GError **error);
bool clickhouse_rebuild(struct clickhouse *clickhouse, GError **error);

/* A snapshot's readings. It contacts ClickHouse only at the first. */
struct inquiry *inquiry_new(struct clickhouse *clickhouse);
void inquiry_free(struct inquiry *inquiry);

typedef struct inquiry Inquiry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inquiry, inquiry_free)

struct call_tree *inquiry_tree(struct inquiry *inquiry, enum grouping grouping);

/* These three are as those of read.h. */
bool inquiry_tally(struct inquiry *inquiry, const struct selection *selection, int64_t step_ns,
                   tally_callback *on_tally, void *context, GError **error);
bool inquiry_visit(struct inquiry *inquiry, const struct selection *selection,
                   const struct visit *visit, GError **error);
bool inquiry_sum(struct inquiry *inquiry, const struct selection *selection, enum grouping grouping,
                 int64_t step_ns, values_callback *on_values, void *context, GError **error);

/* False where the selection picks single profiles, whose values must come from a visit. */
bool inquiry_can_sum(const struct selection *selection);

GPtrArray *inquiry_inspect(struct inquiry *inquiry, size_t *profiles);

#endif
