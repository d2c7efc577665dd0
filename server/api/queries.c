#include "server/api/queries.h"

#include "server/profile/time_text.h"
#include "server/query/label_values.h"
#include "server/query/quality.h"
#include "server/query/timeseries.h"

#include <string.h>

#define DEFAULT_LABEL_VALUES 1000

static json_t *reply_metrics(const struct overview *overview)
{
    json_t *metrics = json_object();

    for (guint i = 0; i < overview->metrics->len; i++) {
        const struct metric_overview *metric = overview->metrics->pdata[i];

        json_object_set_new(metrics, metric->name,
                            json_pack("{ss sI sb sI so}", "unit", metric->unit, "total",
                                      (json_int_t)metric->total, "gauge", metric->gauge, "profiles",
                                      (json_int_t)metric->profiles, "triggers",
                                      reply_counts(metric->triggers)));
    }
    return metrics;
}

static json_t *reply_quality(const struct sum *sum)
{
    struct quality quality = query_quality(sum);
    double sampled = (double)MAX(quality.complete + quality.incomplete + quality.cut, 1);
    json_t *losses = reply_counts(sum->overview->losses);

    return json_pack("{sf sf sI sI sI sI sI so}", "complete", (double)quality.complete / sampled,
                     "named", (double)quality.named / sampled, "dropped",
                     json_integer_value(json_object_get(losses, LOSS_DROPPED_SAMPLES)),
                     "incomplete", (json_int_t)quality.incomplete, "cut", (json_int_t)quality.cut,
                     "unsampled", (json_int_t)quality.unsampled, "dropped_value",
                     (json_int_t)quality.dropped, "losses", losses);
}

static bool answer_summary(const struct question *question, const struct api_request *request,
                           struct api_reply *reply, GError **error)
{
    g_autoptr(Sum) sum = question_sum(question, error);

    (void)request;
    if (!sum)
        return false;
    reply->json = reply_sum_head(sum);
    json_object_set_new(reply->json, "profiles", json_integer(sum->overview->profiles));
    json_object_set_new(reply->json, "metrics", reply_metrics(sum->overview));
    json_object_set_new(reply->json, "quality", reply_quality(sum));
    return true;
}

static bool answer_totals(const struct question *question, const struct api_request *request,
                          struct api_reply *reply, GError **error)
{
    g_autoptr(Overview) overview = query_overview(question->snapshot, &question->selection, error);

    (void)request;
    if (!overview)
        return false;
    reply->json = reply_head(overview);
    json_object_set_new(reply->json, "profiles", json_integer(overview->profiles));
    json_object_set_new(reply->json, "metrics", reply_metrics(overview));
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct named_count *)left)->name,
                  ((const struct named_count *)right)->name);
}

static bool answer_labels(const struct question *question, const struct api_request *request,
                          struct api_reply *reply, GError **error)
{
    size_t limit = 0;
    g_autoptr(GArray) names =
        request_limit(request, &limit, error)
            ? query_label_names(question->snapshot, &question->selection, error)
            : NULL;

    if (!names)
        return false;

    json_t *list = json_array();

    g_array_sort(names, compare_names);
    for (guint i = 0; i < MIN(names->len, limit); i++)
        json_array_append_new(list, json_string(g_array_index(names, struct named_count, i).name));
    reply->json = json_pack("{so}", "labels", list);
    return true;
}

static bool answer_label_values(const struct question *question, const struct api_request *request,
                                struct api_reply *reply, GError **error)
{
    size_t limit = DEFAULT_LABEL_VALUES;

    if (!request_limit(request, &limit, error))
        return false;

    g_autoptr(GArray) counts = query_label_values(question->snapshot, &question->selection,
                                                  request_text(request, "name") ?: "",
                                                  request_text(request, "prefix") ?: "", error);

    if (!counts)
        return false;

    json_t *values = json_array();
    json_t *profiles = json_array();

    for (guint i = 0; i < MIN(counts->len, limit); i++) {
        json_array_append_new(values,
                              json_string(g_array_index(counts, struct named_count, i).name));
        json_array_append_new(profiles,
                              json_integer(g_array_index(counts, struct named_count, i).count));
    }
    reply->json = json_pack("{so so sI}", "values", values, "profiles", profiles, "count",
                            (json_int_t)counts->len);
    return true;
}

