#include "server/store/read.h"

#include "server/store/encoding.h"
#include "server/store/plan.h"
#include "server/store/rollup_labels.h"

struct tallying {
    struct filter filter;
    tally_callback *on_tally;
    void *context;
    GPtrArray *metrics;
    GArray *cells;
    GArray *losses;
};

/* Reports the profile, or the like profiles, that the filter has just passed. */
static void report(struct tallying *tallying, int64_t time_ns, int64_t profiles, struct blob totals)
{
    const struct filter *filter = &tallying->filter;
    const struct known_shape *shape = filter->shape;
    double scale = filter->selection->scale_to_fleet ? shape->fleet_scale : 1;
    struct cursor cursor = cursor_over(totals);

    g_ptr_array_set_size(tallying->metrics, 0);
    g_array_set_size(tallying->cells, 0);
    g_array_set_size(tallying->losses, 0);
    for (size_t i = 0; i < shape->metric_count; i++)
        if (shape->metrics[i]->selected)
            g_ptr_array_add(tallying->metrics, (void *)&shape->metrics[i]->metric);
    for (size_t i = 0; i < shape->cell_count; i++) {
        const struct known_cell *known = &shape->cells[i];
        struct tally_cell cell = {&known->labels->labels,
                                  known->metric ? &known->metric->metric : NULL,
                                  scale_value(take_number(&cursor), scale)};

        if (known->metric ? filter_cell(filter, i) : filter_labels(filter, known->labels))
            g_array_append_val(tallying->cells, cell);
    }
    for (guint i = 0; i < shape->losses->len; i++) {
        struct loss loss = {shape->losses->pdata[i], take_number(&cursor)};

        g_array_append_val(tallying->losses, loss);
    }
    if (cursor.broken)
        database_damaged(filter->catalog.database, "a profile's totals are cut short");
    tallying->on_tally(
        &(struct tally){
            .time_ns = time_ns,
            .profiles = profiles,
            .labels = &filter->labels->labels,
            .metrics = (const struct metric *const *)tallying->metrics->pdata,
            .metric_count = tallying->metrics->len,
            .cells = (const struct tally_cell *)tallying->cells->data,
            .cell_count = tallying->cells->len,
            .losses = (const struct loss *)tallying->losses->data,
            .loss_count = tallying->losses->len,
        },
        tallying->context);
}

static void tally_census(struct tallying *tallying, const struct plan *plan, bool coarse)
{
    struct database *database = tallying->filter.catalog.database;
    sqlite3_stmt *rows = database_query(
        database,
        "SELECT day, label_set, shape, profiles, totals FROM census "
        "WHERE coarse = ? AND day >= ? AND day < ?",
        SQL_INTEGER(coarse), SQL_INTEGER(plan->first_day), SQL_INTEGER(plan->end_day));

    while (database_next(database, rows))
        if (filter_profile(&tallying->filter, sqlite3_column_int64(rows, 1),
                           sqlite3_column_int64(rows, 2), NULL, NULL))
            report(tallying, MAX(sqlite3_column_int64(rows, 0), 0) * NS_PER_DAY,
                   sqlite3_column_int64(rows, 3), column_blob(rows, 4));
}

bool read_tallies(struct database *database, const struct selection *selection, int64_t step_ns,
                  const char *label, tally_callback *on_tally, void *context, GError **error)
{
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct tally_cell));
    g_autoptr(GArray) losses = g_array_new(FALSE, FALSE, sizeof(struct loss));
    struct tallying tallying = {.on_tally = on_tally,
                                .context = context,
                                .metrics = metrics,
                                .cells = cells,
                                .losses = losses};
    struct filter *filter = &tallying.filter;

    filter_init(filter, database, selection);

    struct plan plan =
        plan_make(filter, step_ns, !filter->install_matchers && !filter->run_matchers);

    tally_census(&tallying, &plan,
                 label && (!*label || is_rollup_label(label)) &&
                     needs_only_rollup_labels(selection->selector));
    for (guint i = 0; i < plan.candidates->len; i++) {
        const struct candidate *candidate = &g_array_index(plan.candidates, struct candidate, i);
        sqlite3_stmt *head = filter_head(filter, candidate->id);

        if (head)
            report(&tallying, candidate->start_ns, 1, column_blob(head, HEAD_TOTALS));
    }

    bool succeeded = filter_check(filter, error);

    g_array_unref(plan.candidates);
    filter_clear(filter);
    return succeeded;
}
