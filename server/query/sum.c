#include "server/query/sum.h"

#include "server/query/reshape.h"

#include <string.h>

struct accumulator {
    const struct call_tree *tree;
    GArray *values; /* int64_t by node */
};

static void accumulate(const struct stack_values *values, void *context)
{
    struct accumulator *accumulator = context;
    int64_t *sums =
        (int64_t *)g_array_set_size(accumulator->values, accumulator->tree->node_count)->data;

    for (size_t i = 0; i < values->count; i++)
        sums[values->nodes[i]] += values->values[i];
}

/* Returns NULL on failure. */
static GArray *sum_metric(struct snapshot *snapshot, struct selection selection, const char *metric,
                          enum grouping grouping, GError **error)
{
    g_autoptr(GArray) values = g_array_new(FALSE, TRUE, sizeof(int64_t));
    struct accumulator accumulator = {snapshot_tree(snapshot, grouping), values};

    selection.metric = metric;
    return snapshot_sum(snapshot, &selection, grouping, WHOLE_RANGE, accumulate, &accumulator,
                        error)
               ? g_steal_pointer(&values)
               : NULL;
}

static int64_t *by_node(GArray *values, const struct call_tree *tree)
{
    return values ? g_array_steal(g_array_set_size(values, tree->node_count), NULL) : NULL;
}

/* Each remainder carries on to the next stack, so that many small ones don't round to nothing. */
static void average(int64_t *values, size_t count, int64_t profiles)
{
    int64_t carried = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i] ? values[i] + carried : 0;

        carried = values[i] ? value % profiles : carried;
        values[i] = value / profiles;
    }
}

struct sum *query_sum(struct snapshot *snapshot, const struct selection *selection,
                      const struct reshaping *reshaping, GError **error)
{
    g_autoptr(Sum) sum = g_new0(struct sum, 1);

    reshaping = reshaping ?: &(struct reshaping){0};
    sum->overview = query_overview(snapshot, selection, error);
    if (!sum->overview)
        return NULL;

    const struct metric_overview *metric = sum->overview->metric;
    enum grouping grouping = reshaping_grouping(reshaping);
    bool split = reshaping->split_wall && strcmp(metric->name, "wall") == 0;
    g_autoptr(GArray) self = sum_metric(snapshot, *selection, metric->name, grouping, error);
    g_autoptr(GArray) blocked =
        self && split ? sum_metric(snapshot, *selection, "blocked", grouping, error) : NULL;

    if (!self || (split && !blocked))
        return NULL;
    sum->tree = call_tree_ref(snapshot_tree(snapshot, grouping));
    sum->self = by_node(self, sum->tree);
    sum->blocked = by_node(blocked, sum->tree);
    if (metric->gauge)
        average(sum->self, sum->tree->node_count, metric->profiles);
    if (!reshape(sum, reshaping, error))
        return NULL;
    for (uint32_t node = 0; node < sum->tree->node_count; node++)
        sum->total += sum->self[node];
    return g_steal_pointer(&sum);
}

void sum_free(struct sum *sum)
{
    if (!sum)
        return;
    overview_free(sum->overview);
    call_tree_unref(sum->tree);
    g_free(sum->self);
    g_free(sum->blocked);
    g_free(sum);
}
