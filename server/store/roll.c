#include "server/store/roll.h"

#include "server/store/census_changes.h"
#include "server/store/intern.h"
#include "server/store/part.h"
#include "server/store/record.h"
#include "server/store/rollup_labels.h"
#include "server/store/series.h"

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
    struct series_change **series;      /* by cell; NULL until a profile is admitted */
    uint32_t coarse_label_set;          /* set with `series` */
    struct series_change **view_series; /* by cell, for its profiles that have this `bypass` */
    int64_t bypass;
};

struct batch {
    struct transaction *transaction;
    int sign;
    struct catalog catalog;
    struct directory directory;
    GHashTable *series; /* by id */
    GHashTable *kinds;  /* by key */
    GHashTable *census;
    GHashTable *spending;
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
    g_free(kind->view_series);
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

static struct series_change *change_of_series(struct batch *batch, int64_t id)
{
    struct series_change *series = g_hash_table_lookup(batch->series, &id);

    if (!series) {
        series = g_new0(struct series_change, 1);
        series->id = id;
        series->total = database_integer(batch->transaction->database,
                                         "SELECT total FROM series WHERE id = ?", SQL_INTEGER(id));
        series->days = g_hash_table_new_full(NULL, NULL, NULL, vector_free);
        g_hash_table_insert(batch->series, &series->id, series);
    }
    return series;
}

/* By cell. NULL where one would be new and the upload key's quota is spent. */
static struct series_change **find_series(struct batch *batch, const struct kind *kind,
                                          int64_t bypass, uint32_t quota)
{
    const struct known_shape *shape = kind->shape;
    const struct labels *labels = &catalog_labels(&batch->catalog, kind->label_set)->labels;
    g_autofree struct series_change **series =
        g_new0(struct series_change *, shape->cell_count + 1);

    for (size_t i = 0; i < shape->cell_count; i++) {
        const struct known_cell *cell = &shape->cells[i];

        if (!cell->metric)
            continue;

        int64_t id = bypass ? series_find_for_views(batch->transaction, labels, cell, bypass)
                            : series_find(batch->transaction, batch->spending, labels, cell,
                                          shape->fleet_scale, quota);

        if (!id)
            return NULL;
        series[i] = change_of_series(batch, id);
    }
    return g_steal_pointer(&series);
}

static bool have_room(const struct batch *batch, const struct kind *kind,
                      struct series_change *const *series)
{
    for (size_t i = 0; series && batch->sign > 0 && i < kind->shape->cell_count; i++)
        if (series[i] && series[i]->total > MAX_SERIES_TOTAL)
            return false;
    return series;
}

/* Whether the rollups take a profile of this kind. A batch asks for a kind's series only once. */
static bool admit(struct batch *batch, struct kind *kind, uint32_t quota)
{
    if (!kind->series && (!kind->bypass || !quota)) {
        g_auto(Labels) coarse = rollup_labels_of(
            &catalog_labels(&batch->catalog, kind->label_set)->labels, &(struct labels){0});

        kind->series = find_series(batch, kind, BYPASS_NONE, quota);
        kind->coarse_label_set = kind->series ? intern_labels(batch->transaction, &coarse) : 0;
    }
    return have_room(batch, kind, kind->series);
}

static bool admit_to_views(struct batch *batch, struct kind *kind, int64_t bypass)
{
    if (bypass != kind->bypass) {
        g_free(kind->view_series);
        kind->view_series = find_series(batch, kind, bypass, 0);
        kind->bypass = bypass;
    }
    return have_room(batch, kind, kind->view_series);
}

/* Where a profile that is being added goes: a value for profile_heads.bypass. */
static int64_t choose_bypass(struct batch *batch, struct kind *kind, uint32_t quota)
{
    if (admit(batch, kind, quota))
        return BYPASS_NONE;

    int64_t bypass = kind->bypass ?: series_next_sheet(batch->transaction->database);

    return admit_to_views(batch, kind, bypass) ? bypass : BYPASS_VIEWS_TOO;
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

static void add_lane(struct batch *batch, struct series_change *const *by_cell, int64_t profile,
                     int64_t day, const struct directory_lane *lane, struct cursor *samples)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, lane->count + 1);

