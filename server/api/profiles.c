/* Answers about single profiles: the list of them, and one's timeline. */
#include "server/api/queries.h"

#include "server/api/name_table.h"

#include <math.h>

#define DEFAULT_PROFILES 100

static void add_to_member(json_t *object, const char *name, int64_t amount)
{
    json_object_set_new(
        object, name,
        json_integer(add_capped(json_integer_value(json_object_get(object, name)), amount)));
}

static json_t *reply_entry(const struct profile *profile)
{
    json_t *metrics = json_object();

    for (guint i = 0; i < profile->metrics->len; i++)
        add_to_member(metrics, g_array_index(profile->metrics, struct metric, i).name, 0);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (const struct column *column = lane->columns;
             column < lane->columns + lane->column_count; column++)
            add_to_member(metrics, profile_metric_of(profile, column)->name, column->total);
    }
    return json_pack("{so so so sI sI sf so so}", "id", reply_profile_id(&profile->id), "time",
                     reply_time(profile->start_ns), "labels", reply_labels(&profile->labels),
                     "duration", (json_int_t)profile->duration_ns, "period",
                     (json_int_t)profile->period_ns, "probability", profile->probability, "startup",
                     profile->startup_ns ? json_integer(profile->startup_ns) : json_null(),
                     "metrics", metrics);
}

static bool list_profile(struct profile **profile, void *list, GError **error)
{
    (void)error;
    json_array_append_new(list, reply_entry(*profile));
    return true;
}

bool answer_profiles(const struct question *question, const struct api_request *request,
                     struct api_reply *reply, GError **error)
{
    json_auto_t *list = json_array();
    struct visit visit = {.latest = DEFAULT_PROFILES, .on_profile = list_profile, .context = list};
    size_t count = 0;

    if (!request_limit(request, &visit.latest, error) ||
        !query_count(question->snapshot, &question->selection, &count, error))
        return false;
    visit.latest = MIN(visit.latest, count);
    if (count && !snapshot_visit(question->snapshot, &question->selection, &visit, error))
        return false;
    reply->json = json_pack("{sI sO}", "count", (json_int_t)count, "profiles", list);
    return true;
}

