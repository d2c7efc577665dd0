#include "server/analysis/paths.h"

#include "server/analysis/statistics.h"

#include <math.h>

/* Only the heaviest are tested, which does not depend on how the sides differ. */
#define MAX_TESTED_PATHS 5000

struct tested_call {
    uint32_t call;
    struct estimate estimate;
};

static double weight_of(const struct call_means *means)
{
    return means->of[BASE] + means->of[CANDIDATE];
}

/* The least weight among the `limit` heaviest calls, and how many of that weight they hold. */
static double find_cutoff(const struct sample_table *table, const struct call_means *means,
                          size_t limit, size_t *ties)
{
    g_autofree double *weights = g_new(double, table->call_count);
    size_t count = 0;

    for (uint32_t call = 0; call < table->call_count; call++) {
        weights[count] = weight_of(&means[call]);
        count += weights[count] > 0;
    }

    double cutoff = nth_largest(weights, count, limit);

    *ties = cutoff > 0 ? limit : 0;
    for (size_t i = 0; cutoff > 0 && i < count; i++)
        *ties -= weights[i] > cutoff;
    return cutoff;
}

/* The result is in the table's order. */
static GArray *test_heaviest(const struct sample_table *table, struct estimator *estimator,
                             const struct call_means *means, enum measure measure, double odds,
                             size_t limit)
{
    GArray *tested = g_array_new(false, false, sizeof(struct tested_call));
    struct family family = {.odds = odds};
    size_t ties = 0;
    double cutoff = find_cutoff(table, means, limit, &ties);

    for (uint32_t call = 0; call < table->call_count; call++) {
        double weight = weight_of(&means[call]);

        if (weight < cutoff || (weight == cutoff && ties == 0))
            continue;
        ties -= weight == cutoff;
        table_sum_call(table, call, measure, estimator->sums);

        struct tested_call row = {call, estimator_finish(estimator, estimator->design->quantum)};

        family_add(&family, &row.estimate);
        g_array_append_val(tested, row);
    }
    for (guint i = 0; i < tested->len; i++)
        family_judge(&family, &g_array_index(tested, struct tested_call, i).estimate);
    return tested;
}

static const char *name_of(const struct sample_table *table, uint32_t call)
{
    return call ? table->names->frames[table->calls[call].frame].name : NULL;
}

static GPtrArray *names_of(const struct sample_table *table, uint32_t call)
{
    GPtrArray *names = g_ptr_array_new();
    int depth = 0;

    for (uint32_t at = call; at != 0; at = table->calls[at].parent)
        depth++;
    g_ptr_array_set_size(names, depth);
    for (uint32_t at = call; at != 0; at = table->calls[at].parent)
        names->pdata[--depth] = (gpointer)name_of(table, at);
    return names;
}

static int by_importance(const void *left, const void *right)
{
    const struct estimate *a = &((const struct tested_call *)left)->estimate;
    const struct estimate *b = &((const struct tested_call *)right)->estimate;

    return COMPARE(b->significant, a->significant)
               ?: COMPARE(fabs(estimate_delta(b)), fabs(estimate_delta(a)));
}

static void clear_path(void *data)
{
    g_ptr_array_unref(((struct path_change *)data)->names);
}

GArray *paths_compare(const struct sample_table *table, struct estimator *estimator, double odds,
                      size_t limit)
{
    GArray *paths = g_array_new(false, false, sizeof(struct path_change));

    g_array_set_clear_func(paths, clear_path);
    if (limit == 0)
        return paths;

    g_autofree struct call_means *self = table_self_means(table, estimator->weights);
    g_autoptr(GArray) tested =
        test_heaviest(table, estimator, self, MEASURE_SELF, odds, MAX_TESTED_PATHS);

    g_array_sort(tested, by_importance);
    for (guint i = 0; i < MIN(tested->len, limit); i++) {
        const struct tested_call *row = &g_array_index(tested, struct tested_call, i);
        struct path_change path = {names_of(table, row->call), row->estimate};

        g_array_append_val(paths, path);
    }
    return paths;
}

static int by_caller_then_weight(const void *left, const void *right, void *data)
{
    const struct table_call *calls = data;
    const struct tested_call *a = left;
    const struct tested_call *b = right;

    return COMPARE(calls[a->call].parent, calls[b->call].parent)
               ?: COMPARE(b->estimate.mean[BASE] + b->estimate.mean[CANDIDATE],
                          a->estimate.mean[BASE] + a->estimate.mean[CANDIDATE]);
}

GArray *flame_compare(const struct sample_table *table, struct estimator *estimator, double odds,
                      size_t limit)
{
    GArray *rows = g_array_new(false, false, sizeof(struct flame_row));

    if (limit == 0)
        return rows;

    g_autofree struct call_means *self = table_self_means(table, estimator->weights);
    g_autofree struct call_means *totals = table_total_means(table, self);
    g_autoptr(GArray) tested = test_heaviest(table, estimator, totals, MEASURE_TOTAL, odds, limit);
    struct tested_call *shown = (struct tested_call *)tested->data;
    /* By call: how many rows lie under it, and then the row of its next child. */
    g_autofree uint32_t *next = g_new0(uint32_t, table->call_count);
    g_autofree uint32_t *row_of = g_new0(uint32_t, table->call_count);

    if (tested->len == 0)
        return rows;
    for (guint i = tested->len - 1; i > 0; i--)
        next[table->calls[shown[i].call].parent] += next[shown[i].call] + 1;
    g_qsort_with_data(shown + 1, tested->len - 1, sizeof *shown, by_caller_then_weight,
                      table->calls);
    g_array_set_size(rows, tested->len);
    for (guint i = 0; i < tested->len; i++) {
        uint32_t call = shown[i].call;
        uint32_t parent = table->calls[call].parent;

        if (call) {
            row_of[call] = next[parent];
            next[parent] += next[call] + 1;
        }
        next[call] = row_of[call] + 1;
        g_array_index(rows, struct flame_row, row_of[call]) =
            (struct flame_row){call ? (int64_t)row_of[parent] : -1, name_of(table, call),
                               self[call], shown[i].estimate};
    }
    return rows;
}
