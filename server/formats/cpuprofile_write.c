/* V8's .cpuprofile. It has one timeline and no weights: a sample lasts until the next, and
 * DevTools shares the duration out by hitCount. So values become runs of samples, time that
 * nothing selected covers becomes idle samples, and threads take turns. */
#include "server/formats/cpuprofile.h"
#include "server/formats/extract.h"
#include "server/formats/json_out.h"
#include "server/formats/writers.h"

#include <string.h>

/* Values are split into no more samples than about this, however large they are. */
#define MAX_ADDED_SAMPLES 2000000
#define SHORTEST_STEP_NS (100 * NS_PER_US)
#define USUAL_STEP_NS NS_PER_MS
/* Larger counts are scaled down, to keep the timeline within 100 days. */
#define MAX_COUNT (100 * NS_PER_DAY / NS_PER_MS)

struct timeline {
    struct extract *extract;
    GArray *nodes;  /* uint32_t, in the extract's tree */
    GArray *starts; /* int64_t nanoseconds */
    int64_t end_ns;
};

static bool is_idle_node(const struct call_tree *tree, uint32_t node)
{
    return node != ROOT_NODE && tree->nodes[node].parent == ROOT_NODE &&
           strcmp(call_tree_frame_of(tree, node)->name, V8_IDLE) == 0;
}

/* A .cpuprofile that was imported gets its own idle samples back. */
static void add_own_idle_rows(const struct export *export, GArray *rows)
{
    const struct profile *profile = export->profiles[0];

    for (guint i = 0; i < profile->lanes->len && strcmp(export->metric.name, "cpu") == 0; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        const struct column *idle = lane_column(profile, lane, "idle");

        if (idle && lane->timed && lane->count > 0 && is_idle_node(export->tree, lane->nodes[0])) {
            export_add_rows(rows, profile, lane, idle);
            export_sort_rows(rows, false);
        }
    }
}

/* The format knows only time, so each unit of another metric lasts a millisecond. */
static void turn_into_time(GArray *rows)
{
    struct export_row *row = (struct export_row *)rows->data;
    int64_t total = 0;

    for (guint i = 0; i < rows->len; i++)
        total += row[i].value;
    for (guint i = 0; i < rows->len; i++) {
        row[i].time_ns = INT64_MAX;
        row[i].value = (int64_t)((__int128_t)row[i].value * NS_PER_MS / (total / MAX_COUNT + 1));
    }
}

static int64_t common_divisor(int64_t one, int64_t other)
{
    while (other) {
        int64_t rest = one % other;

        one = other;
        other = rest;
    }
    return one;
}

/* How long the samples are that a value is split into: if possible, as long as when taken. */
static int64_t choose_step(const struct export *export, const GArray *rows)
{
    int64_t period = export_is_time(export) ? export->profiles[0]->period_ns : NS_PER_MS;
    int64_t divisor = 0;
    int64_t span = 0;

    for (guint i = 0; i < rows->len; i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);

        divisor = common_divisor(row->value, divisor);
        span = MAX(span, row->time_ns == INT64_MAX ? 0 : row->time_ns) + row->value;
    }
    if (period == 0)
        period =
            divisor >= SHORTEST_STEP_NS && divisor <= 10 * USUAL_STEP_NS ? divisor : USUAL_STEP_NS;
    return MAX(period, span / MAX_ADDED_SAMPLES);
}

static void add_samples(struct timeline *timeline, uint32_t node, int64_t length_ns,
                        int64_t step_ns)
{
    int64_t count = MAX((length_ns + step_ns / 2) / step_ns, 1);

    for (int64_t i = 0; i < count; i++) {
        int64_t start = timeline->end_ns + length_ns / count * i;

        g_array_append_val(timeline->nodes, node);
        g_array_append_val(timeline->starts, start);
    }
    timeline->end_ns += length_ns;
}

static void lay_out(struct timeline *timeline, const struct export *export, const GArray *rows)
{
    int64_t step_ns = choose_step(export, rows);

    for (guint i = 0; i < rows->len; i++) {
        const struct export_row *row = &g_array_index(rows, struct export_row, i);
        bool timed = row->time_ns != INT64_MAX;
        bool is_one_sample = timed && (!row->waiting || is_idle_node(export->tree, row->node));

        if (timed && i == 0)
            timeline->end_ns = MAX(row->time_ns, 0);
        /* Stored times are rounded, so a shorter gap may not be one. */
        if (timed && row->time_ns - timeline->end_ns > MAX(step_ns, 2 * SHORTEST_STEP_NS))
            add_samples(timeline, NO_NODE, row->time_ns - timeline->end_ns, step_ns);
        add_samples(timeline, extract_node(timeline->extract, row->node), row->value,
                    is_one_sample ? MAX(row->value, 1) : step_ns);
    }
}

