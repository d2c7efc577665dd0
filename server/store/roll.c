#include "server/store/roll.h"

#include "server/profile/time_text.h"
#include "server/store/catalog.h"
#include "server/store/census_changes.h"
#include "server/store/intern.h"
#include "server/store/part.h"
#include "server/store/record.h"
#include "server/store/rollup_labels.h"

/* A batch holds 12 bytes for each value, and about 400 for each profile unlike the others. */
#define MAX_BATCH_VALUES 3000000
#define MAX_BATCH_PROFILES 10000
/* A series this full takes no more, so that no sum within the rollups can overflow. */
#define MAX_SERIES_TOTAL (INT64_C(1) << 62)

struct series_change {
    int64_t id;
    int64_t total; /* as it will be */
    int64_t profiles;
    int64_t last_profile;
    GHashTable *days; /* to struct vector */
};

/* The batch's profiles of one label set and shape. */
struct kind {
    int64_t key;
    uint32_t label_set;
    uint32_t shape_row;
    const struct known_shape *shape;
    struct series_change **series; /* by cell; NULL until a profile is admitted */
    uint32_t coarse_label_set;     /* set with `series` */
};

struct batch {
    struct transaction *transaction;
    int sign;
    struct catalog catalog;
    struct directory directory;
    GHashTable *series; /* by id */
    GHashTable *kinds;  /* by key */
    GHashTable *census;
    size_t values;
};

static void vector_free(void *vector)
{
    vector_clear(vector);
    g_free(vector);
}

static void series_change_free(void *data)
{
    g_hash_table_unref(((struct series_change *)data)->days);
    g_free(data);
}

static void kind_free(void *data)
{
    struct kind *kind = data;

    g_free(kind->series);
    g_free(kind);
}

static struct vector *day_vector(struct series_change *series, int64_t day)
{
    struct vector *vector = g_hash_table_lookup(series->days, GINT_TO_POINTER(day));

    if (!vector)
        g_hash_table_insert(series->days, GINT_TO_POINTER(day), vector = g_new0(struct vector, 1));
    return vector;
}

static struct kind *find_kind(struct batch *batch, uint32_t label_set, uint32_t shape)
{
    /* g_int64_hash() sees only the low half. */
    int64_t key = (int64_t)((uint64_t)label_set << 32 | (shape ^ id_index_hash_number(label_set)));
    struct kind *kind = g_hash_table_lookup(batch->kinds, &key);

    if (kind)
        return kind;
    kind = g_new(struct kind, 1);
    *kind = (struct kind){
        .key = key,
        .label_set = label_set,
        .shape_row = shape,
        .shape = catalog_shape(&batch->catalog, shape),
    };
    g_hash_table_insert(batch->kinds, &kind->key, kind);
    batch->values += kind->shape->cell_count;
    return kind;
}

static uint32_t intern_rollup_labels(struct batch *batch, const struct labels *profile,
                                     const struct labels *lane)
{
    g_auto(Labels) labels = rollup_labels_of(profile, lane);

    return intern_labels(batch->transaction, &labels);
}

/* Returns NULL where the series would be new and the upload key's quota is spent. */
static struct series_change *find_series(struct batch *batch, const struct kind *kind,
                                         const struct known_cell *cell, uint32_t quota)
{
    struct database *database = batch->transaction->database;
    const struct labels *labels = &catalog_labels(&batch->catalog, kind->label_set)->labels;
    struct argument label_set =
        SQL_INTEGER(intern_rollup_labels(batch, labels, &cell->labels->labels));
    struct argument metric = SQL_INTEGER(cell->metric->row);
    struct argument scale = SQL_REAL(kind->shape->fleet_scale);
    struct argument key = SQL_TEXT(labels_get(labels, LABEL_UPLOAD_KEY));
    struct argument today = SQL_INTEGER(time_now_ns() / NS_PER_DAY);
    int64_t id = database_integer(
        database, "SELECT id FROM series WHERE label_set = ? AND metric = ? AND fleet_scale = ?",
        label_set, metric, scale);

    if (!id && quota &&
        database_integer(database, "SELECT count(*) FROM series WHERE upload_key = ? AND day = ?",
                         key, today) >= quota)
        return NULL;
    if (!id)
        id = database_insert(database,
                             "INSERT INTO series (label_set, metric, fleet_scale, upload_key, day) "
                             "VALUES (?, ?, ?, ?, ?)",
                             label_set, metric, scale, key, today);

    struct series_change *series = g_hash_table_lookup(batch->series, &id);

    if (!series) {
        series = g_new0(struct series_change, 1);
        series->id = id;
        series->total =
            database_integer(database, "SELECT total FROM series WHERE id = ?", SQL_INTEGER(id));
        series->days = g_hash_table_new_full(NULL, NULL, NULL, vector_free);
        g_hash_table_insert(batch->series, &series->id, series);
    }
    return series;
}

