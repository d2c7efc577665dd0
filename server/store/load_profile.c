#include "server/store/load_profile.h"

#include "server/store/marker_record.h"
#include "server/store/record.h"

enum head_column {
    COLUMN_INSTALL = 3,
    COLUMN_RUN,
    COLUMN_PUBLIC_ID,
    COLUMN_DURATION,
    COLUMN_STARTUP,
    COLUMN_TOTALS,
    COLUMN_DIRECTORY,
};

struct loading {
    struct filter *filter;
    unsigned parts;
    struct profile *profile;
    struct directory directory;
    uint32_t *threads; /* from stored number to the profile's, or NO_THREAD */
    struct cursor samples;
    struct cursor times;
};

static void load_head(struct loading *loading, sqlite3_stmt *head)
{
    struct profile *profile = loading->profile;
    const struct known_shape *shape = loading->filter->shape;
    struct blob id = column_blob(head, COLUMN_PUBLIC_ID);
    struct cursor totals = cursor_over(column_blob(head, COLUMN_TOTALS));

    memcpy(&profile->id, id.data, MIN(id.size, sizeof profile->id));
    profile->start_ns = sqlite3_column_int64(head, 0);
    profile->duration_ns = sqlite3_column_int64(head, COLUMN_DURATION);
    profile->startup_ns = sqlite3_column_int64(head, COLUMN_STARTUP);
    profile->period_ns = loading->directory.period_ns;
    profile->probability = loading->directory.probability;
    profile->whole_run = loading->directory.whole_run;
    profile->clock_id = loading->directory.clock_id;
    profile->start_clock_ns = loading->directory.start_clock_ns;
    labels_merge(&profile->labels, &loading->filter->labels->labels);
    labels_set(&profile->labels, "install", column_text(head, COLUMN_INSTALL));
    labels_set(&profile->labels, "run", column_text(head, COLUMN_RUN));
    for (size_t i = 0; i < shape->metric_count; i++)
        if (shape->metrics[i]->selected)
            profile_metric(profile, &shape->metrics[i]->metric);
    for (size_t i = 0; i < shape->cell_count; i++)
        take_number(&totals);
    for (guint i = 0; i < shape->losses->len; i++)
        profile_add_loss(profile, shape->losses->pdata[i], take_number(&totals));
}

static const struct known_cell *first_cell(const struct loading *loading,
                                           const struct directory_lane *lane)
{
    return &loading->filter->shape->cells[directory_columns(&loading->directory, lane)->cell];
}

/* A thread is selected by its own labels, or by those of one of its lanes. */
static void load_threads(struct loading *loading)
{
    const struct directory *directory = &loading->directory;
    g_autofree bool *selected = g_new0(bool, directory->threads->len + 1);

    for (guint i = 0; i < directory->lanes->len; i++) {
        const struct directory_lane *lane =
            &g_array_index(directory->lanes, struct directory_lane, i);

        selected[lane->thread] |= filter_labels(loading->filter, first_cell(loading, lane)->labels);
    }
    loading->threads = g_new(uint32_t, directory->threads->len);
    for (guint i = 0; i < directory->threads->len; i++) {
        const struct directory_thread *thread =
            &g_array_index(directory->threads, struct directory_thread, i);
        const struct known_labels *labels =
            catalog_labels(&loading->filter->catalog, thread->label_set);

        loading->threads[i] =
            selected[i] || filter_labels(loading->filter, labels)
                ? profile_add_thread(loading->profile, thread->id, &labels->labels)
                : NO_THREAD;
    }
}

/* The lane with its selected columns and their totals, or NULL if it has none. */
static struct lane *add_lane(struct loading *loading, const struct directory_lane *stored)
{
    const struct directory_column *columns = directory_columns(&loading->directory, stored);
    struct lane *lane = NULL;

    for (uint32_t i = 0; i < stored->column_count; i++) {
        const struct known_cell *cell = &loading->filter->shape->cells[columns[i].cell];

        if (!filter_cell(loading->filter, columns[i].cell))
            continue;
        if (!lane) {
            lane = g_new0(struct lane, 1);
            g_ptr_array_add(loading->profile->lanes, lane);
            lane->thread = loading->threads[stored->thread];
            lane->timed = stored->timed && loading->parts & PARTS_TIMES;
            lane->capacity = lane->count = stored->count;
            lane->columns = g_new(struct column, stored->column_count);
            labels_merge(&lane->labels, &cell->labels->labels);
        }
        lane->columns[lane->column_count++] = (struct column){
            .metric = profile_metric(loading->profile, &cell->metric->metric),
            .total = columns[i].total,
        };
    }
    return lane;
}

