#include "server/api/analysis.h"

#include "server/analysis/flow_graph.h"
#include "server/analysis/marker_summary.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_LIMIT 200

static void take_markers(const struct profile *profile, void *summary)
{
    marker_summary_add(summary, profile);
}

static json_t *reply_slowest(const struct marker_row *row)
{
    if (row->recorded == 0)
        return json_null();
    return json_pack("{so sI so?}", "profile", reply_profile_id(&row->max_profile), "start",
                     (json_int_t)row->max_start_ns, "flow",
                     row->max_flow ? reply_flow_id(row->max_flow) : NULL);
}

static json_t *reply_marker_row(const struct marker_row *row)
{
    bool thinned = row->count > row->recorded;
    json_t *object =
        json_pack("{ss ss so sI sI sb so}", "category", row->category, "name", row->name, "count",
                  reply_number((double)row->count), "recorded", (json_int_t)row->recorded,
                  "profiles", (json_int_t)row->profiles, "instant",
                  row->recorded > 0 && row->intervals == 0, "total", reply_number(row->total_ns));

    json_object_update_new(
        object, json_pack("{sI sI sI sI sb sb}", "p50", (json_int_t)marker_percentile(row, 0.5),
                          "p95", (json_int_t)marker_percentile(row, 0.95), "p99",
                          (json_int_t)marker_percentile(row, 0.99), "max", (json_int_t)row->max_ns,
                          "thinned", thinned, "max_is_lower_bound", thinned || row->unfinished));
    json_object_update_new(object,
                           json_pack("{sI sI so so}", "unfinished", (json_int_t)row->unfinished,
                                     "over_budget", (json_int_t)row->over_budget, "stacks_skipped",
                                     reply_number((double)row->stacks_skipped), "slowest",
                                     reply_slowest(row)));
    return object;
}

static json_t *reply_markers(const struct marker_summary *summary, size_t profiles, size_t limit)
{
    json_t *rows = json_array();
    json_t *answer = answer_start(json_pack("{ss sI si}", "unit", UNIT_TIME, "profiles",
                                            (json_int_t)profiles, "count", (int)summary->rows->len),
                                  summary->rows->len > 0);

    if (summary->rows->len == 0)
        answer_note(answer, "Not enough data: no selected profile has markers.");
    if (summary->precision) {
        answer_note(answer,
                    "There are so many markers that percentiles are rounded, by up to %.2g%%.",
                    ldexp(100, -(int)summary->precision));
    }
    if (summary->unlisted) {
        answer_note(answer, "%" PRIu64 " markers are left out, having names past the first %d.",
                    summary->unlisted, MAX_MARKER_NAMES);
    }
    for (size_t i = 0; i < MIN(summary->rows->len, limit); i++)
        json_array_append_new(rows, reply_marker_row(summary->rows->pdata[i]));
    json_object_set_new(answer, "markers", rows);
    return answer;
}

bool answer_markers(struct store *store, const struct api_request *request, struct api_reply *reply,
                    GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    g_autoptr(MarkerSummary) summary = marker_summary_new();
    struct reading reading = {PARTS_MARKERS_OR_SKIP, NULL, take_markers, summary};
    size_t profiles = 0;
    size_t limit = DEFAULT_LIMIT;

    if (!question || !request_limit(request, &limit, error) ||
        !query_count(question->snapshot, &question->selection, &profiles, error) ||
        !read_profiles_of(question->snapshot, &question->selection, &reading, error))
        return false;
    marker_summary_finish(summary);
    reply->json = reply_markers(summary, profiles, limit);
    return true;
}

static bool wants_flows(const struct profile *head, void *graph)
{
    return flow_graph_wants(graph, head);
}

static void take_flows(const struct profile *profile, void *graph)
{
    flow_graph_add(graph, profile);
}