    take_stack_list(samples, stacks, lane->count);
    for (uint32_t i = 0; i < lane->column_count; i++) {
        const struct directory_column *column = &directory_columns(&batch->directory, lane)[i];
        struct series_change *series = by_cell[column->cell];

        if (!series) {
            samples->broken = true;
            return;
        }
        record_take_values(samples, stacks, lane->count, day_vector(series, day));
        series->total += batch->sign * column->total;
        series->profiles += series->last_profile == profile ? 0 : batch->sign;
        series->last_profile = profile;
        batch->values += lane->count;
    }
}

/* The columns that add_profile() reads. */
enum {
    ROW_START,
    ROW_LABEL_SET,
    ROW_SHAPE,
    ROW_TOTALS,
    ROW_QUOTA,
    ROW_DIRECTORY,
    ROW_SAMPLES,
    ROW_BYPASS,
};

static void add_lanes(struct batch *batch, const struct kind *kind,
                      struct series_change *const *by_cell, int64_t profile, int64_t day,
                      sqlite3_stmt *row)
{
    struct cursor samples = cursor_over(column_blob(row, ROW_SAMPLES));

    samples.broken = !directory_read(&batch->directory, column_blob(row, ROW_DIRECTORY),
                                     kind->shape->cell_count);
    for (guint i = 0; !samples.broken && i < batch->directory.lanes->len; i++)
        add_lane(batch, by_cell, profile, day,
                 &g_array_index(batch->directory.lanes, struct directory_lane, i), &samples);
    if (samples.broken)
        database_damaged(batch->transaction->database, "a profile's samples are cut short");
}

static void add_profile(struct batch *batch, int64_t id)
{
    struct database *database = batch->transaction->database;
    sqlite3_stmt *row = database_query(
        database,
        "SELECT start_ns, label_set, shape, totals, series_quota, directory, samples, bypass "
        "FROM profile_heads JOIN profile_bodies USING (id) WHERE id = ?",
        SQL_INTEGER(id));

    if (!database_next(database, row))
        return;

    struct kind *kind = find_kind(batch, sqlite3_column_int64(row, ROW_LABEL_SET),
                                  sqlite3_column_int64(row, ROW_SHAPE));
    int64_t bypass = batch->sign > 0
                         ? choose_bypass(batch, kind, sqlite3_column_int64(row, ROW_QUOTA))
                         : sqlite3_column_int64(row, ROW_BYPASS);

    if (bypass == BYPASS_NONE && admit(batch, kind, 0)) {
        int64_t day = sqlite3_column_int64(row, ROW_START) / NS_PER_DAY;

        count_profile(batch, kind, day, column_blob(row, ROW_TOTALS));
        count_profile(batch, kind, ALL_TIME, column_blob(row, ROW_TOTALS));
        add_lanes(batch, kind, kind->series, id, day, row);
    } else if (bypass > 0 && admit_to_views(batch, kind, bypass)) {
        add_lanes(batch, kind, kind->view_series, id, ALL_TIME, row);
    }
    sqlite3_reset(row);
    if (bypass != BYPASS_NONE && batch->sign > 0)
        database_run(database, "UPDATE profile_heads SET bypass = ? WHERE id = ?",
                     SQL_INTEGER(bypass), SQL_INTEGER(id));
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
        if (GPOINTER_TO_INT(day) != ALL_TIME)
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
        .spending = series_spending_new(),
    };
    size_t done = 0;

    catalog_init(&batch.catalog, transaction->database, NULL);
    for (; done < MIN(count, MAX_BATCH_PROFILES) && batch.values < MAX_BATCH_VALUES; done++)
        if (profiles[done] <= last)
            add_profile(&batch, profiles[done]);
    g_hash_table_foreach(batch.series, write_series, &batch);
    census_changes_write(batch.census, transaction->database);
    g_hash_table_unref(batch.spending);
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
