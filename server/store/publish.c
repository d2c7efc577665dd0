#include "server/store/publish.h"

#include "server/store/encoding.h"
#include "server/store/part.h"

/* How much JSON one snapshot gathers before it is stored. */
#define BYTES_PER_TRANSACTION ((size_t)16 << 20)

struct publication {
    int64_t series;
    int64_t changes;
    int64_t generation;
    int64_t unit;
    int64_t divisor;
    GString *self;
    GString *total;
    GString *stacks;
};

static void publication_clear(void *data)
{
    struct publication *publication = data;

    g_string_free(publication->self, TRUE);
    g_string_free(publication->total, TRUE);
    g_string_free(publication->stacks, TRUE);
}

static void put_member(GString *json, int64_t key, int64_t value)
{
    if (!value)
        return;
    put_decimal(g_string_append(json, json->len > 1 ? ",\"" : "\""), key);
    put_decimal(g_string_append(json, "\":"), value);
}

static void put_functions(struct snapshot *snapshot, struct vector *vector,
                          struct publication *publication)
{
    g_autoptr(Mapper) mapper = snapshot_new_mapper(snapshot, GROUP_BY_NAME);

    mapper_map(mapper, vector->stacks, vector->stacks, vector->count);

    g_autofree int64_t *self = g_new0(int64_t, mapper->tree->node_count);

    for (size_t i = 0; i < vector->count; i++)
        self[vector->stacks[i]] += vector->values[i];

    g_autofree struct frame_value *values = call_tree_frame_values(mapper->tree, self);

    for (uint32_t frame = 0; frame < mapper->tree->frame_count; frame++) {
        int64_t origin = g_array_index(mapper->origins, int64_t, frame);

        put_member(publication->self, origin, values[frame].self);
        put_member(publication->total, origin, values[frame].total);
    }
}

static void prepare(struct snapshot *snapshot, struct publication *publication)
{
    g_auto(Vector) vector = {0};

    rollup_read(snapshot->database, publication->series, ALL_TIME, &vector);
    publication->unit = common_divisor(vector.values, vector.count);
    publication->self = g_string_new("{");
    publication->total = g_string_new("{");
    publication->stacks = g_string_new("{");
    for (size_t i = 0; i < vector.count; i++) {
        vector.values[i] /= publication->unit;
        put_member(publication->stacks, vector.stacks[i], vector.values[i]);
    }
    put_functions(snapshot, &vector, publication);
    g_string_append_c(publication->self, '}');
    g_string_append_c(publication->total, '}');
    g_string_append_c(publication->stacks, '}');
}

/* Prepares some of the stale series after `*cursor`, and moves that past them. */
static bool prepare_some(struct store *store, int64_t *cursor, GArray *publications, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    sqlite3_stmt *stale = database_query(
        snapshot->database,
        "SELECT series.id, series.changes, iif(gauge, max(profiles, 1), 1) FROM series "
        "CROSS JOIN metrics ON metrics.id = metric LEFT JOIN published ON published.series = "
        "series.id "
        "WHERE series.id > ? AND (published.changes IS NOT series.changes OR generation != ?) "
        "ORDER BY series.id",
        SQL_INTEGER(*cursor), SQL_INTEGER(snapshot->generation));

    for (size_t bytes = 0;
         bytes < BYTES_PER_TRANSACTION && database_next(snapshot->database, stale);) {
        struct publication publication = {
            .series = *cursor = sqlite3_column_int64(stale, 0),
            .changes = sqlite3_column_int64(stale, 1),
            .generation = snapshot->generation,
            .divisor = sqlite3_column_int64(stale, 2),
        };

        prepare(snapshot, &publication);
        g_array_append_val(publications, publication);
        bytes += publication.stacks->allocated_len + publication.total->allocated_len +
                 publication.self->allocated_len;
    }
    return database_check(snapshot->database, error);
}

static void store_publications(struct transaction *transaction, void *context)
{
    const GArray *publications = context;

    for (guint i = 0; i < publications->len; i++) {
        const struct publication *publication = &g_array_index(publications, struct publication, i);

        database_run(transaction->database,
                     "REPLACE INTO published VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     SQL_INTEGER(publication->series), SQL_INTEGER(publication->changes),
                     SQL_INTEGER(publication->generation), SQL_INTEGER(publication->unit),
                     SQL_INTEGER(publication->divisor), SQL_TEXT(publication->self->str),
                     SQL_TEXT(publication->total->str), SQL_TEXT(publication->stacks->str));
    }
}

bool publish_catch_up(struct store *store, GError **error)
{
    for (int64_t cursor = 0;;) {
        g_autoptr(GArray) publications = g_array_new(FALSE, FALSE, sizeof(struct publication));

        g_array_set_clear_func(publications, publication_clear);
        if (!prepare_some(store, &cursor, publications, error))
            return false;
        if (publications->len == 0)
            return true;
        if (!writer_run(store->writer, store_publications, publications, error))
            return false;
    }
}

bool publish_warm_up(struct store *store, const _Atomic bool *stop, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    g_autoptr(Mapper) mapper = snapshot_new_mapper(snapshot, GROUP_BY_NAME);
    sqlite3_stmt *parts = database_query(snapshot->database,
                                         "SELECT entries, data FROM series CROSS JOIN rollups "
                                         "ON rollups.series = series.id AND rollups.day = ?",
                                         SQL_INTEGER(ALL_TIME));
    g_auto(Vector) vector = {0};

    while (!*stop && database_next(snapshot->database, parts)) {
        part_read(snapshot->database, parts, 0, &vector);
        mapper_map(mapper, vector.stacks, vector.stacks, vector.count);
    }
    return database_check(snapshot->database, error);
}
