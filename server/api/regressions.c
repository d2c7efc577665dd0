#include "server/api/analysis.h"

#include "server/analysis/regressions.h"

#define DEFAULT_LIMIT 50
/* Fewer give no median worth the name. */
#define FEWEST_STARTUPS 5

/* One metric's look at the products that no earlier metric covered. */
struct survey {
    const struct question *question;
    GHashTable *covered; /* products */
    size_t per_release;
    size_t limit;
    json_t *answer;

    struct history *history;
    int64_t profiles;
    size_t used;
    size_t left_out;
    size_t comparisons;
    size_t count;
};

static bool count_head(const struct profile *head, void *context)
{
    struct survey *survey = context;

    if (!g_hash_table_contains(survey->covered, labels_get(&head->labels, "product"))) {
        history_count(survey->history, head);
        survey->profiles++;
    }
    return false;
}

static bool wants(const struct profile *head, void *history)
{
    return history_place(history, head) != NULL;
}

static void take(const struct profile *profile, void *history)
{
    observations_add(history_place(history, profile), profile);
}

static json_t *reply_selector(const struct survey *survey, const struct release *release)
{
    struct label labels[] = {{"product", release->product},
                             {"version", release->version},
                             {"trigger", release->trigger}};
    g_autofree char *text = selector_text(survey->question->selector, labels,
                                          G_N_ELEMENTS(labels) - release->whole_runs);

    return json_string(text);
}

static json_t *reply_moment(int64_t unix_ns)
{
    return unix_ns ? reply_time(unix_ns) : NULL;
}

/* The parameters that open the same comparison in `diff`. */
static json_t *reply_link(const struct survey *survey, const struct regression *regression,
                          const char *metric)
{
    const struct selection *selection = &survey->question->selection;
    int64_t from_ns = regression->from_ns ?: selection->from_ns;

    return json_pack(
        "{so so ss ss* so* so* so* so*}", "base", reply_selector(survey, regression->base), "q",
        reply_selector(survey, regression->release), "metric", metric, "marker", selection->marker,
        "base_from", reply_moment(regression->step_ns ? from_ns : 0), "base_until",
        reply_moment(regression->step_ns), "from", reply_moment(regression->step_ns ?: from_ns),
        "until", reply_moment(regression->until_ns ?: selection->until_ns));
}

static json_t *reply_regression(const struct survey *survey, const struct regression *regression,
                                const struct metric_overview *metric)
{
    json_t *row = reply_change(&regression->change);

    json_object_update_new(
        row, json_pack("{ss ss ss ss ss ss ss so*}", "product", regression->release->product,
                       "trigger", regression->trigger, "metric", metric->name, "unit", metric->unit,
                       "type", regression->step_ns ? "step" : "version", "version",
                       regression->release->version, "base_version", regression->base->version,
                       "time", reply_moment(regression->step_ns)));
    json_object_update_new(row,
                           json_pack("{so so sI so so}", "cost", reply_number(regression->cost),
                                     "share", reply_number(regression->share), "profiles",
                                     (json_int_t)regression->profiles, "per",
                                     reply_occurrence_kind(regression->per), "diff",
                                     reply_link(survey, regression, metric->name)));
    return row;
}

static void add_findings(struct survey *survey, const struct metric_overview *metric)
{
    struct regressions regressions =
        regressions_find(snapshot_tree(survey->question->snapshot, GROUP_BY_NAME), survey->history);
    g_autoptr(GArray) found = regressions.found;
    json_t *rows = json_object_get(survey->answer, "regressions");

    for (guint i = 0; i < found->len && json_array_size(rows) < survey->limit; i++) {
        json_array_append_new(
            rows, reply_regression(survey, &g_array_index(found, struct regression, i), metric));
    }
    answer_note_unnamed(survey->answer, regressions.unnamed);
    g_free(regressions.unnamed);
    survey->count += found->len;
    survey->comparisons += regressions.comparisons;
}