/* Whether the rollups take a profile of this kind. */
static bool admit(struct batch *batch, struct kind *kind, uint32_t quota)
{
    const struct known_shape *shape = kind->shape;

    if (!kind->series) {
        g_autofree struct series_change **series =
            g_new0(struct series_change *, shape->cell_count + 1);

        for (size_t i = 0; i < shape->cell_count; i++) {
            series[i] =
                shape->cells[i].metric ? find_series(batch, kind, &shape->cells[i], quota) : NULL;
            if (shape->cells[i].metric && !series[i])
                return false;
        }
        kind->series = g_steal_pointer(&series);
        kind->coarse_label_set = intern_rollup_labels(
            batch, &catalog_labels(&batch->catalog, kind->label_set)->labels, &(struct labels){0});
    }
    for (size_t i = 0; batch->sign > 0 && i < shape->cell_count; i++)
        if (kind->series[i] && kind->series[i]->total > MAX_SERIES_TOTAL)
            return false;
    return true;
}

static void count_profile(struct batch *batch, const struct kind *kind, int64_t day,
                          struct blob totals)
{
    size_t count = kind->shape->cell_count + kind->shape->losses->len;
    struct census_key fine = {false, (int32_t)day, kind->label_set, kind->shape_row};
    struct census_key coarse = {true, (int32_t)day, kind->coarse_label_set, kind->shape_row};

    census_changes_add(batch->census, fine, batch->sign, totals, count);
    census_changes_add(batch->census, coarse, batch->sign, totals, count);
}

static void add_lane(struct batch *batch, const struct kind *kind, int64_t profile, int64_t day,
                     const struct directory_lane *lane, struct cursor *samples)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, lane->count + 1);

    take_stack_list(samples, stacks, lane->count);
    for (uint32_t i = 0; i < lane->column_count; i++) {
        const struct directory_column *column = &directory_columns(&batch->directory, lane)[i];
        struct series_change *series = kind->series[column->cell];

        if (!series) {
            samples->broken = true;
            return;
        }

        struct vector *vector = day_vector(series, day);
        size_t first = vector_extend(vector, lane->count);

        memcpy(vector->stacks + first, stacks, lane->count * sizeof *stacks);
        take_column(samples, vector->values + first, lane->count);
        series->total += batch->sign * column->total;
        series->profiles += series->last_profile == profile ? 0 : batch->sign;
        series->last_profile = profile;
        batch->values += lane->count;
    }
}

static void add_profile(struct batch *batch, int64_t id)
{
    struct database *database = batch->transaction->database;
    sqlite3_stmt *row = database_query(
        database,
        "SELECT start_ns, label_set, shape, totals, series_quota, directory, samples "
        "FROM profile_heads JOIN profile_bodies USING (id) WHERE id = ? AND NOT bypass",
        SQL_INTEGER(id));

    if (!database_next(database, row))
        return;

    int64_t day = sqlite3_column_int64(row, 0) / NS_PER_DAY;
    struct kind *kind =
        find_kind(batch, sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2));

    if (!admit(batch, kind, batch->sign > 0 ? sqlite3_column_int64(row, 4) : 0)) {
        sqlite3_reset(row);
        database_run(database, "UPDATE profile_heads SET bypass = 1 WHERE id = ?", SQL_INTEGER(id));
        return;
    }

    struct cursor samples = cursor_over(column_blob(row, 6));

    count_profile(batch, kind, day, column_blob(row, 3));
    count_profile(batch, kind, ALL_TIME, column_blob(row, 3));
    samples.broken =
        !directory_read(&batch->directory, column_blob(row, 5), kind->shape->cell_count);
    for (guint i = 0; !samples.broken && i < batch->directory.lanes->len; i++)
        add_lane(batch, kind, id, day,
                 &g_array_index(batch->directory.lanes, struct directory_lane, i), &samples);
    if (samples.broken)
        database_damaged(database, "a profile's samples are cut short");
    sqlite3_reset(row);
}

