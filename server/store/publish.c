#include "server/store/publish.h"

#include "server/store/encoding.h"
#include "server/store/part.h"

/* How much JSON one snapshot gathers before it is stored. */
#define BYTES_PER_TRANSACTION ((size_t)16 << 20)

struct publication {
    int64_t part;
    int64_t series;
    int64_t unit;
    GString *self;
    GString *total;
    GString *stacks;
};

struct published_series {
    int64_t id;
    int64_t changes;
    GString *parts; /* a JSON array of all its parts */
};

/* What one snapshot worked out. A series changes in the views all at once. */
struct edition {
    int64_t generation;
    GArray *series;
    GArray *publications;
    size_t bytes;
    bool has_gauges;
};

static void published_series_clear(void *series)
{
    g_string_free(((struct published_series *)series)->parts, TRUE);
}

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

    mapper_expect(mapper, vector->count);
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

static void prepare_part(struct snapshot *snapshot, struct publication *publication)
{
    sqlite3_stmt *row =
        database_query(snapshot->database, "SELECT entries, data FROM rollups WHERE id = ?",
                       SQL_INTEGER(publication->part));
    g_auto(Vector) vector = {0};

    if (database_next(snapshot->database, row))
        part_read(snapshot->database, row, 0, &vector);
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

/* Only new parts cost anything, and those are mostly small. */
static void prepare_series(struct snapshot *snapshot, struct edition *edition, int64_t id,
                           int64_t changes)
{
    struct published_series series = {id, changes, g_string_new("[0")};
    sqlite3_stmt *parts =
        database_query(snapshot->database,
                       "SELECT id, (SELECT generation FROM published WHERE part = id) FROM rollups "
                       "WHERE series = ? AND day = ?",
                       SQL_INTEGER(id), SQL_INTEGER(ALL_TIME));

    while (database_next(snapshot->database, parts)) {
        struct publication publication = {.part = sqlite3_column_int64(parts, 0), .series = id};

        put_decimal(g_string_append_c(series.parts, ','), publication.part);
        if (sqlite3_column_int64(parts, 1) == edition->generation)
            continue;
        prepare_part(snapshot, &publication);
        g_array_append_val(edition->publications, publication);
        edition->bytes += publication.stacks->allocated_len + publication.total->allocated_len +
                          publication.self->allocated_len;
    }
    g_string_append_c(series.parts, ']');
    g_array_append_val(edition->series, series);
}

/* Prepares some of the stale series after `*cursor`, and moves that past them. */
static bool prepare_some(struct store *store, int64_t *cursor, struct edition *edition,
                         GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    sqlite3_stmt *stale = database_query(
        snapshot->database,
        "SELECT series.id, changes, gauge FROM series CROSS JOIN metrics ON metrics.id = metric "
        "WHERE series.id > ? AND (published_changes IS NOT changes OR published_generation != ?) "
        "ORDER BY series.id",
        SQL_INTEGER(*cursor), SQL_INTEGER(snapshot->generation));

    edition->generation = snapshot->generation;
    while (edition->bytes < BYTES_PER_TRANSACTION && database_next(snapshot->database, stale)) {
        *cursor = sqlite3_column_int64(stale, 0);
        edition->has_gauges |= sqlite3_column_int(stale, 2) != 0;
        prepare_series(snapshot, edition, *cursor, sqlite3_column_int64(stale, 1));
    }
    return database_check(snapshot->database, error);
}

static void store_edition(struct transaction *transaction, void *context)
{
    struct database *database = transaction->database;
    const struct edition *edition = context;

    for (guint i = 0; i < edition->series->len; i++) {
        const struct published_series *series =
            &g_array_index(edition->series, struct published_series, i);

        database_run(database,
                     "DELETE FROM published WHERE series = ? AND part NOT IN (SELECT value FROM "
                     "json_each(?))",
                     SQL_INTEGER(series->id), SQL_TEXT(series->parts->str));
        database_run(
            database,
            "UPDATE series SET published_changes = ?, published_generation = ? WHERE id = ?",
            SQL_INTEGER(series->changes), SQL_INTEGER(edition->generation),
            SQL_INTEGER(series->id));
    }
    for (guint i = 0; i < edition->publications->len; i++) {
        const struct publication *publication =
            &g_array_index(edition->publications, struct publication, i);

        database_run(database, "REPLACE INTO published VALUES (?, ?, ?, ?, ?, ?, ?)",
                     SQL_INTEGER(publication->part), SQL_INTEGER(publication->series),
                     SQL_INTEGER(edition->generation), SQL_INTEGER(publication->unit),
                     SQL_TEXT(publication->self->str), SQL_TEXT(publication->total->str),
                     SQL_TEXT(publication->stacks->str));
    }
    if (edition->has_gauges)
        database_run(
            database,
            "UPDATE series SET divisor = max(covered, 1) FROM (SELECT series.id, "
            "sum(profiles) OVER (PARTITION BY product, version, channel, process, thread, "
            "\"trigger\", metric) AS covered FROM series JOIN metrics ON metrics.id = metric "
            "JOIN label_sets ON label_sets.id = label_set WHERE gauge) AS gauges "
            "WHERE series.id = gauges.id AND divisor != max(covered, 1)");
}

bool publish_catch_up(struct store *store, GError **error)
{
    for (int64_t cursor = 0;;) {
        g_autoptr(GArray) series = g_array_new(FALSE, FALSE, sizeof(struct published_series));
        g_autoptr(GArray) publications = g_array_new(FALSE, FALSE, sizeof(struct publication));
        struct edition edition = {.series = series, .publications = publications};

        g_array_set_clear_func(series, published_series_clear);
        g_array_set_clear_func(publications, publication_clear);
        if (!prepare_some(store, &cursor, &edition, error))
            return false;
        if (series->len == 0)
            return true;
        if (!writer_run(store->writer, store_edition, &edition, error))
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

    mapper_expect(mapper, SIZE_MAX);
    while (!*stop && database_next(snapshot->database, parts)) {
        part_read(snapshot->database, parts, 0, &vector);
        mapper_map(mapper, vector.stacks, vector.stacks, vector.count);
    }
    return database_check(snapshot->database, error);
}