static void add_history(struct survey *survey)
{
    const struct history *history = survey->history;

    for (guint i = 0; i < history->startups->len; i++) {
        const struct startup_times *row =
            &g_array_index(history->startups, struct startup_times, i);

        json_array_append_new(json_object_get(survey->answer, "startup"),
                              json_pack("{ss ss sI so so sb}", "product", row->product, "version",
                                        row->version, "profiles", (json_int_t)row->profiles, "p50",
                                        reply_number(row->p50), "p95", reply_number(row->p95),
                                        "enough_data", row->profiles >= FEWEST_STARTUPS));
    }
    for (guint i = 0; i < history->releases->len; i++) {
        const struct release *release = history->releases->pdata[i];

        g_hash_table_add(survey->covered, g_strdup(release->product));
        if (release->kept)
            survey->used += cohort_profiles(observations_cohort(release->kept));
    }
    survey->left_out += history->left_out;
}

static bool survey_metric(struct survey *survey, const struct metric_overview *metric,
                          GError **error)
{
    struct snapshot *snapshot = survey->question->snapshot;
    struct selection selection = survey->question->selection;
    g_autoptr(History) history = survey->history = history_new();
    struct reading heads = {0, count_head, NULL, survey};
    struct reading samples = {PARTS_SAMPLES, wants, take, history};

    selection.metric = metric->name;
    if (!read_profiles_of(snapshot, &selection, &heads, error))
        return false;
    if (history->releases->len == 0)
        return true;
    history_plan(history, survey->per_release);
    if (!read_profiles_of(snapshot, &selection, &samples, error))
        return false;
    add_findings(survey, metric);
    add_history(survey);
    return true;
}

/* With no metric asked for, products that lack the default one are judged by their samples. */
static bool survey_products(struct survey *survey, const struct overview *overview, GError **error)
{
    if (!survey_metric(survey, overview->metric, error))
        return false;
    for (guint i = 0; !survey->question->selection.metric && i < overview->metrics->len; i++) {
        const struct metric_overview *metric = overview->metrics->pdata[i];

        if (g_str_equal(metric->name, "samples") && metric->profiles > overview->metric->profiles)
            return survey_metric(survey, metric, error);
    }
    return true;
}

static void finish_answer(const struct survey *survey, const struct overview *overview)
{
    json_t *answer = survey->answer;

    json_object_set_new(answer, "enough_data", json_boolean(survey->comparisons > 0));
    json_object_update_new(answer, json_pack("{sI sI sI}", "profiles", (json_int_t)survey->profiles,
                                             "count", (json_int_t)survey->count, "comparisons",
                                             (json_int_t)survey->comparisons));
    if (survey->comparisons == 0) {
        answer_note(answer,
                    "Not enough data: a comparison needs two versions, each with %d installs or "
                    "as many runs of one install.",
                    FEWEST_UNITS);
    }
    if (survey->profiles < overview->profiles && !survey->question->selection.metric) {
        answer_note(answer, "Profiles that lack %s were left out: ask for their metric.",
                    overview->metric->name);
    }
    answer_note_subset(answer, survey->used, survey->profiles);
    if (survey->left_out > 0) {
        answer_note(answer,
                    "Only the %d most recently seen combinations of product, trigger and version "
                    "were compared, which leaves out %zu profiles. Select fewer to see those.",
                    MAX_COMPARED_RELEASES, survey->left_out);
    }
}

bool answer_regressions(struct store *store, const struct api_request *request,
                        struct api_reply *reply, GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    g_autoptr(Overview) overview =
        question ? query_overview(question->snapshot, &question->selection, error) : NULL;
    g_autoptr(GHashTable) covered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct survey survey = {.question = question, .covered = covered, .limit = DEFAULT_LIMIT};

    if (!overview || !request_limit(request, &survey.limit, error) ||
        !request_count(request, "sample", &survey.per_release, error))
        return false;
    if (request_text(request, "sample") && survey.per_release == 0)
        survey.per_release = SIZE_MAX;

    json_auto_t *answer = survey.answer = answer_start(reply_head(overview), false);

    json_object_update_new(answer, json_pack("{s[] s[]}", "regressions", "startup"));
    if (!survey_products(&survey, overview, error))
        return false;
    finish_answer(&survey, overview);
    reply->json = json_incref(answer);
    return true;
}
