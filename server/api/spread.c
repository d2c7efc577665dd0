#include "server/api/analysis.h"

#include "server/analysis/spread.h"
#include "server/analysis/statistics.h"

#define DEFAULT_LIMIT 100
#define MAX_SHARED_LABELS 10

struct watching {
    struct probe probe;
    struct observations *observations;
};

static bool wants(const struct profile *head, void *context)
{
    return observations_want(((struct watching *)context)->observations, head);
}

static void take(const struct profile *profile, void *context)
{
    struct watching *watching = context;

    probe_add(&watching->probe, watching->observations, profile);
}

static void add_percentiles(json_t *answer, const struct spread *spread)
{
    static const struct {
        const char *name;
        double share;
    } points[] = {{"min", 0},    {"p5", 0.05},  {"p25", 0.25}, {"p50", 0.5},
                  {"p75", 0.75}, {"p95", 0.95}, {"p99", 0.99}, {"max", 1}};

    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        json_object_set_new(
            answer, points[i].name,
            reply_number(percentile(spread->sorted, spread->count, points[i].share)));
    }
    json_object_set_new(answer, "mean", reply_number(spread->mean));
}

static json_t *reply_histogram(const struct spread *spread)
{
    json_t *bins = json_array();

    for (guint i = 0; i < spread->histogram->len; i++) {
        const struct bin *bin = &g_array_index(spread->histogram, struct bin, i);

        json_array_append_new(bins, json_pack("{so so sI sI}", "from", reply_number(bin->from),
                                              "until", reply_number(bin->until), "profiles",
                                              (json_int_t)bin->profiles, "outliers",
                                              (json_int_t)bin->outliers));
    }
    return bins;
}

static json_t *reply_outliers(const struct spread *spread, size_t limit)
{
    json_t *rows = json_array();

    for (size_t i = 0; i < MIN(spread->outliers->len, limit); i++) {
        const struct occurrence *outlier = spread->outliers->pdata[i];

        json_array_append_new(rows, json_pack("{so so so so}", "id", reply_profile_id(&outlier->id),
                                              "value", reply_number(outlier->watched), "time",
                                              reply_time(outlier->time_ns), "labels",
                                              reply_occurrence_labels(outlier)));
    }
    return rows;
}

static json_t *reply_shared_labels(const struct spread *spread)
{
    json_t *rows = json_array();

    for (guint i = 0; i < MIN(spread->shared_labels->len, MAX_SHARED_LABELS); i++) {
        const struct shared_label *shared =
            &g_array_index(spread->shared_labels, struct shared_label, i);

        json_array_append_new(rows, json_pack("{ss ss sf sf}", "label", shared->label.name, "value",
                                              shared->label.value, "outliers", shared->of_outliers,
                                              "rest", shared->of_rest));
    }
    return rows;
}

static json_t *reply_spread(const struct overview *overview, const char *function,
                            struct cohort cohort, size_t limit)
{
    g_autoptr(Spread) spread = spread_new(cohort);
    json_t *answer = answer_start(reply_head(overview), spread->enough_data);
    size_t used = cohort_profiles(cohort);

    if (!spread->enough_data)
        answer_note(answer, "Not enough data: outliers need %d profiles or runs.", FEWEST_PEERS);
    if (function && spread->count > 0 && spread->present == 0)
        answer_note(answer, "No selected profile has a function of exactly this name.");
    if (used > cohort.count)
        answer_note(answer, "The profiles of a whole run count as one: %zu in all.", cohort.count);
    answer_note_subset(answer, used, overview->metric->profiles);
    json_object_update_new(answer, json_pack("{ss? sI}", "function", function, "present",
                                             (json_int_t)spread->present));
    add_percentiles(answer, spread);
    json_object_update_new(answer, json_pack("{so si so so}", "histogram", reply_histogram(spread),
                                             "outlier_count", (int)spread->outliers->len,
                                             "outliers", reply_outliers(spread, limit),
                                             "shared_labels", reply_shared_labels(spread)));
    return answer;
}

bool answer_spread(struct store *store, const struct api_request *request, struct api_reply *reply,
                   GError **error)
{
    g_autoptr(Question) question = question_new(store, request, error);
    g_autoptr(Overview) overview =
        question ? settle_metric(question->snapshot, &question->selection, error) : NULL;
    const char *name = request_text(request, "function");
    /* Stored names were repaired in the same way. */
    g_autofree char *function = name ? g_utf8_make_valid(name, -1) : NULL;
    size_t limit = DEFAULT_LIMIT;
    bool self = false;

    if (!overview || !request_limit(request, &limit, error) ||
        !request_switch(request, "self", &self, error))
        return false;

    g_autoptr(Observations) observations = observations_new(OBSERVATIONS_BUDGET, 1);
    g_autoptr(GByteArray) meant = g_byte_array_new();
    g_autoptr(GByteArray) holds = g_byte_array_new();
    struct watching watching = {{function, self ? MEASURE_SELF : MEASURE_TOTAL, meant, holds},
                                observations};
    struct reading reading = {function ? PARTS_SAMPLES : 0, wants, take, &watching};

    if (!read_profiles_of(question->snapshot, &question->selection, &reading, error))
        return false;
    reply->json = reply_spread(overview, function, observations_cohort(observations), limit);
    return true;
}
