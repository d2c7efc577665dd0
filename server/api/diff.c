#include "server/api/diff_reply.h"

#include <math.h>

#define DEFAULT_LIMIT 50
#define MAX_PATHS 1000
#define MAX_FLAME_NODES 100000

struct party {
    struct selection selection;
    struct overview *overview;
    struct observations *observations;
};

struct comparison {
    struct question *question;
    struct selector *base_selector;
    struct party parties[SIDES];
    size_t limit;
    size_t nodes;
    double fail_over; /* NaN for no gate */
};

static void comparison_clear(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++) {
        g_clear_pointer(&comparison->parties[side].overview, overview_free);
        g_clear_pointer(&comparison->parties[side].observations, observations_free);
    }
    g_clear_pointer(&comparison->base_selector, selector_free);
    g_clear_pointer(&comparison->question, question_free);
}

typedef struct comparison Comparison;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* Either end gives the base a range of its own, so that `base_until=T&from=T` is before and after.
 */
static bool read_base(const struct api_request *request, struct comparison *comparison,
                      GError **error)
{
    struct selection *base = &comparison->parties[BASE].selection;

    *base = comparison->question->selection;
    base->profile = NULL;
    base->selector = comparison->base_selector =
        selector_parse(request_text(request, "base"), error);
    if (!base->selector) {
        g_prefix_error(error, "base: ");
        return false;
    }
    if (!request_text(request, "base_from") && !request_text(request, "base_until")) {
        return g_hash_table_contains(request->parameters, "base") ||
               refuse(error, ERROR_BAD_INPUT, "diff needs base: the selector to compare against");
    }
    return request_range(request, "base_from", "base_until", base, error);
}

static bool read_fail_over(const struct api_request *request, double *percent, GError **error)
{
    const char *text = request_text(request, "fail_over");
    char *end = NULL;

    *percent = text ? g_ascii_strtod(text, &end) : NAN;
    if (text && (end == text || end[*end == '%'] || !isfinite(*percent) || *percent < 0))
        return refuse(error, ERROR_BAD_INPUT, "fail_over takes a percentage, not \"%.100s\"", text);
    return request_check_filled(request, "fail_over", error);
}

static bool read_comparison(struct store *store, const struct api_request *request,
                            struct comparison *comparison, GError **error)
{
    comparison->limit = DEFAULT_LIMIT;
    comparison->question = question_new(store, request, error);
    if (!comparison->question)
        return false;
    comparison->parties[CANDIDATE].selection = comparison->question->selection;
    if (!read_base(request, comparison, error) ||
        !request_limit(request, &comparison->limit, error) ||
        !request_count(request, "nodes", &comparison->nodes, error) ||
        !read_fail_over(request, &comparison->fail_over, error))
        return false;
    return comparison->nodes <= MAX_FLAME_NODES ||
           refuse(error, ERROR_BAD_INPUT, "nodes is at most %d", MAX_FLAME_NODES);
}

/* The candidate's default metric is the base's too. */
static bool settle_metrics(struct comparison *comparison, GError **error)
{
    struct snapshot *snapshot = comparison->question->snapshot;
    struct party *base = &comparison->parties[BASE];
    struct party *candidate = &comparison->parties[CANDIDATE];

    candidate->overview = settle_metric(snapshot, &candidate->selection, error);
    if (!candidate->overview)
        return false;
    if (candidate->overview->metric->profiles > 0)
        base->selection.metric = candidate->selection.metric;
    base->overview = settle_metric(snapshot, &base->selection, error);
    if (!base->overview) {
        g_prefix_error(error, "base: ");
        return false;
    }

    const struct metric_overview *ours = base->overview->metric;
    const struct metric_overview *theirs = candidate->overview->metric;

    return !ours->profiles || !theirs->profiles || g_str_equal(ours->unit, theirs->unit) ||
           refuse(error, ERROR_BAD_INPUT, "the base has %s in %s, and the candidate in %s",
                  ours->name, ours->unit, theirs->unit);
}

static bool wants(const struct profile *head, void *observations)
{
    return observations_want(observations, head);
}

static void take(const struct profile *profile, void *observations)
{
    observations_add(observations, profile);
}

static bool observe(struct comparison *comparison, GError **error)
{
    for (int side = 0; side < SIDES; side++) {
        struct party *party = &comparison->parties[side];

        party->observations = observations_new(OBSERVATIONS_BUDGET / SIDES, 1);

        struct reading reading = {PARTS_SAMPLES, wants, take, party->observations};

        if (!read_profiles_of(comparison->question->snapshot, &party->selection, &reading, error))
            return false;
    }
    return true;
}

static bool has_matcher(const struct selector *selector, const struct matcher *wanted)
{
    for (size_t i = 0; i < selector->count; i++) {
        const struct matcher *matcher = &selector->matchers[i];

        if (g_str_equal(matcher->name, wanted->name) &&
            g_str_equal(matcher->value, wanted->value) && matcher->negated == wanted->negated &&
            !matcher->pattern == !wanted->pattern)
            return true;
    }
    return false;
}

/* The labels that the selectors treat differently, then NULL. */
static GPtrArray *compared_labels(const struct comparison *comparison)
{
    GPtrArray *names = g_ptr_array_new();

    for (int side = 0; side < SIDES; side++) {
        const struct selector *own = comparison->parties[side].selection.selector;

        for (size_t i = 0; i < own->count; i++) {
            if (!has_matcher(comparison->parties[!side].selection.selector, &own->matchers[i]))
                g_ptr_array_add(names, own->matchers[i].name);
        }
    }
    g_ptr_array_add(names, NULL);
    return names;
}

static const char *const side_names[SIDES] = {"base", "candidate"};