static json_t *reply_integers(const int64_t *values, size_t count)
{
    json_t *list = values ? json_array() : json_null();

    for (size_t i = 0; values && i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

/* An entry for each column; for `samples` only where the lane has nothing else. */
static void add_lane(json_t *lanes, const struct profile *profile, const struct lane *lane)
{
    json_auto_t *nodes = json_array();
    json_auto_t *times = reply_integers(lane->times, lane->count);

    for (size_t i = 0; i < lane->count; i++)
        json_array_append_new(nodes, json_integer(lane->nodes[i]));
    for (const struct column *column = lane->columns; column < lane->columns + lane->column_count;
         column++) {
        const struct metric *metric = profile_metric_of(profile, column);

        if (lane->column_count == 1 || column != lane_column(profile, lane, "samples"))
            json_array_append_new(lanes,
                                  json_pack("{so ss ss sO sO so}", "labels",
                                            reply_labels(&lane->labels), "metric", metric->name,
                                            "unit", metric->unit, "nodes", nodes, "times", times,
                                            "values", reply_integers(column->values, lane->count)));
    }
}

static json_t *reply_marker(const struct profile *profile, const struct marker *marker)
{
    const struct marker_site *site =
        &g_array_index(profile->marker_sites, struct marker_site, marker->site);

    return json_pack("{ss ss sI sI sb sb sI sI so s{} s[] s[]}", "category", site->category, "name",
                     site->name, "start", (json_int_t)marker->start_ns, "end",
                     (json_int_t)marker->start_ns + marker->duration_ns, "instant", marker->instant,
                     "unfinished", marker->unfinished, "budget", (json_int_t)marker->budget_ns,
                     "weight", (json_int_t)marker->weight, "node",
                     marker->node == NO_NODE ? json_null() : json_integer(marker->node), "values",
                     "flows_in", "flows_out");
}

static json_t *reply_marker_value(const struct marker_value *value)
{
    if (value->type == MARKER_VALUE_INTEGER)
        return json_integer(value->integer);
    if (value->type == MARKER_VALUE_REAL)
        return isfinite(value->real) ? json_real(value->real) : json_null();
    return json_string(value->text);
}

static void add_markers(json_t *threads, const struct profile *profile)
{
    g_autofree json_t **markers = g_new(json_t *, profile->markers->len + 1);

    for (guint i = 0; i < profile->markers->len; i++) {
        const struct marker *marker = &g_array_index(profile->markers, struct marker, i);

        markers[i] = reply_marker(profile, marker);
        json_array_append_new(json_object_get(json_array_get(threads, marker->thread), "markers"),
                              markers[i]);
    }
    for (guint i = 0; i < profile->marker_values->len; i++) {
        const struct marker_value *value =
            &g_array_index(profile->marker_values, struct marker_value, i);

        json_object_set_new(json_object_get(markers[value->marker], "values"), value->name,
                            reply_marker_value(value));
    }
    for (guint i = 0; i < profile->flow_ends->len; i++) {
        const struct flow_end *end = &g_array_index(profile->flow_ends, struct flow_end, i);

        json_array_append_new(
            json_object_get(markers[end->marker], end->out ? "flows_out" : "flows_in"),
            reply_flow_id(end->flow));
    }
}

static json_t *reply_threads(const struct profile *profile)
{
    json_t *threads = json_array();

    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = &g_array_index(profile->threads, struct thread, i);

        json_array_append_new(threads,
                              json_pack("{sI so s[] s[]}", "id", (json_int_t)thread->id, "labels",
                                        reply_labels(&thread->labels), "lanes", "markers"));
    }
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        add_lane(json_object_get(json_array_get(threads, lane->thread), "lanes"), profile, lane);
    }
    add_markers(threads, profile);
    return threads;
}

static void add_tree(json_t *reply, const struct call_tree *tree)
{
    json_t *parents = json_array();
    json_t *names = json_array();
    struct name_table table;

    name_table_init(&table, tree);
    for (uint32_t node = 0; node < tree->node_count; node++) {
        json_array_append_new(
            parents, json_integer(node == ROOT_NODE ? -1 : (json_int_t)tree->nodes[node].parent));
        json_array_append_new(names, name_table_index(&table, node));
    }
    json_object_set_new(reply, "names", name_table_finish(&table));
    json_object_set_new(reply, "nodes", json_pack("{so so}", "parent", parents, "name", names));
}

static bool describe_profile(struct profile **visited, void *context, GError **error)
{
    const struct profile *profile = *visited;
    struct api_reply *reply = context;

    if (reply->json)
        return refuse(error, ERROR_BAD_INPUT,
                      "several products have a profile with that id; add q=product=NAME");

    json_t *losses = json_object();

    for (guint i = 0; i < profile->losses->len; i++)
        add_to_member(losses, g_array_index(profile->losses, struct loss, i).reason,
                      (int64_t)g_array_index(profile->losses, struct loss, i).count);
    reply->json = reply_entry(profile);
    json_object_set_new(reply->json, "losses", losses);
    json_object_set_new(reply->json, "threads", reply_threads(profile));
    add_tree(reply->json, profile->tree);
    return true;
}

bool answer_profile(const struct question *question, const struct api_request *request,
                    struct api_reply *reply, GError **error)
{
    const char *text = request_text(request, "id") ?: "";
    struct profile_id id = profile_id_from_text(text);
    struct selection selection = question->selection;
    struct visit visit = {.parts = PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS,
                          .on_profile = describe_profile,
                          .context = reply};

    selection.profile = &id;
    if (!snapshot_visit(question->snapshot, &selection, &visit, error)) {
        api_reply_clear(reply);
        return false;
    }
    return reply->json || refuse(error, ERROR_NOT_FOUND, "there is no profile %.100s", text);
}