static bool read_step(const struct question *question, const struct api_request *request,
                      int64_t *step_ns, GError **error)
{
    const char *text = request_text(request, "step");

    if (!text)
        return query_fitting_step(question->snapshot, &question->selection, step_ns, error);

    g_autofree char *with_unit =
        g_strconcat(text, g_ascii_isdigit(text[strlen(text) - 1]) ? "s" : "", NULL);

    return duration_parse(with_unit, step_ns, error) &&
           (*step_ns > 0 || refuse(error, ERROR_BAD_INPUT, "step must be more than 0"));
}

static bool answer_timeseries(const struct question *question, const struct api_request *request,
                              struct api_reply *reply, GError **error)
{
    const char *function = request_text(request, "function");
    g_autoptr(Overview) overview = query_overview(question->snapshot, &question->selection, error);
    int64_t step_ns = 0;
    size_t limit = 0;

    if (!overview || !request_limit(request, &limit, error) ||
        !read_step(question, request, &step_ns, error))
        return false;

    g_autoptr(GArray) points = query_timeseries(question->snapshot, &question->selection,
                                                overview->metric, step_ns, function, error);

    if (!points)
        return false;

    json_t *list = json_array();

    for (guint i = points->len - MIN(points->len, limit); i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);

        json_array_append_new(list, json_pack("{so sI sI so*}", "time", reply_time(point->time_ns),
                                              "profiles", (json_int_t)point->profiles, "value",
                                              (json_int_t)point->value, "self",
                                              function ? json_integer(point->self) : NULL));
    }
    reply->json = reply_head(overview);
    json_object_set_new(reply->json, "step", json_integer(step_ns));
    json_object_set_new(reply->json, "points", list);
    return true;
}

static bool ask(answer *answer_with, struct store *store, const struct api_request *request,
                struct api_reply *reply, GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);

    return question && answer_with(question, request, reply, error);
}

#define DEFINE_RUN(name)                                                                           \
    static bool run_##name(struct store *store, const struct api_request *request,                 \
                           struct api_reply *reply, GError **error)                                \
    {                                                                                              \
        return ask(answer_##name, store, request, reply, error);                                   \
    }

DEFINE_RUN(summary)
DEFINE_RUN(totals)
DEFINE_RUN(callstacks)
DEFINE_RUN(functions)
DEFINE_RUN(lines)
DEFINE_RUN(flamegraph)
DEFINE_RUN(timeseries)
DEFINE_RUN(labels)
DEFINE_RUN(label_values)
DEFINE_RUN(profiles)
DEFINE_RUN(profile)

static const struct parameter sort_parameters[] = {
    {"sort", "KEY", "Order by self (the default) or total"},
    {0},
};

static const struct parameter line_parameters[] = {
    {"function", "FUNCTION", "The function whose lines to list"},
    {0},
};

static const struct parameter zoom_parameters[] = {
    {"path", "JSON",
     "Start at this stack: an array of names, or of their CRC-32s, outermost first"},
    {0},
};

static const struct parameter series_parameters[] = {
    {"step", "DURATION",
     "The time that a point covers, such as 1h; by default, what suits the profiles"},
    {"function", "FUNCTION", "Follow this function's time"},
    {0},
};

static const struct parameter value_parameters[] = {
    {"prefix", "TEXT", "Only the values that start with this"},
    {0},
};

#define QUERY(its_path, name, its_summary, ...)                                                    \
    {                                                                                              \
        .method = "GET", .path = (its_path), .role = ROLE_READ, .summary = (its_summary),          \
        .parameters = {selection_parameters, limit_parameters, __VA_ARGS__}, .run = run_##name,    \
    }

const struct operation query_operations[] = {
    QUERY("summary", summary, "The selected profiles' totals, and the quality of their stacks"),
    QUERY("totals", totals, "The totals alone, which is quicker: no stack is read"),
    QUERY("callstacks", callstacks, "Each distinct stack with its value, largest first",
          reshaping_parameters),
    QUERY("functions", functions, "Each function's own and total value", reshaping_parameters,
          sort_parameters),
    QUERY("lines", lines, "One function's value by source line", line_parameters),
    QUERY("flamegraph", flamegraph, "The call tree's largest nodes, with exact totals",
          reshaping_parameters, zoom_parameters),
    QUERY("timeseries", timeseries, "A metric or a function over time", series_parameters),
    QUERY("labels", labels, "The names of the labels in use"),
    QUERY("labels/{name}", label_values, "A label's values, most used first", value_parameters),
    QUERY("profiles", profiles, "The latest profiles"),
    QUERY("profiles/{id}", profile, "One profile's timeline: its threads, samples and markers"),
    {0},
};
