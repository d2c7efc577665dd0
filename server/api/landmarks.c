#include "server/api/analysis.h"

#include "server/analysis/landmarks.h"
#include "server/profile/time_text.h"

#include <math.h>

#define DEFAULT_LIMIT 100
#define DEFAULT_MINIMUM "2%"

struct minimum {
    double amount;
    double share;
};

static bool read_minimum(const char *text, const struct metric_overview *metric,
                         struct minimum *minimum, GError **error)
{
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    bool is_amount = end != text && isfinite(number) && number >= 0;
    int64_t ns = 0;

    while (g_ascii_isspace(*end))
        end++;
    if (is_amount && !*end) {
        minimum->amount = number;
    } else if (is_amount && g_str_equal(end, "%")) {
        minimum->share = number / 100;
    } else if (!duration_parse(text, &ns, NULL)) {
        return refuse(error, ERROR_BAD_INPUT,
                      "min takes a number, a time such as 50ms or a share such as 2%%, not "
                      "\"%.100s\"",
                      text);
    } else if (metric->profiles > 0 && !g_str_equal(metric->unit, UNIT_TIME)) {
        return refuse(error, ERROR_BAD_INPUT, "min is a time, but the metric %s is not",
                      metric->name);
    } else {
        minimum->amount = (double)ns;
    }
    return true;
}

static void take(const struct profile *profile, void *landmarks)
{
    landmarks_add(landmarks, profile);
}

static json_t *reply_landmark(const struct landmark *landmark)
{
    json_t *branches = json_array();

    for (size_t i = 0; i < MAX_BRANCHES && landmark->branches[i].name; i++) {
        json_array_append_new(branches,
                              json_pack("{ss so}", "name", landmark->branches[i].name, "value",
                                        reply_number(landmark->branches[i].value)));
    }
    return json_pack("{ss sI so so}", "name", landmark->name, "profiles",
                     (json_int_t)landmark->profiles, "value", reply_number(landmark->value),
                     "branches", branches);
}

static json_t *reply_landmarks(const struct overview *overview, const char *minimum,
                               struct landmarks *landmarks, size_t limit)
{
    g_autoptr(GArray) ranked = landmarks_ranked(landmarks);
    json_t *answer = answer_start(reply_head(overview), overview->metric->profiles > 0);
    json_t *rows = json_array();

    if (overview->metric->profiles == 0)
        answer_note(answer, "Not enough data: no profile is selected.");
    for (size_t i = 0; i < MIN(ranked->len, limit); i++)
        json_array_append_new(rows, reply_landmark(&g_array_index(ranked, struct landmark, i)));
    json_object_update_new(answer, json_pack("{ss sI si so}", "min", minimum, "total",
                                             (json_int_t)overview->metric->total, "count",
                                             (int)ranked->len, "landmarks", rows));
    return answer;
}

bool answer_landmarks(struct store *store, const struct api_request *request,
                      struct api_reply *reply, GError **error)
{
    const char *text = request_text(request, "min") ?: DEFAULT_MINIMUM;
    g_autoptr(Question) question = question_new(store, request, error);
    g_autoptr(Overview) overview =
        question ? settle_metric(question->snapshot, &question->selection, error) : NULL;
    struct minimum minimum = {0};
    size_t limit = DEFAULT_LIMIT;

    if (!overview || !request_limit(request, &limit, error) ||
        !read_minimum(text, overview->metric, &minimum, error))
        return false;

    g_autoptr(Landmarks) landmarks = landmarks_new(snapshot_tree(question->snapshot, GROUP_BY_NAME),
                                                   minimum.amount, minimum.share);
    struct reading reading = {PARTS_SAMPLES, NULL, take, landmarks};

    if (!read_profiles_of(question->snapshot, &question->selection, &reading, error))
        return false;
    reply->json = reply_landmarks(overview, text, landmarks, limit);
    return true;
}
