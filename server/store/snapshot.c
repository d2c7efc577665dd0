#include "server/store/instance.h"

#include "server/store/clickhouse/clickhouse.h"
#include "server/store/narrow.h"
#include "server/store/read.h"

#include <string.h>

#define READER_CACHE_BYTES ((size_t)4 << 20)
#define MAX_IDLE_READERS 4

static struct database *take_reader(struct store *store, GError **error)
{
    GPtrArray *idle = store->idle_readers;

    pthread_mutex_lock(&store->readers_lock);

    struct database *database = idle->len ? g_ptr_array_steal_index(idle, idle->len - 1) : NULL;

    pthread_mutex_unlock(&store->readers_lock);
    if (database)
        return database;
    database = database_open(store->options.path, READER_CACHE_BYTES, error);
    if (database)
        database_script(database, "PRAGMA query_only = 1");
    return database;
}

struct snapshot *store_snapshot(struct store *store, GError **error)
{
    struct database *database = take_reader(store, error);

    if (!database)
        return NULL;

    g_autoptr(Snapshot) snapshot = g_new0(struct snapshot, 1);

    snapshot->store = store;
    snapshot->database = database;
    snapshot->inquiry = store->clickhouse ? inquiry_new(store->clickhouse) : NULL;
    database_run(database, "BEGIN");
    snapshot->generation = database_integer(database, "SELECT generation FROM state");
    return database_check(database, error) ? g_steal_pointer(&snapshot) : NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;

    struct store *store = snapshot->store;
    bool reusable = database_end_transaction(snapshot->database, NULL);

    pthread_mutex_lock(&store->readers_lock);
    if (reusable && store->idle_readers->len < MAX_IDLE_READERS)
        g_ptr_array_add(store->idle_readers, g_steal_pointer(&snapshot->database));
    pthread_mutex_unlock(&store->readers_lock);
    database_close(snapshot->database);
    for (int i = 0; i < GROUPING_COUNT; i++)
        mapper_free(snapshot->mappers[i]);
    g_clear_pointer(&snapshot->inquiry, inquiry_free);
    if (snapshot->has_turn)
        resolver_cache_end_turn(store->resolvers);
    g_free(snapshot);
}

/* Only a collector's readers are independent: the tables of one SQL statement would wait for each
 * other. */
static bool takes_turns(const struct snapshot *snapshot)
{
    return snapshot->store->options.keep_warm;
}

void snapshot_claim_memory(struct snapshot *snapshot, size_t bytes)
{
    struct resolver_cache *cache = snapshot->store->resolvers;

    if (snapshot->has_turn || !takes_turns(snapshot) ||
        !resolver_cache_is_large(cache, NULL, bytes))
        return;
    resolver_cache_take_turn(cache);
    snapshot->has_turn = true;
}

GHashTable *snapshot_records(struct snapshot *snapshot, const char *kind, GError **error)
{
    g_autoptr(GHashTable) records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sqlite3_stmt *rows = database_query(
        snapshot->database, "SELECT key, value FROM records WHERE kind = ?", SQL_TEXT(kind));

    while (database_next(snapshot->database, rows))
        g_hash_table_insert(records, g_strdup(column_text(rows, 0)),
                            g_strdup(column_text(rows, 1)));
    return database_check(snapshot->database, error) ? g_steal_pointer(&records) : NULL;
}

bool snapshot_symbols_rank(struct snapshot *snapshot, const char *build_id, uint32_t *rank,
                           GError **error)
{
    if (snapshot->inquiry)
        return clickhouse_symbols_rank(snapshot->store->clickhouse, build_id, rank, error);
    *rank = database_integer(snapshot->database, "SELECT rank FROM symbols WHERE build_id = ?",
                             SQL_TEXT(build_id));
    return database_check(snapshot->database, error);
}

GPtrArray *snapshot_new_build_ids(struct snapshot *snapshot, int64_t *cursor, GError **error)
{
    g_autoptr(GPtrArray) build_ids = g_ptr_array_new_with_free_func(g_free);
    sqlite3_stmt *rows = database_query(
        snapshot->database,
        "SELECT id, build_id FROM modules WHERE id > ? AND build_id != '' AND id = "
        "(SELECT min(id) FROM modules AS same WHERE same.build_id = modules.build_id) ORDER BY id",
        SQL_INTEGER(*cursor));
    int64_t last = *cursor;

    while (database_next(snapshot->database, rows)) {
        last = sqlite3_column_int64(rows, 0);
        g_ptr_array_add(build_ids, g_strdup(column_text(rows, 1)));
    }
    if (!database_check(snapshot->database, error))
        return NULL;
    *cursor = last;
    return g_steal_pointer(&build_ids);
}

bool metric_is_selected(const struct metric *metric, const char *wanted)
{
    if (!wanted)
        return true;

    const char *name = metric->in_wall && g_str_has_prefix(wanted, "wall") ? "wall" : metric->name;
    const char *rest = g_str_has_prefix(wanted, name) ? wanted + strlen(name) : NULL;

    return rest && (!*rest || (*rest == ':' && strcmp(rest + 1, metric->unit) == 0));
}

