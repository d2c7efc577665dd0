#include "server/query/timeseries.h"

#include "server/profile/function_name.h"

#define FITTING_POINTS 200
/* Over more days than this, whole days are fine enough, and rollups can answer. */
#define MAX_DAYS_IN_DETAIL 8

struct extent {
    int64_t first_ns;
    int64_t last_ns;
};

static void widen(const struct tally *tally, void *context)
{
    struct extent *extent = context;

    extent->first_ns = MIN(extent->first_ns, tally->time_ns);
    extent->last_ns = MAX(extent->last_ns, tally->time_ns);
}

static bool measure_span(struct snapshot *snapshot, const struct selection *selection,
                         int64_t step_ns, int64_t *span_ns, GError **error)
{
    struct extent extent = {INT64_MAX, 0};
    bool measured = snapshot_tally(snapshot, selection, step_ns, NO_LABEL, widen, &extent, error);

    *span_ns = MAX(extent.last_ns - extent.first_ns, 0);
    return measured;
}

bool query_fitting_step(struct snapshot *snapshot, const struct selection *selection,
                        int64_t *step_ns, GError **error)
{
    static const int steps_s[] = {1, 5, 15, 60, 300, 900, 3600};
    int64_t span_ns = 0;

    if (!measure_span(snapshot, selection, NS_PER_DAY, &span_ns, error))
        return false;
    *step_ns = (span_ns / NS_PER_DAY / FITTING_POINTS + 1) * NS_PER_DAY;
    if (span_ns >= MAX_DAYS_IN_DETAIL * NS_PER_DAY)
        return true;
    if (!measure_span(snapshot, selection, NS_PER_SECOND, &span_ns, error))
        return false;
    for (size_t i = G_N_ELEMENTS(steps_s);
         i > 0 && span_ns / NS_PER_SECOND / steps_s[i - 1] <= FITTING_POINTS; i--)
        *step_ns = steps_s[i - 1] * NS_PER_SECOND;
    return true;
}

enum presence {
    ON_STACK = 1 << 0,
    INNERMOST = 1 << 1,
};

struct series {
    int64_t step_ns;
    const char *function;
    GArray *points;
    struct id_index index;
    const struct call_tree *tree;
    GByteArray *is_function; /* by frame */
    GByteArray *presence;    /* by node */
};

/* NULL once there are too many. */
static struct point *point_at(struct series *series, int64_t time_ns)
{
    struct point point = {.time_ns = time_ns - time_ns % series->step_ns};
    uint32_t hash = id_index_hash_number(point.time_ns);

    ID_INDEX_FOR_EACH (row, &series->index, hash) {
        if (g_array_index(series->points, struct point, row).time_ns == point.time_ns)
            return &g_array_index(series->points, struct point, row);
    }
    if (series->points->len > MAX_POINTS)
        return NULL;
    id_index_add(&series->index, hash, series->points->len);
    g_array_append_val(series->points, point);
    return &g_array_index(series->points, struct point, series->points->len - 1);
}

static void add_tally(const struct tally *tally, void *context)
{
    struct series *series = context;
    struct point *point = point_at(series, tally->time_ns);

    if (!point)
        return;
    point->profiles += tally->profiles;
    for (size_t i = 0; !series->function && i < tally->cell_count; i++)
        point->value = add_capped(point->value, tally->cells[i].total);
}

static void follow_tree(struct series *series)
{
    const struct call_tree *tree = series->tree;
    uint32_t frame = series->is_function->len;
    uint32_t node = series->presence->len;
    uint8_t *is_function = g_byte_array_set_size(series->is_function, tree->frame_count)->data;
    uint8_t *presence = g_byte_array_set_size(series->presence, tree->node_count)->data;

    for (; frame < tree->frame_count; frame++)
        is_function[frame] = function_is_meant(series->function, tree->frames[frame].name);
    presence[ROOT_NODE] = 0;
    for (node = MAX(node, 1); node < tree->node_count; node++)
        presence[node] = is_function[tree->nodes[node].frame]
                             ? ON_STACK | INNERMOST
                             : presence[tree->nodes[node].parent] & ON_STACK;
}

static void add_values(const struct stack_values *values, void *context)
{
    struct series *series = context;
    struct point *point = point_at(series, values->time_ns);
    int64_t by_presence[(ON_STACK | INNERMOST) + 1] = {0};

    if (!point)
        return;
    follow_tree(series);
    for (size_t i = 0; i < values->count; i++)
        by_presence[series->presence->data[values->nodes[i]]] += values->values[i];
    point->self += by_presence[ON_STACK | INNERMOST];
    point->value += by_presence[ON_STACK | INNERMOST] + by_presence[ON_STACK];
}

static int compare_points(const void *left, const void *right)
{
    return ((const struct point *)left)->time_ns < ((const struct point *)right)->time_ns ? -1 : 1;
}

GArray *query_timeseries(struct snapshot *snapshot, const struct selection *selection,
                         const struct metric_overview *metric, int64_t step_ns,
                         const char *function, GError **error)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    g_autoptr(GByteArray) is_function = g_byte_array_new();
    g_autoptr(GByteArray) presence = g_byte_array_new();
    struct series series = {
        step_ns,     function, points, {0}, snapshot_tree(snapshot, GROUP_BY_NAME),
        is_function, presence};
    struct selection of_metric = *selection;

    of_metric.metric = metric->name;

    bool read =
        snapshot_tally(snapshot, &of_metric, step_ns, NO_LABEL, add_tally, &series, error) &&
        (points->len <= MAX_POINTS ||
         refuse(error, ERROR_BAD_INPUT, "that step gives more than %d points", MAX_POINTS)) &&
        (!function ||
         snapshot_sum(snapshot, &of_metric, GROUP_BY_NAME, step_ns, add_values, &series, error));

    id_index_clear(&series.index);
    if (!read)
        return NULL;
    g_array_sort(points, compare_points);
    for (guint i = 0; metric->gauge && i < points->len; i++) {
        struct point *point = &g_array_index(points, struct point, i);

        point->value /= MAX(point->profiles, 1);
        point->self /= MAX(point->profiles, 1);
    }
    return g_steal_pointer(&points);
}
