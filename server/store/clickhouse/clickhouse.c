#include "server/store/clickhouse/instance.h"

#include "server/store/clickhouse/editions.h"
#include "server/store/clickhouse/outbox.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/clickhouse/upkeep.h"
#include "server/store/instance.h"

bool clickhouse_is_used(struct database *database)
{
    return database_integer(database, "SELECT 1 FROM records WHERE kind = '" RECORDS_OF_FILE "'");
}

static bool find_cluster(struct store *store, struct cluster **cluster, GError **error)
{
    const struct store_options *options = &store->options;

    if (options->clickhouse && *options->clickhouse) {
        *cluster = cluster_new(options->clickhouse, options->clickhouse_cluster, error);
        return *cluster && (options->read_only || outbox_attach(store, *cluster, error));
    }

    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (snapshot && !clickhouse_is_used(snapshot->database))
        return database_check(snapshot->database, error);
    *cluster = snapshot ? outbox_cluster(snapshot->database, error) : NULL;
    return *cluster;
}

bool clickhouse_open(struct store *store, GError **error)
{
    g_autoptr(Cluster) cluster = NULL;

    if (!find_cluster(store, &cluster, error))
        return false;
    if (!cluster)
        return true;

    struct clickhouse *clickhouse = store->clickhouse = g_new0(struct clickhouse, 1);

    clickhouse->store = store;
    clickhouse->cluster = g_steal_pointer(&cluster);
    pthread_mutex_init(&clickhouse->lock, NULL);
    if (store->writer)
        clickhouse->outbox = outbox_start(store, clickhouse->cluster);
    if (store->writer &&
        (store->options.keep_warm || store->options.retain_ns || store->options.retain_bytes))
        clickhouse->upkeep = upkeep_start(clickhouse->cluster, &store->options);
    return true;
}

void clickhouse_close(struct clickhouse *clickhouse)
{
    g_clear_pointer(&clickhouse->outbox, outbox_stop);
    g_clear_pointer(&clickhouse->upkeep, upkeep_stop);
    atlas_unref(clickhouse->atlas);
    g_bytes_unref(clickhouse->symbols);
    cluster_free(clickhouse->cluster);
    g_free(clickhouse);
}

bool clickhouse_flush(struct clickhouse *clickhouse, GError **error)
{
    return !clickhouse->outbox || outbox_flush(clickhouse->outbox, error);
}

struct session clickhouse_writing(struct clickhouse *clickhouse, long timeout_s)
{
    struct session session = {.cluster = clickhouse->cluster, .timeout_s = timeout_s};

    if (!clickhouse->outbox)
        session_fail(&session, ERROR_FORBIDDEN, "the database is open for reading only");
    tables_prepare(&session);
    return session;
}

bool clickhouse_put_record(struct clickhouse *clickhouse, const char *kind, const char *key,
                           const char *value, GError **error)
{
    struct session session = clickhouse_writing(clickhouse, 0);

    records_put(&session, kind, key, value);
    if (!session.failure)
        outbox_copy_records(clickhouse->outbox, &session);
    return session_check(&session, error);
}

bool clickhouse_add_symbols(struct clickhouse *clickhouse, const char *build_id, uint32_t rank,
                            GBytes *table, bool *stored, GError **error)
{
    struct session session = clickhouse_writing(clickhouse, 0);

    *stored = symbols_put(&session, build_id, rank,
                          (struct blob){g_bytes_get_data(table, NULL), g_bytes_get_size(table)});
    return session_check(&session, error);
}

bool clickhouse_symbols_rank(struct clickhouse *clickhouse, const char *build_id, uint32_t *rank,
                             GError **error)
{
    struct session session = {.cluster = clickhouse->cluster};

    tables_prepare(&session);
    *rank = symbols_rank(&session, build_id);
    return session_check(&session, error);
}

bool clickhouse_rebuild(struct clickhouse *clickhouse, GError **error)
{
    if (!clickhouse_flush(clickhouse, error))
        return false;

    struct session session = clickhouse_writing(clickhouse, LONG_TIMEOUT_S);

    editions_rebuild(&session);
    return session_check(&session, error);
}

struct inquiry *inquiry_new(struct clickhouse *clickhouse)
{
    struct inquiry *inquiry = g_new0(struct inquiry, 1);

    inquiry->clickhouse = clickhouse;
    inquiry->session.cluster = clickhouse->cluster;
    return inquiry;
}

void inquiry_free(struct inquiry *inquiry)
{
    for (int i = 0; i < GROUPING_COUNT; i++)
        mapper_free(inquiry->mappers[i]);
    g_clear_error(&inquiry->session.failure);
    atlas_unref(inquiry->atlas);
    g_bytes_unref(inquiry->symbols);
    scope_unref(inquiry->scope);
    g_clear_pointer(&inquiry->digests, g_hash_table_unref);
    g_clear_pointer(&inquiry->censuses, g_hash_table_unref);
    g_free(inquiry);
}

static void take_current_names(struct inquiry *inquiry)
{
    struct clickhouse *clickhouse = inquiry->clickhouse;

    inquiry->symbols = symbols_list(&inquiry->session);
    pthread_mutex_lock(&clickhouse->lock);
    if (!clickhouse->atlas || clickhouse->atlas->spent) {
        atlas_unref(clickhouse->atlas);
        clickhouse->atlas = atlas_new(clickhouse->store->options.memory_budget);
        clickhouse->generation++;
    }
    if (!inquiry->session.failure &&
        (!clickhouse->symbols || !g_bytes_equal(clickhouse->symbols, inquiry->symbols))) {
        g_bytes_unref(clickhouse->symbols);
        clickhouse->symbols = g_bytes_new(g_bytes_get_data(inquiry->symbols, NULL),
                                          g_bytes_get_size(inquiry->symbols));
        clickhouse->generation++;
    }
    inquiry->atlas = atlas_ref(clickhouse->atlas);
    inquiry->generation = clickhouse->generation;
    pthread_mutex_unlock(&clickhouse->lock);
}

static void begin(struct inquiry *inquiry)
{
    if (inquiry->atlas)
        return;
    clickhouse_flush(inquiry->clickhouse, &inquiry->session.failure);
    tables_prepare(&inquiry->session);
    take_current_names(inquiry);
    inquiry->censuses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

struct scope *inquiry_scope(struct inquiry *inquiry, const struct selection *selection)
{
    begin(inquiry);

    g_autofree char *range = scope_range(&inquiry->session, selection);

    if (!inquiry->scope || strcmp(inquiry->scope->range, range) != 0) {
        scope_unref(inquiry->scope);
        inquiry->scope = scope_new(&inquiry->session, range);
        g_hash_table_remove_all(inquiry->censuses);
    }
    return g_rc_box_acquire(inquiry->scope);
}

/* The failure stays, since what the inquiry remembers may stem from it. */
bool inquiry_check(struct inquiry *inquiry, const struct selection *selection, GError **error)
{
    if (!inquiry->session.failure)
        return selector_check(selection->selector, error);
    g_propagate_error(error, g_error_copy(inquiry->session.failure));
    return false;
}

struct call_tree *inquiry_tree(struct inquiry *inquiry, enum grouping grouping)
{
    begin(inquiry);
    if (!inquiry->mappers[grouping])
        inquiry->mappers[grouping] = mapper_new(inquiry->clickhouse->store->resolvers, grouping,
                                                inquiry->generation, false, NULL);
    return inquiry->mappers[grouping]->tree;
}
