#include "server/analysis/regressions.h"

#include "server/analysis/statistics.h"
#include "server/analysis/steps.h"

#include <string.h>

/* How the odds of a false report are shared out. */
#define ODDS_OF_VERSIONS 0.7
#define ODDS_OF_STEPS 0.3
#define MAX_STEPS 4
/* Steps of one function in several versions are one if they lie this close. */
#define SAME_STEP_NS NS_PER_DAY

struct survey {
    const struct call_tree *tree;
    struct regressions result;
};

static void add_regression(struct survey *survey, struct regression regression,
                           const struct diff *diff, const struct change *change)
{
    regression.change = *change;
    regression.cost = estimate_delta(&change->judged);
    regression.share = regression.cost / MAX(diff->judged_total.mean[BASE], diff->design->quantum);
    regression.profiles = cohort_profiles(diff->design->both);
    regression.per = diff->design->both.items[0]->kind;
    regression.trigger = occurrence_label(diff->design->both.items[0], "trigger");
    g_array_append_val(survey->result.found, regression);
}

static struct change change_of_whole(const struct diff *diff)
{
    return (struct change){
        .name = WHOLE_PROFILE_NAME,
        .kind = CHANGE_CAUSE,
        .measure = MEASURE_TOTAL,
        .measured = {{diff->total, diff->total}},
        .judged = diff->judged_total,
        .adjusted = diff->mix_adjusted,
    };
}

/* Adds what got slower, each as a copy of `where`. */
static void compare(struct survey *survey, const struct regression *where, struct cohort base,
                    struct cohort candidate, double odds)
{
    struct diff_options options = {.odds = odds, .causes_only = true};
    g_autoptr(Diff) diff = diff_new(survey->tree, base, candidate, &options);
    guint before = survey->result.found->len;

    if (diff->unnamed) {
        g_free(survey->result.unnamed);
        survey->result.unnamed = g_steal_pointer(&diff->unnamed);
    }
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);

        if (estimate_delta(&change->judged) > 0)
            add_regression(survey, *where, diff, change);
    }
    if (survey->result.found->len == before && diff_regression_percent(diff, NULL) > 0) {
        struct change whole = change_of_whole(diff);

        add_regression(survey, *where, diff, &whole);
    }
}

static struct cohort slice(struct cohort cohort, size_t from, size_t until)
{
    return (struct cohort){cohort.items + from, until - from};
}

/* Appends, in order, the places between these two at which something may have stepped. */
static void split_in_turn(const struct survey *survey, struct cohort cohort, size_t from,
                          size_t until, double odds, size_t *allowed, GArray *splits)
{
    size_t split = *allowed ? from + step_find(survey->tree, slice(cohort, from, until), odds) : 0;

    if (split <= from)
        return;
    --*allowed;
    split_in_turn(survey, cohort, from, split, odds, allowed, splits);
    g_array_append_val(splits, split);
    split_in_turn(survey, cohort, split, until, odds, allowed, splits);
}

static void find_steps(struct survey *survey, const struct release *release, double odds)
{
    struct cohort cohort = observations_cohort(release->kept);
    g_autoptr(GArray) splits = g_array_new(false, false, sizeof(size_t));
    size_t allowed = MAX_STEPS;

    split_in_turn(survey, cohort, 0, cohort.count, odds, &allowed, splits);
    for (guint i = 0; i < splits->len; i++) {
        size_t from = i > 0 ? g_array_index(splits, size_t, i - 1) : 0;
        size_t split = g_array_index(splits, size_t, i);
        size_t until = i + 1 < splits->len ? g_array_index(splits, size_t, i + 1) : cohort.count;
        struct regression where = {
            .base = release,
            .release = release,
            .step_ns = cohort.items[split]->time_ns,
            .from_ns = from > 0 ? cohort.items[from]->time_ns : 0,
            .until_ns = until < cohort.count ? cohort.items[until]->time_ns : 0,
        };

        compare(survey, &where, slice(cohort, from, split), slice(cohort, split, until), odds);
    }
}

static bool has_enough_data(const struct release *release)
{
    if (!release->kept)
        return false;

    struct cohort cohort = observations_cohort(release->kept);
    g_autoptr(Design) design = design_new(cohort, cohort);

    return design->enough_data;
}

static bool follows(const GPtrArray *releases, guint i)
{
    const struct release *before = i > 0 ? releases->pdata[i - 1] : NULL;

    return before && *before->version && releases_in_series(before, releases->pdata[i]);
}

static int costliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct regression *)right)->cost,
                   ((const struct regression *)left)->cost);
}

static bool same_step(const struct regression *a, const struct regression *b)
{
    return a->step_ns && b->step_ns && a->change.name == b->change.name &&
           a->release != b->release && releases_in_series(a->release, b->release) &&
           llabs(a->step_ns - b->step_ns) <= SAME_STEP_NS;
}

static void drop_repeated_steps(GArray *found)
{
    struct regression *items = (struct regression *)found->data;
    guint count = 0;

    for (guint i = 0; i < found->len; i++) {
        bool repeated = false;

        for (guint j = 0; items[i].step_ns && j < count && !repeated; j++)
            repeated = same_step(&items[i], &items[j]);
        if (!repeated)
            items[count++] = items[i];
    }
    g_array_set_size(found, count);
}

struct regressions regressions_find(const struct call_tree *tree, const struct history *history)
{
    struct survey survey = {tree, {g_array_new(false, false, sizeof(struct regression)), 0, NULL}};
    g_autoptr(GPtrArray) releases = g_ptr_array_new();
    double pairs = 0;

    for (guint i = 0; i < history->releases->len; i++) {
        if (has_enough_data(history->releases->pdata[i])) {
            g_ptr_array_add(releases, history->releases->pdata[i]);
            pairs += follows(releases, releases->len - 1);
        }
    }
    for (guint i = 0; i < releases->len; i++) {
        const struct release *release = releases->pdata[i];

        if (follows(releases, i)) {
            struct regression where = {.base = releases->pdata[i - 1], .release = release};

            compare(&survey, &where, observations_cohort(where.base->kept),
                    observations_cohort(release->kept),
                    FALSE_REPORT_ODDS * ODDS_OF_VERSIONS / pairs);
            survey.result.comparisons++;
        }
        if (release->kept->occurrences->len >= 2 * FEWEST_UNITS) {
            find_steps(&survey, release,
                       FALSE_REPORT_ODDS * ODDS_OF_STEPS / releases->len / STEP_TESTS);
            survey.result.comparisons++;
        }
    }
    g_array_sort(survey.result.found, costliest_first);
    drop_repeated_steps(survey.result.found);
    return survey.result;
}