static json_t *reply_graph_markers(const struct flow_graph *graph)
{
    struct graph_marker **markers = (struct graph_marker **)graph->markers->pdata;
    json_t *rows = json_array();

    for (guint i = 0; i < graph->markers->len; i++) {
        const struct graph_marker *placed = markers[i];
        const struct marker *marker = &placed->marker;
        json_int_t start = placed->start_ns - markers[0]->start_ns;

        json_array_append_new(
            rows,
            json_pack("{ss ss so sI sI sI sI so sb sb sI}", "name", placed->name, "category",
                      placed->category, "profile", reply_profile_id(&placed->profile), "start",
                      start, "end", start + marker->duration_ns, "offset",
                      (json_int_t)marker->start_ns, "thread", (json_int_t)placed->thread_id,
                      "labels", reply_labels(&placed->labels), "instant", marker->instant,
                      "unfinished", marker->unfinished, "budget", (json_int_t)marker->budget_ns));
    }
    return rows;
}

static void add_connections(json_t *answer, const struct flow_graph *graph)
{
    json_t *edges = json_array();
    json_t *flows = json_array();
    json_t *path = json_array();
    json_t *missing = json_array();

    for (guint i = 0; i < graph->edges->len; i++) {
        const struct graph_edge *edge = &g_array_index(graph->edges, struct graph_edge, i);

        json_array_append_new(edges, json_pack("[ii]", edge->cause, edge->effect));
        json_array_append_new(flows, reply_flow_id(edge->flow));
    }
    for (guint i = 0; i < graph->critical_path->len; i++)
        json_array_append_new(path, json_integer(g_array_index(graph->critical_path, guint, i)));
    for (guint i = 0; i < graph->missing->len; i++) {
        const struct missing_end *end = &g_array_index(graph->missing, struct missing_end, i);

        json_array_append_new(missing,
                              json_pack("{so ss si}", "flow", reply_flow_id(end->flow), "end",
                                        end->cause ? "cause" : "effect", "marker", end->marker));
    }
    json_object_update_new(answer, json_pack("{so so so so}", "edges", edges, "edge_flows", flows,
                                             "critical_path", path, "missing", missing));
}

static json_t *reply_graph(const struct flow_graph *graph, uint64_t flow)
{
    struct graph_marker **markers = (struct graph_marker **)graph->markers->pdata;
    bool found = graph->markers->len > 0;
    json_t *answer = answer_start(json_pack("{so sI so? sI sb sb so}", "flow", reply_flow_id(flow),
                                            "profiles", (json_int_t)graph->profiles, "time",
                                            found ? reply_time(markers[0]->start_ns) : NULL,
                                            "latency", (json_int_t)graph->latency_ns, "one_clock",
                                            graph->one_clock, "truncated", graph->truncated,
                                            "markers", reply_graph_markers(graph)),
                                  found);

    add_connections(answer, graph);
    if (!found)
        answer_note(answer, "Not enough data: no stored profile has this flow.");
    if (graph->missing->len > 0)
        answer_note(answer, "Some ends were not recorded, so the latency is a lower bound.");
    if (!graph->one_clock)
        answer_note(answer, "These profiles share no clock, and are aligned by their wall clocks.");
    if (graph->truncated)
        answer_note(answer, "The graph is too large: this is the part nearest to the flow.");
    return answer;
}

bool answer_flow(struct store *store, const struct api_request *request, struct api_reply *reply,
                 GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    uint64_t first = 0;

    if (!question || !request_flow(request, "id", &first, error))
        return false;

    g_autoptr(FlowGraph) graph = flow_graph_new(first);
    struct reading reading = {PARTS_MARKERS, wants_flows, take_flows, graph};
    struct selection selection = question->selection;

    for (uint64_t flow = 0; flow_graph_next(graph, &flow);) {
        selection.flow = &flow;
        if (!read_profiles_of(question->snapshot, &selection, &reading, error))
            return false;
    }
    flow_graph_finish(graph);
    reply->json = reply_graph(graph, first);
    return true;
}
