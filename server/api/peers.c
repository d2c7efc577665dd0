#include "server/api/analysis.h"

#include "server/analysis/peers.h"
#include "server/analysis/statistics.h"

#include <string.h>

#define DEFAULT_LIMIT 20
/* More would hardly move a median. */
#define ENOUGH_PEERS 1000

/* Sorts profiles into the subject, with the rest of its run if that is whole, and its peers. */
struct gathering {
    struct profile_id id;
    struct labels labels;
    bool found;
    bool whole_run;
    int64_t skipped;
    struct observations *subject;
    struct observations *peers;
};

static bool is_subject(const struct gathering *gathering, const struct profile *head)
{
    const char *run = labels_get(&gathering->labels, "run");

    return memcmp(&head->id, &gathering->id, sizeof head->id) == 0 ||
           (gathering->whole_run && head->whole_run && *run &&
            g_str_equal(run, labels_get(&head->labels, "run")));
}

static void take_head(const struct profile *profile, void *context)
{
    struct gathering *gathering = context;

    gathering->found = true;
    gathering->whole_run = profile->whole_run;
    labels_merge(&gathering->labels, &profile->labels);
}

static bool wants_subject(const struct profile *head, void *context)
{
    return is_subject(context, head);
}

static void take_subject(const struct profile *profile, void *context)
{
    observations_add(((struct gathering *)context)->subject, profile);
}

static bool wants_peer(const struct profile *head, void *context)
{
    struct gathering *gathering = context;

    if (!is_subject(gathering, head))
        return observations_want(gathering->peers, head);
    gathering->skipped++;
    return false;
}

static void take_peer(const struct profile *profile, void *context)
{
    observations_add(((struct gathering *)context)->peers, profile);
}

static char *default_peers(const struct gathering *gathering)
{
    struct label labels[] = {
        {"product", NULL}, {"version", NULL}, {"process", NULL}, {"trigger", NULL}};

    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        labels[i].value = (char *)labels_get(&gathering->labels, labels[i].name);
    /* A whole run has profiles of several triggers. */
    return selector_text(NULL, labels, G_N_ELEMENTS(labels) - gathering->whole_run);
}

static json_t *reply_difference(const struct difference *difference)
{
    return json_pack("{ss* so so so so sb so}", "name", difference->name, "measure",
                     reply_measure(difference->measure), "value", reply_number(difference->value),
                     "typical", reply_number(difference->typical), "delta",
                     reply_number(difference->value - difference->typical), "significant",
                     difference->kind != CHANGE_NONE, "kind", reply_change_kind(difference->kind));
}

static json_t *reply_peers(const struct call_tree *tree, const struct overview *overview,
                           const struct gathering *gathering, size_t limit)
{
    struct cohort peers = observations_cohort(gathering->peers);
    struct difference whole;
    g_autoptr(GArray) differences =
        peers_compare(tree, observations_cohort(gathering->subject).items[0], peers, &whole);
    int64_t selected = overview->metric->profiles - gathering->skipped;
    json_t *answer = answer_start(reply_head(overview), peers.count >= FEWEST_PEERS);
    json_t *rows = json_array();

    if (peers.count < FEWEST_PEERS)
        answer_note(answer, "Not enough data: a profile is judged by %d peers or more.",
                    FEWEST_PEERS);
    answer_note_subset(answer, cohort_profiles(peers), selected);
    for (size_t i = 0; i < MIN(differences->len, limit); i++)
        json_array_append_new(rows,
                              reply_difference(&g_array_index(differences, struct difference, i)));
    json_object_update_new(answer, json_pack("{sI so so so so}", "profiles", (json_int_t)selected,
                                             "id", reply_profile_id(&gathering->id), "labels",
                                             reply_labels(&gathering->labels), "total",
                                             reply_difference(&whole), "differences", rows));
    return answer;
}

/* Reads it through the peers' matchers of threads and samples, so that like meets like. */
static bool read_subject(const struct question *question, struct gathering *gathering,
                         struct selection own, GError **error)
{
    g_autoptr(Selector) selector = selector_parse(NULL, error);
    const char *run = labels_get(&gathering->labels, "run");
    struct reading reading = {PARTS_SAMPLES, wants_subject, take_subject, gathering};
    struct selector narrow = {0};

    if (gathering->whole_run && *run) {
        if (!selector_require(selector, "run", run, error))
            return false;
        narrow.matchers[narrow.count++] = selector->matchers[0];
        own.profile = NULL;
    }
    for (size_t i = 0; i < question->selector->count && narrow.count < MAX_MATCHERS; i++) {
        const struct matcher *matcher = &question->selector->matchers[i];

        if (!*labels_get(&gathering->labels, matcher->name))
            narrow.matchers[narrow.count++] = *matcher;
    }
    own.selector = &narrow;
    if (!read_profiles_of(question->snapshot, &own, &reading, error))
        return false;
    /* Those matchers may instead be of labels that the subject simply lacks. */
    narrow.count = selector->count;
    return gathering->subject->occurrences->len > 0 ||
           read_profiles_of(question->snapshot, &own, &reading, error);
}

static json_t *compare_with_peers(const struct question *question, struct gathering *gathering,
                                  const struct selection *own, size_t limit, GError **error)
{
    g_autofree char *text = question->selector->count ? selector_text(question->selector, NULL, 0)
                                                      : default_peers(gathering);
    g_autoptr(Selector) selector = selector_parse(text, error);
    struct selection selection = question->selection;

    selection.selector = selector;
    selection.metric = own->metric;

    g_autoptr(Overview) overview =
        selector ? query_overview(question->snapshot, &selection, error) : NULL;

    if (!overview)
        return NULL;

    double fraction = ENOUGH_PEERS / (double)MAX(overview->metric->profiles, 1);
    g_autoptr(Observations) subject = observations_new(SIZE_MAX, 1);
    g_autoptr(Observations) peers = observations_new(OBSERVATIONS_BUDGET, fraction);
    struct reading reading = {PARTS_SAMPLES, wants_peer, take_peer, gathering};

    gathering->subject = subject;
    gathering->peers = peers;
    if (!read_subject(question, gathering, *own, error) ||
        !read_profiles_of(question->snapshot, &selection, &reading, error))
        return NULL;

    json_t *answer =
        reply_peers(snapshot_tree(question->snapshot, GROUP_BY_NAME), overview, gathering, limit);

    json_object_set_new(answer, "selector", json_string(text));
    return answer;
}

bool answer_peers(struct store *store, const struct api_request *request, struct api_reply *reply,
                  GError **error)
{
    const char *id = request_text(request, "id") ?: "";
    g_autoptr(Question) question = question_new(store, request, error);
    struct gathering gathering = {.id = profile_id_from_text(id)};
    struct reading reading = {0, NULL, take_head, &gathering};
    size_t limit = DEFAULT_LIMIT;

    if (!question || !request_limit(request, &limit, error))
        return false;

    struct selection own = {.profile = &gathering.id,
                            .metric = question->selection.metric,
                            .marker = question->selection.marker};
    g_autoptr(Overview) overview = settle_metric(question->snapshot, &own, error);

    if (overview && read_profiles_of(question->snapshot, &own, &reading, error)) {
        if (gathering.found)
            reply->json = compare_with_peers(question, &gathering, &own, limit, error);
        else
            set_error(error, ERROR_NOT_FOUND, "there is no profile \"%.100s\"", id);
    }
    labels_clear(&gathering.labels);
    return reply->json != NULL;
}