static void write_series(void *id, void *change, void *context)
{
    const struct series_change *series = change;
    const struct batch *batch = context;
    struct database *database = batch->transaction->database;
    __auto_type apply = batch->sign > 0 ? rollup_add : rollup_subtract;
    g_auto(Vector) all_time = {0};
    GHashTableIter days;
    void *day = NULL;
    struct vector *vector = NULL;

    (void)id;
    g_hash_table_iter_init(&days, series->days);
    while (g_hash_table_iter_next(&days, &day, (void **)&vector)) {
        vector_reduce(vector);
        apply(database, series->id, GPOINTER_TO_INT(day), vector);
        vector_append(&all_time, vector);
        vector_clear(vector);
    }
    vector_reduce(&all_time);
    apply(database, series->id, ALL_TIME, &all_time);
    database_run(database, "UPDATE series SET total = ?, profiles = profiles + ? WHERE id = ?",
                 SQL_INTEGER(series->total), SQL_INTEGER(series->profiles),
                 SQL_INTEGER(series->id));
}

/* Applies, with the sign, those of the first profiles whose id is at most `last`. Returns how many
 * it passed. */
static size_t roll(struct transaction *transaction, int sign, const int64_t *profiles, size_t count,
                   int64_t last)
{
    struct batch batch = {
        .transaction = transaction,
        .sign = sign,
        .series = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, series_change_free),
        .kinds = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, kind_free),
        .census = census_changes_new(),
    };
    size_t done = 0;

    catalog_init(&batch.catalog, transaction->database, NULL);
    for (; done < MIN(count, MAX_BATCH_PROFILES) && batch.values < MAX_BATCH_VALUES; done++)
        if (profiles[done] <= last)
            add_profile(&batch, profiles[done]);
    g_hash_table_foreach(batch.series, write_series, &batch);
    census_changes_write(batch.census, transaction->database);
    g_hash_table_unref(batch.census);
    g_hash_table_unref(batch.kinds);
    g_hash_table_unref(batch.series);
    directory_clear(&batch.directory);
    catalog_clear(&batch.catalog);
    return done;
}

static void roll_some(struct transaction *transaction, void *context)
{
    g_autoptr(GArray) profiles = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool *more = context;

    database_integers(transaction->database, profiles,
                      "SELECT id FROM profile_heads WHERE id > (SELECT rolled_until FROM state) "
                      "ORDER BY id LIMIT ?",
                      SQL_INTEGER(MAX_BATCH_PROFILES + 1));

    size_t done = roll(transaction, 1, (const int64_t *)profiles->data, profiles->len, INT64_MAX);

    if (done)
        database_run(transaction->database, "UPDATE state SET rolled_until = ?",
                     SQL_INTEGER(g_array_index(profiles, int64_t, done - 1)));
    *more = done < profiles->len;
}

bool roll_catch_up(struct writer *writer, GError **error)
{
    return writer_repeat(writer, roll_some, error);
}

void roll_once(struct writer *writer)
{
    writer_run(writer, roll_some, &(bool){false}, NULL);
}

/* The series stay, so that none counts against a quota again. */
static void reset(struct transaction *transaction, void *context)
{
    (void)context;
    database_script(
        transaction->database,
        "DELETE FROM rollups; DELETE FROM census; UPDATE series SET profiles = 0, total = 0;"
        "UPDATE sheets SET published_generation = NULL;"
        "UPDATE profile_heads SET bypass = 0 WHERE bypass; UPDATE state SET rolled_until = 0");
}

bool roll_reset(struct writer *writer, GError **error)
{
    return writer_run(writer, reset, NULL, error);
}

size_t roll_back_out(struct transaction *transaction, const int64_t *profiles, size_t count)
{
    return roll(transaction, -1, profiles, count,
                database_integer(transaction->database, "SELECT rolled_until FROM state"));
}
