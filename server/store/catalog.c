#include "server/store/catalog.h"

#include "server/store/encoding.h"

/* About 15 MB. */
#define MAX_LABEL_SETS 20000
#define MAX_CELLS 200000

static void known_metric_free(void *data)
{
    struct known_metric *known = data;

    g_free((char *)known->metric.name);
    g_free((char *)known->metric.unit);
    g_free(known);
}

static void known_shape_free(void *data)
{
    struct known_shape *shape = data;

    g_free(shape->metrics);
    g_free(shape->cells);
    g_ptr_array_unref(shape->losses);
    g_free(shape);
}

void catalog_init(struct catalog *catalog, struct database *database,
                  const struct selection *selection)
{
    *catalog = (struct catalog){
        .database = database,
        .selection = selection,
        .label_sets = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .metrics = g_hash_table_new_full(NULL, NULL, NULL, known_metric_free),
        .shapes = g_hash_table_new_full(NULL, NULL, NULL, known_shape_free),
    };
}

void catalog_clear(struct catalog *catalog)
{
    g_hash_table_unref(catalog->shapes);
    g_hash_table_unref(catalog->metrics);
    g_hash_table_unref(catalog->label_sets);
}

void catalog_trim(struct catalog *catalog)
{
    if (g_hash_table_size(catalog->label_sets) < MAX_LABEL_SETS && catalog->cell_count < MAX_CELLS)
        return;
    g_hash_table_remove_all(catalog->shapes);
    g_hash_table_remove_all(catalog->metrics);
    g_hash_table_remove_all(catalog->label_sets);
    catalog->cell_count = 0;
}

/* In one allocation, since a reading may pass through millions. */
static struct known_labels *unpack_labels(struct blob packed)
{
    size_t texts = 0;

    for (size_t i = 0; i < packed.size; i++)
        texts += ((const char *)packed.data)[i] == 0;

    size_t count = texts / 2;
    struct known_labels *known =
        g_malloc(sizeof *known + count * sizeof(struct label) + packed.size);
    struct label *items = (struct label *)(known + 1);
    char *text = memcpy(items + count, packed.data, packed.size);

    *known = (struct known_labels){.labels = {items, count}};
    for (size_t i = 0; i < count; i++) {
        items[i].name = text;
        items[i].value = strchr(text, 0) + 1;
        text = strchr(items[i].value, 0) + 1;
    }
    return known;
}

const struct known_labels *catalog_labels(struct catalog *catalog, uint32_t row)
{
    struct known_labels *known = g_hash_table_lookup(catalog->label_sets, GUINT_TO_POINTER(row));

    if (known)
        return known;

    sqlite3_stmt *stored = database_query(
        catalog->database, "SELECT packed FROM label_sets WHERE id = ?", SQL_INTEGER(row));
    const struct selector *selector = catalog->selection ? catalog->selection->selector : NULL;

    known = unpack_labels(database_require(catalog->database, stored, "a label set is missing")
                              ? column_blob(stored, 0)
                              : (struct blob){"", 0});
    known->row = row;
    g_hash_table_insert(catalog->label_sets, GUINT_TO_POINTER(row), known);
    for (size_t i = 0; selector && i < selector->count; i++) {
        const char *value = labels_get(&known->labels, selector->matchers[i].name);

        known->present |= (uint64_t)(*value != 0) << i;
        known->passing |= (uint64_t)matcher_matches(&selector->matchers[i], value) << i;
    }
    return known;
}

const struct known_metric *catalog_metric(struct catalog *catalog, uint32_t row)
{
    struct known_metric *known = g_hash_table_lookup(catalog->metrics, GUINT_TO_POINTER(row));

    if (known)
        return known;
    known = g_new0(struct known_metric, 1);
    known->row = row;
    g_hash_table_insert(catalog->metrics, GUINT_TO_POINTER(row), known);

    sqlite3_stmt *stored = database_query(
        catalog->database, "SELECT name, unit, gauge, in_wall FROM metrics WHERE id = ?",
        SQL_INTEGER(row));
    bool readable = database_require(catalog->database, stored, "a metric is missing");

    known->metric = (struct metric){
        .name = g_strdup(readable ? column_text(stored, 0) : ""),
        .unit = g_strdup(readable ? column_text(stored, 1) : ""),
        .gauge = readable && sqlite3_column_int(stored, 2),
        .in_wall = readable && sqlite3_column_int(stored, 3),
    };
    known->selected =
        metric_is_selected(&known->metric, catalog->selection ? catalog->selection->metric : NULL);
    return known;
}

static void take_shape(struct catalog *catalog, struct cursor *cursor, struct known_shape *shape)
{
    shape->fleet_scale = take_real(cursor);
    shape->metric_count = take_count(cursor);
    shape->metrics = g_new(const struct known_metric *, shape->metric_count);
    for (size_t i = 0; i < shape->metric_count; i++)
        shape->metrics[i] = catalog_metric(catalog, take_number(cursor));
    shape->cell_count = take_count(cursor);
    shape->cells = g_new(struct known_cell, shape->cell_count);
    for (size_t i = 0; i < shape->cell_count; i++) {
        shape->cells[i].labels = catalog_labels(catalog, take_number(cursor));

        uint32_t metric = take_number(cursor);

        shape->cells[i].metric = metric ? catalog_metric(catalog, metric) : NULL;
    }
    for (size_t left = take_count(cursor); left > 0; left--)
        g_ptr_array_add(shape->losses, g_strdup(take_text(cursor)));
    if (cursor->broken)
        database_damaged(catalog->database, "a shape is cut short");
}

const struct known_shape *catalog_shape(struct catalog *catalog, uint32_t row)
{
    struct known_shape *shape = g_hash_table_lookup(catalog->shapes, GUINT_TO_POINTER(row));

    if (shape)
        return shape;
    shape = g_new0(struct known_shape, 1);
    shape->losses = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(catalog->shapes, GUINT_TO_POINTER(row), shape);

    sqlite3_stmt *stored = database_query(
        catalog->database, "SELECT packed FROM shapes WHERE id = ?", SQL_INTEGER(row));

    if (database_require(catalog->database, stored, "a shape is missing")) {
        struct cursor cursor = cursor_over(column_blob(stored, 0));

        take_shape(catalog, &cursor, shape);
    }
    catalog->cell_count += shape->cell_count + shape->metric_count + 1;
    return shape;
}