static void note_units(json_t *answer, const struct design *design)
{
    for (int side = 0; side < SIDES; side++) {
        size_t units = (design->by_run[side] ? design->runs : design->installs)[side];

        if (units == 0) {
            answer_note(answer, "Not enough data: the %s has no profiles.", side_names[side]);
        } else if (units < FEWEST_UNITS) {
            answer_note(answer,
                        "Not enough data: the %s has %zu %s%s. A side needs %d installs, or as "
                        "many runs of one install.",
                        side_names[side], units, design->by_run[side] ? "run" : "install",
                        units == 1 ? "" : "s", FEWEST_UNITS);
        } else if (design->by_run[side] && !design->by_run[!side]) {
            answer_note(answer, "The %s comes from one install, so there the run is the unit.",
                        side_names[side]);
        }
    }
    if (design->enough_data && design->by_run[BASE] && design->by_run[CANDIDATE])
        answer_note(answer, "Each side comes from one install, so the run is the unit.");
}

static void note_mix(json_t *answer, const GArray *mix)
{
    g_autoptr(GHashTable) noted = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < mix->len; i++) {
        const struct mix_shift *shift = &g_array_index(mix, struct mix_shift, i);

        if (!g_hash_table_add(noted, shift->label.name))
            continue;
        answer_note(answer,
                    "The mix changed: %s=%s is %.0f%% of the base and %.0f%% of the candidate. %s",
                    shift->label.name, shift->label.value, 100 * shift->share.mean[BASE],
                    100 * shift->share.mean[CANDIDATE],
                    shift->adjusted ? "Changes are judged like for like."
                                    : "The sides overlap too little to allow for that.");
    }
}

static void add_occurrence_kind(json_t *answer, const struct design *design)
{
    size_t counts[OCCURRENCE_KINDS] = {0};
    enum occurrence_kind per = OCCURRENCE_PROFILE;

    for (size_t i = 0; i < design->both.count; i++) {
        if (++counts[design->both.items[i]->kind] == design->both.count)
            per = design->both.items[i]->kind;
    }
    json_object_set_new(answer, "per", reply_occurrence_kind(per));
    if (per == OCCURRENCE_WINDOW)
        json_object_set_new(answer, "window", reply_number(rint(design->window_ns)));
    if (per != OCCURRENCE_RUN && json_object_size(json_object_get(answer, "triggers")) > 1)
        answer_note(answer, "These profiles have several triggers: select one for a clear answer.");
}

static void add_party(json_t *answer, const struct party *party, const struct design *design,
                      enum side side)
{
    json_t *triggers = json_object_get(answer, "triggers");
    const GArray *totals = party->overview->metric->triggers;

    for (guint i = 0; i < totals->len; i++) {
        const struct named_count *total = &g_array_index(totals, struct named_count, i);

        json_object_set_new(triggers, total->name,
                            reply_number((double)total->count + json_number_value(json_object_get(
                                                                    triggers, total->name))));
    }
    json_object_set_new(
        answer, side_names[side],
        json_pack("{sI sI sI sI}", "profiles", (json_int_t)party->overview->metric->profiles,
                  "used", (json_int_t)cohort_profiles(observations_cohort(party->observations)),
                  "installs", (json_int_t)design->installs[side], "runs",
                  (json_int_t)design->runs[side]));
}

static json_t *reply_comparison(const struct comparison *comparison, const struct diff *diff)
{
    const struct party *parties = comparison->parties;
    const struct design *design = diff->design;
    const struct metric_overview *metric = parties[BASE].overview->metric;
    int64_t profiles = metric->profiles + parties[CANDIDATE].overview->metric->profiles;

    if (metric->profiles == 0)
        metric = parties[CANDIDATE].overview->metric;

    json_t *answer = answer_start(
        json_pack("{ss ss sI s{} ss}", "metric", metric->name, "unit", metric->unit, "profiles",
                  (json_int_t)profiles, "triggers", "clustered_by",
                  design->by_run[BASE] && design->by_run[CANDIDATE] ? "run" : "install"),
        design->enough_data);

    for (int side = 0; side < SIDES; side++)
        add_party(answer, &parties[side], design, side);
    note_units(answer, design);
    note_mix(answer, diff->mix);
    answer_note_unnamed(answer, diff->unnamed);
    add_occurrence_kind(answer, design);
    answer_note_subset(answer, cohort_profiles(design->both), profiles);
    if (parties[BASE].observations->grain > 0 || parties[CANDIDATE].observations->grain > 0) {
        answer_note(answer, "Samples were thinned at random to fit in memory, so functions' times "
                            "are estimates. The intervals allow for that.");
    }
    add_diff(answer, diff, comparison->limit);
    if (!isnan(comparison->fail_over))
        json_object_set_new(answer, "gate", reply_gate(diff, comparison->fail_over));
    return answer;
}

bool answer_diff(struct store *store, const struct api_request *request, struct api_reply *reply,
                 GError **error)
{
    g_auto(Comparison) comparison = {0};

    if (!read_comparison(store, request, &comparison, error) ||
        !settle_metrics(&comparison, error) || !observe(&comparison, error))
        return false;

    g_autoptr(GPtrArray) compared = compared_labels(&comparison);
    struct diff_options options = {
        .odds = FALSE_REPORT_ODDS,
        .compared = (const char *const *)compared->pdata,
        .paths = MIN(comparison.limit, MAX_PATHS),
        .flame_rows = comparison.nodes,
    };
    g_autoptr(Diff) diff =
        diff_new(snapshot_tree(comparison.question->snapshot, GROUP_BY_NAME),
                 observations_cohort(comparison.parties[BASE].observations),
                 observations_cohort(comparison.parties[CANDIDATE].observations), &options);

    reply->json = reply_comparison(&comparison, diff);
    return true;
}
