#include "server/formats/export.h"

#include <stdlib.h>
#include <string.h>

/* A frame's number and a separator. */
#define BYTES_PER_NUMBERED_FRAME 4

bool export_is_time(const struct export *export)
{
    return strcmp(export->metric.unit, UNIT_TIME) == 0;
}

const struct column *column_of(const struct profile *profile, const struct lane *lane,
                               const struct metric *wanted)
{
    bool wall = strcmp(wanted->name, "wall") == 0;

    for (size_t i = 0; i < lane->column_count; i++) {
        const struct metric *metric = profile_metric_of(profile, &lane->columns[i]);

        if (strcmp(metric->unit, wanted->unit) == 0 &&
            (strcmp(metric->name, wanted->name) == 0 || (wall && metric->in_wall)))
            return &lane->columns[i];
    }
    return NULL;
}

bool export_check_size(const struct export *export, bool with_names, GError **error)
{
    const struct call_tree *tree = export->tree;
    g_autofree size_t *frame_bytes = g_new(size_t, tree->frame_count);
    g_autofree size_t *stack_bytes = g_new0(size_t, tree->node_count);
    size_t total = 0;

    for (uint32_t i = 0; i < tree->frame_count; i++)
        frame_bytes[i] = with_names ? strlen(tree->frames[i].name) + 1 : BYTES_PER_NUMBERED_FRAME;
    for (uint32_t i = 1; i < tree->node_count; i++)
        stack_bytes[i] = stack_bytes[tree->nodes[i].parent] + frame_bytes[tree->nodes[i].frame];
    for (size_t i = 0; i < export->profile_count; i++) {
        for (guint number = 0; number < export->profiles[i]->lanes->len; number++) {
            const struct lane *lane = export->profiles[i]->lanes->pdata[number];

            for (size_t row = 0; row < lane->count && total <= MAX_EXPORT_BYTES; row++)
                total += stack_bytes[lane->nodes[row]];
        }
    }
    return total <= MAX_EXPORT_BYTES ||
           refuse(error, ERROR_UNPROCESSABLE,
                  "the file would pass %zu MiB: select less, or export as firefox or svg",
                  MAX_EXPORT_BYTES >> 20);
}

void export_add_rows(GArray *rows, const struct profile *profile, const struct lane *lane,
                     const struct column *column)
{
    bool waiting = lane_is_waiting(profile, lane);

    for (size_t i = 0; i < lane->count; i++) {
        struct export_row row = {lane->timed ? lane->times[i] : INT64_MAX, column->values[i],
                                 lane->nodes[i], lane->thread, waiting};

        if (lane->timed || row.value > 0)
            g_array_append_val(rows, row);
    }
}

static int compare_times(const void *one, const void *other)
{
    int64_t first = ((const struct export_row *)one)->time_ns;
    int64_t second = ((const struct export_row *)other)->time_ns;

    return (first > second) - (first < second);
}

static int compare_threads(const void *one, const void *other)
{
    int64_t first = ((const struct export_row *)one)->thread;
    int64_t second = ((const struct export_row *)other)->thread;

    return (first > second) - (first < second) ?: compare_times(one, other);
}

/* GLib's sort is stable, which keeps the order of samples with one time or none. */
void export_sort_rows(GArray *rows, bool by_thread)
{
    g_array_sort(rows, by_thread ? compare_threads : compare_times);
}

GArray *export_rows(const struct export *export, const struct profile *profile, bool by_thread)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct export_row));

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        const struct column *column = column_of(profile, lane, &export->metric);

        if (column)
            export_add_rows(rows, profile, lane, column);
    }
    export_sort_rows(rows, by_thread);
    return rows;
}

char *export_thread_name(const struct profile *profile, uint32_t number)
{
    const struct thread *thread = &g_array_index(profile->threads, struct thread, number);
    const char *name = labels_get(&thread->labels, "thread_name");
    const char *kind = labels_get(&thread->labels, "thread");

    if (*name || *kind)
        return g_strdup(*name ? name : kind);
    return thread->id ? g_strdup_printf("thread %u", thread->id) : g_strdup("all threads");
}

static int compare_names_falling(const void *one, const void *other, void *tree)
{
    return strcmp(call_tree_frame_of(tree, *(const uint32_t *)other)->name,
                  call_tree_frame_of(tree, *(const uint32_t *)one)->name);
}

GArray *nodes_by_name(const struct call_tree *tree, const int64_t *totals)
{
    g_autofree uint32_t *first_child = g_new0(uint32_t, tree->node_count);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, tree->node_count);
    g_autofree uint32_t *pending = g_new(uint32_t, tree->node_count);
    GArray *order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    size_t count = 0;

    for (uint32_t node = 1; node < tree->node_count; node++) {
        if (totals[node] > 0) {
            next_sibling[node] = first_child[tree->nodes[node].parent];
            first_child[tree->nodes[node].parent] = node;
        }
    }
    pending[count++] = ROOT_NODE;
    while (count > 0) {
        uint32_t node = pending[--count];
        size_t children = count;

        g_array_append_val(order, node);
        for (uint32_t child = first_child[node]; child; child = next_sibling[child])
            pending[count++] = child;
        if (count - children > 1)
            qsort_r(pending + children, count - children, sizeof *pending, compare_names_falling,
                    (void *)tree);
    }
    return order;
}

struct profile *profile_from_sum(struct call_tree *tree, const int64_t *self,
                                 const struct metric *metric)
{
    g_autofree int64_t *totals = call_tree_totals(tree, self);
    g_autoptr(GArray) order = nodes_by_name(tree, totals);
    struct profile *profile = profile_new(tree);
    uint32_t number = profile_metric(profile, metric);
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 0, NULL), NULL, &number, 1, false);

    for (guint i = 0; i < order->len; i++) {
        uint32_t node = g_array_index(order, uint32_t, i);

        if (self[node] > 0)
            lane_append(lane, node, 0, &self[node]);
    }
    return profile;
}