struct mapper *snapshot_new_mapper(struct snapshot *snapshot, enum grouping grouping,
                                   bool can_retry)
{
    struct mapper *mapper = mapper_new(snapshot->store->resolvers, grouping, snapshot->generation,
                                       can_retry, snapshot->database);

    mapper->takes_turns = takes_turns(snapshot);
    return mapper;
}

static struct mapper *shared_mapper(struct snapshot *snapshot, enum grouping grouping)
{
    if (!snapshot->mappers[grouping])
        snapshot->mappers[grouping] = snapshot_new_mapper(snapshot, grouping, false);
    return snapshot->mappers[grouping];
}

struct call_tree *snapshot_tree(struct snapshot *snapshot, enum grouping grouping)
{
    return snapshot->inquiry ? inquiry_tree(snapshot->inquiry, grouping)
                             : shared_mapper(snapshot, grouping)->tree;
}

struct narrowing {
    const struct selection *selection;
    const struct visit *visit;
    size_t left;
};

static bool is_wanted(const struct profile *head, void *context)
{
    const struct visit *visit = ((const struct narrowing *)context)->visit;

    return !visit->wants || visit->wants(head, visit->context);
}

static bool narrow_and_visit(struct profile **profile, void *context, GError **error)
{
    struct narrowing *narrowing = context;

    if (narrowing->selection->marker && !narrow_to_marker(*profile, narrowing->selection->marker))
        return true;
    if (narrowing->selection->scale_to_fleet)
        narrow_scale_to_fleet(*profile);
    return narrowing->visit->on_profile(profile, narrowing->visit->context, error) &&
           --narrowing->left;
}

bool snapshot_visit(struct snapshot *snapshot, const struct selection *selection,
                    const struct visit *visit, GError **error)
{
    struct narrowing narrowing = {selection, visit, visit->latest ?: SIZE_MAX};
    struct visit outer = *visit;

    outer.wants = is_wanted;
    outer.on_profile = narrow_and_visit;
    outer.context = &narrowing;
    if (selection->marker) {
        outer.parts = PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS_OR_SKIP;
        outer.latest = visit->latest ? SIZE_MAX : 0;
    }
    if (snapshot->inquiry)
        return inquiry_visit(snapshot->inquiry, selection, &outer, error);
    return read_profiles(shared_mapper(snapshot, visit->grouping), selection, &outer, error);
}

struct tally_target {
    tally_callback *on_tally;
    void *context;
};

static bool tally_visited(struct profile **profile, void *context, GError **error)
{
    const struct tally_target *target = context;

    (void)error;
    tally_of_profile(*profile, target->on_tally, target->context);
    return true;
}

bool snapshot_tally(struct snapshot *snapshot, const struct selection *selection, int64_t step_ns,
                    const char *label, tally_callback *on_tally, void *context, GError **error)
{
    struct tally_target target = {on_tally, context};

    if (selection->marker)
        return snapshot_visit(snapshot, selection,
                              &(struct visit){.on_profile = tally_visited, .context = &target},
                              error);
    if (snapshot->inquiry)
        return inquiry_tally(snapshot->inquiry, selection, step_ns, on_tally, context, error);
    return read_tallies(snapshot->database, selection, step_ns, label, on_tally, context, error);
}

struct sum_target {
    values_callback *on_values;
    void *context;
    __int128_t total;
};

/* Values are never negative, so no sum of them overflows unless their total does. */
static void forward_unless_overflowing(const struct stack_values *values, void *context)
{
    struct sum_target *target = context;
    __int128_t total = target->total;

    for (size_t i = 0; i < values->count; i++)
        total += values->values[i];
    target->total = total;
    if (total < INT64_MAX)
        target->on_values(values, target->context);
}

static bool sum_visited(struct profile **profile, void *context, GError **error)
{
    (void)error;
    values_of_profile(*profile, forward_unless_overflowing, context);
    return true;
}

static bool sum_into(struct sum_target *target, struct snapshot *snapshot,
                     const struct selection *selection, enum grouping grouping, int64_t step_ns,
                     GError **error)
{
    struct visit visit = {PARTS_SAMPLES, grouping, .on_profile = sum_visited, .context = target};

    if (selection->marker || (snapshot->inquiry && !inquiry_can_sum(selection)))
        return snapshot_visit(snapshot, selection, &visit, error);
    if (snapshot->inquiry)
        return inquiry_sum(snapshot->inquiry, selection, grouping, step_ns,
                           forward_unless_overflowing, target, error);
    return read_sums(shared_mapper(snapshot, grouping), selection, step_ns,
                     forward_unless_overflowing, target, error);
}

bool snapshot_sum(struct snapshot *snapshot, const struct selection *selection,
                  enum grouping grouping, int64_t step_ns, values_callback *on_values,
                  void *context, GError **error)
{
    struct sum_target target = {on_values, context, 0};
    bool read = sum_into(&target, snapshot, selection, grouping, step_ns, error);

    if (read && target.total >= INT64_MAX)
        return refuse(error, ERROR_UNPROCESSABLE, SUM_OVERFLOWS, selection->metric);
    return read;
}