/* Comes last, since an extract's tree may not be added to while it is being extracted. */
static void place_idle_samples(struct timeline *timeline)
{
    struct call_tree *tree = timeline->extract->tree;
    uint32_t idle = 1;

    while (idle < tree->node_count && !is_idle_node(tree, idle))
        idle++;
    for (guint i = 0; i < timeline->nodes->len; i++) {
        if (g_array_index(timeline->nodes, uint32_t, i) != NO_NODE)
            continue;
        if (idle == tree->node_count)
            call_tree_named_child(tree, ROOT_NODE, V8_IDLE);
        g_array_index(timeline->nodes, uint32_t, i) = idle;
    }
}

static void write_call_frame(struct json_out *out, const struct call_tree *tree, uint32_t node)
{
    const struct frame *frame =
        node == ROOT_NODE ? &(struct frame){.name = "(root)"} : call_tree_frame_of(tree, node);

    out_object(out, "callFrame");
    out_text(out, "functionName", frame->name);
    out_text(out, "scriptId", "0");
    out_text(out, "url", frame->file ?: tree->modules[frame->module].name);
    out_integer(out, "lineNumber", (int64_t)frame->line - 1);
    out_integer(out, "columnNumber", -1);
    out_end_object(out);
}

/* A node's id is its number plus one. */
static void write_nodes(struct json_out *out, const struct timeline *timeline)
{
    const struct call_tree *tree = timeline->extract->tree;
    g_autofree uint32_t *hits = g_new0(uint32_t, tree->node_count);
    g_autofree uint32_t *first_child = g_new0(uint32_t, tree->node_count);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, tree->node_count);

    for (guint i = 0; i < timeline->nodes->len; i++)
        hits[g_array_index(timeline->nodes, uint32_t, i)]++;
    for (uint32_t node = tree->node_count - 1; node != ROOT_NODE; node--) {
        next_sibling[node] = first_child[tree->nodes[node].parent];
        first_child[tree->nodes[node].parent] = node;
    }
    out_array(out, "nodes");
    for (uint32_t node = 0; node < tree->node_count; node++) {
        out_object(out, NULL);
        out_integer(out, "id", node + 1);
        write_call_frame(out, tree, node);
        out_integer(out, "hitCount", hits[node]);
        out_array(out, "children");
        for (uint32_t child = first_child[node]; child; child = next_sibling[child])
            out_integer(out, NULL, child + 1);
        out_end_array(out);
        out_end_object(out);
    }
    out_end_array(out);
}

static void write_samples(struct json_out *out, const struct timeline *timeline, int64_t start_ns)
{
    const int64_t *starts = (const int64_t *)timeline->starts->data;
    int64_t origin_us = start_ns / NS_PER_US;
    int64_t latest_us = timeline->starts->len ? starts[0] / NS_PER_US : 0;

    out_integer(out, "startTime", origin_us + latest_us);
    out_integer(out, "endTime", origin_us + timeline->end_ns / NS_PER_US);
    out_array(out, "samples");
    for (guint i = 0; i < timeline->nodes->len; i++)
        out_integer(out, NULL, g_array_index(timeline->nodes, uint32_t, i) + 1);
    out_end_array(out);
    out_array(out, "timeDeltas");
    for (guint i = 0; i < timeline->starts->len; i++) {
        out_integer(out, NULL, starts[i] / NS_PER_US - latest_us);
        latest_us = starts[i] / NS_PER_US;
    }
    out_end_array(out);
}

GBytes *cpuprofile_write(const struct export *export, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) rows = export_rows(export, export->profiles[0], false);
    g_autoptr(Extract) extract = extract_new(export->tree);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct timeline timeline = {.extract = extract, .nodes = nodes, .starts = starts};
    struct json_out *out = out_new();

    if (export_is_time(export))
        add_own_idle_rows(export, rows);
    else
        turn_into_time(rows);
    lay_out(&timeline, export, rows);
    place_idle_samples(&timeline);
    out_object(out, NULL);
    write_nodes(out, &timeline);
    write_samples(out, &timeline, export->profiles[0]->start_ns);
    out_end_object(out);
    return out_finish(out);
}