static void load_samples(struct loading *loading, const struct directory_lane *stored,
                         struct lane *lane)
{
    size_t kept = 0;

    if (lane) {
        lane->nodes = g_new(uint32_t, lane->count);
        lane->times = lane->timed ? g_new(int64_t, lane->count) : NULL;
    }
    take_stack_list(&loading->samples, lane ? lane->nodes : NULL, stored->count);
    for (uint32_t i = 0; i < stored->column_count; i++) {
        int64_t *values = NULL;

        if (lane &&
            filter_cell(loading->filter, directory_columns(&loading->directory, stored)[i].cell))
            values = lane->columns[kept++].values = g_new(int64_t, lane->count);
        take_column(&loading->samples, values, stored->count);
    }
    if (stored->timed && loading->parts & PARTS_TIMES)
        record_take_times(&loading->times, lane ? lane->times : NULL, stored->count);
}

/* Returns false for a damaged profile. */
static bool load_body(struct loading *loading, int64_t id)
{
    struct database *database = loading->filter->catalog.database;
    g_autoptr(GString) times = g_string_new(NULL);
    g_autoptr(GString) markers = g_string_new(NULL);

    if (loading->parts) {
        sqlite3_stmt *body = database_query(
            database,
            "SELECT iif(?2, samples, NULL), iif(?3, times, NULL), iif(?4, markers, NULL) "
            "FROM profile_bodies WHERE id = ?1",
            SQL_INTEGER(id), SQL_INTEGER(loading->parts & PARTS_SAMPLES),
            SQL_INTEGER(loading->parts & PARTS_TIMES), SQL_INTEGER(loading->parts & PARTS_MARKERS));

        if (!database_next(database, body) || !decompress_bytes(times, column_blob(body, 1)) ||
            !decompress_bytes(markers, column_blob(body, 2)))
            return false;
        loading->samples = cursor_over(column_blob(body, 0));
        loading->times = cursor_over((struct blob){times->str, times->len});
    }
    for (guint i = 0; i < loading->directory.lanes->len; i++) {
        const struct directory_lane *stored =
            &g_array_index(loading->directory.lanes, struct directory_lane, i);
        struct lane *lane = add_lane(loading, stored);

        if (loading->parts & PARTS_SAMPLES)
            load_samples(loading, stored, lane);
    }
    return !loading->samples.broken && !loading->times.broken &&
           marker_record_take(loading->profile, markers, loading->threads,
                              loading->directory.threads->len);
}

struct profile *load_profile(struct filter *filter, int64_t id, const struct visit *visit,
                             struct call_tree *tree)
{
    unsigned parts = visit->parts & PARTS_SAMPLES ? visit->parts : visit->parts & ~PARTS_TIMES;
    struct database *database = filter->catalog.database;
    sqlite3_stmt *head = database_query(database,
                                        "SELECT " FILTER_COLUMNS
                                        ", public_id, duration_ns, startup_ns, totals, directory "
                                        "FROM profile_heads WHERE id = ?",
                                        SQL_INTEGER(id));

    if (!filter_row(filter, head))
        return NULL;

    g_autoptr(Profile) profile = profile_new(tree);
    struct loading loading = {.filter = filter, .parts = parts, .profile = profile};
    bool whole = directory_read(&loading.directory, column_blob(head, COLUMN_DIRECTORY),
                                filter->shape->cell_count);

    if (whole)
        load_head(&loading, head);

    bool wanted = whole && (!visit->wants || visit->wants(profile, visit->context));

    if (wanted) {
        load_threads(&loading);
        whole = load_body(&loading, id);
    }
    if (!whole)
        database_damaged(database, "a profile is cut short");
    g_free(loading.threads);
    directory_clear(&loading.directory);
    return database->failure || !wanted ? NULL : g_steal_pointer(&profile);
}
