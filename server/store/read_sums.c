#include "server/store/read.h"

#include "server/store/part.h"
#include "server/store/plan.h"
#include "server/store/record.h"
#include "server/store/rollup_labels.h"

#define TYPICAL_PROFILE_STACKS 100

struct summing {
    struct filter filter;
    struct mapper *mapper;
    values_callback *on_values;
    void *context;
    struct directory directory;
    struct vector vector;
    struct vector lane; /* only its stacks */
    bool sampling;      /* stacks are mapped, but nothing is reported */
};

/* Reports the vector, and empties it. */
static void report(struct summing *summing, int64_t time_ns, double fleet_scale)
{
    struct vector *vector = &summing->vector;

    for (size_t i = 0; summing->filter.selection->scale_to_fleet && i < vector->count; i++)
        vector->values[i] = scale_value(vector->values[i], fleet_scale);
    mapper_map(summing->mapper, vector->stacks, vector->stacks, vector->count);
    if (!summing->mapper->database->failure && !summing->sampling)
        summing->on_values(
            &(struct stack_values){time_ns, vector->stacks, vector->values, vector->count},
            summing->context);
    vector->count = 0;
}

struct selected_part {
    int64_t id;
    double fleet_scale;
};

/* Returns how many entries they have. */
static size_t find_parts(struct filter *filter, const struct plan *plan, GArray *found)
{
    struct catalog *catalog = &filter->catalog;
    struct database *database = catalog->database;
    sqlite3_stmt *series = database_query(
        database, "SELECT id, label_set, metric, fleet_scale FROM series WHERE for_views = 0");
    size_t entries = 0;

    while (plan->first_day < plan->end_day && database_next(database, series)) {
        catalog_trim(catalog);
        if (!catalog_metric(catalog, sqlite3_column_int64(series, 2))->selected ||
            catalog_labels(catalog, sqlite3_column_int64(series, 1))->passing !=
                filter->all_matchers)
            continue;

        sqlite3_stmt *parts = database_query(
            database, "SELECT id, entries FROM rollups WHERE series = ? AND day >= ? AND day < ?",
            SQL_INTEGER(sqlite3_column_int64(series, 0)), SQL_INTEGER(plan->first_day),
            SQL_INTEGER(plan->end_day));

        while (database_next(database, parts)) {
            struct selected_part part = {sqlite3_column_int64(parts, 0),
                                         sqlite3_column_double(series, 3)};

            g_array_append_val(found, part);
            entries += sqlite3_column_int64(parts, 1);
        }
    }
    return entries;
}

static void sum_part(struct summing *summing, const struct selected_part *part)
{
    int64_t day = part_load(summing->mapper->database, part->id, &summing->vector);

    report(summing, MAX(day, 0) * NS_PER_DAY, part->fleet_scale);
}

static void take_lane(struct summing *summing, const struct directory_lane *lane,
                      struct cursor *samples)
{
    summing->lane.count = 0;
    vector_extend(&summing->lane, lane->count);
    take_stack_list(samples, summing->lane.stacks, lane->count);
    for (uint32_t i = 0; i < lane->column_count; i++) {
        if (filter_cell(&summing->filter, directory_columns(&summing->directory, lane)[i].cell))
            record_take_values(samples, summing->lane.stacks, lane->count, &summing->vector);
        else
            take_column(samples, NULL, lane->count);
    }
}

static void sum_profile(struct summing *summing, const struct candidate *candidate)
{
    struct database *database = summing->mapper->database;
    sqlite3_stmt *head = filter_head(&summing->filter, candidate->id);

    if (!head)
        return;

    sqlite3_stmt *body = record_seek_body(database, candidate->id, PARTS_SAMPLES);
    struct cursor samples =
        cursor_over(body ? column_blob(body, BODY_SAMPLES) : (struct blob){"", 0});

    samples.broken = !directory_read(&summing->directory, column_blob(head, HEAD_DIRECTORY),
                                     summing->filter.shape->cell_count);
    for (guint i = 0; !samples.broken && i < summing->directory.lanes->len; i++)
        take_lane(summing, &g_array_index(summing->directory.lanes, struct directory_lane, i),
                  &samples);
    if (samples.broken)
        database_damaged(database, "a profile's samples are cut short");
    report(summing, candidate->start_ns, summing->filter.shape->fleet_scale);
}

/* Maps a fair sample of the stacks, so that memory, if it runs out, holds the ones that matter. */
static void map_sample(struct summing *summing, const GArray *parts, const GArray *candidates,
                       size_t stride)
{
    summing->sampling = true;
    for (guint i = 0; i < parts->len; i++) {
        part_load(summing->mapper->database, g_array_index(parts, struct selected_part, i).id,
                  &summing->vector);
        vector_thin(&summing->vector, stride);
        report(summing, 0, 1);
    }
    for (size_t i = 0; i < candidates->len; i += stride)
        sum_profile(summing, &g_array_index(candidates, struct candidate, i));
    summing->sampling = false;
}

bool read_sums(struct mapper *mapper, const struct selection *selection, int64_t step_ns,
               values_callback *on_values, void *context, GError **error)
{
    struct summing summing = {.mapper = mapper, .on_values = on_values, .context = context};

    filter_init(&summing.filter, mapper->database, selection);

    struct plan plan =
        plan_make(&summing.filter, step_ns, needs_only_rollup_labels(selection->selector));
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct selected_part));
    size_t stacks = find_parts(&summing.filter, &plan, parts) +
                    (size_t)plan.candidates->len * TYPICAL_PROFILE_STACKS;
    size_t stride = mapper_sampling_stride(mapper, stacks);

    mapper_expect(mapper, stacks);
    if (stride > 1)
        map_sample(&summing, parts, plan.candidates, stride);
    for (guint i = 0; i < parts->len; i++)
        sum_part(&summing, &g_array_index(parts, struct selected_part, i));
    for (guint i = 0; i < plan.candidates->len; i++)
        sum_profile(&summing, &g_array_index(plan.candidates, struct candidate, i));

    bool succeeded = filter_check(&summing.filter, error);

    g_array_unref(plan.candidates);
    vector_clear(&summing.vector);
    vector_clear(&summing.lane);
    directory_clear(&summing.directory);
    filter_clear(&summing.filter);
    return succeeded;
}
