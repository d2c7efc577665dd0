#include "server/analysis/diff.h"

#include "server/analysis/causes.h"
#include "server/analysis/paths.h"
#include "server/analysis/statistics.h"
#include "server/analysis/unnamed.h"

#include <math.h>
#include <string.h>

/* Without this, a gate would fail for any small function that doubled. */
#define LEAST_GATED_SHARE 0.1

/* How the odds of a false report are shared out. Less than all is spent, because times are
 * skewed and Student's tail is then only near the truth. */
#define ODDS_OF_TOTAL 0.15
#define ODDS_OF_FUNCTIONS 0.45
#define ODDS_OF_CLOSER_LOOK 0.15
#define ODDS_OF_PATHS 0.06
#define ODDS_OF_FLAME 0.04
#define ODDS_OF_MIX 0.05

/* A callee that holds a significant change needs no more than this to take the blame for it. */
#define ODDS_OF_HEIR 0.05

/* One look at the data: as measured, or with moves undone and the mix allowed for. */
struct view {
    struct estimator *estimator;
    struct sample_table *table;
    struct function_estimates *functions; /* by frame */
    struct family family;
    bool changed; /* some function is significant */
};

static void estimate_functions(struct view *view)
{
    struct estimator *estimator = view->estimator;
    /* Most functions have no time of their own. */
    struct estimate nothing = estimator_finish(estimator, estimator->design->quantum);

    view->functions = g_new0(struct function_estimates, view->table->frame_count + 1);
    for (uint32_t frame = 0; frame < view->table->frame_count; frame++) {
        struct estimate *estimates = view->functions[frame].of;

        if (!table_has_function(view->table, frame))
            continue;
        for (int measure = 0; measure < MEASURES; measure++) {
            estimates[measure] = table_sum_function(view->table, frame, measure, estimator->sums)
                                     ? estimator_finish(estimator, estimator->design->quantum)
                                     : nothing;
            family_add(&view->family, &estimates[measure]);
        }
    }
}

static void judge_functions(struct view *view, double odds,
                            void (*judge)(const struct family *, struct estimate *))
{
    view->family.odds = odds;
    for (uint32_t frame = 0; frame < view->table->frame_count; frame++) {
        for (int measure = 0; measure < MEASURES; measure++) {
            judge(&view->family, &view->functions[frame].of[measure]);
            view->changed |= view->functions[frame].of[measure].significant;
        }
    }
}

static struct view view_of(const struct call_tree *tree, const struct reshaped_tree *reshaped,
                           struct estimator *estimator, double odds)
{
    struct view view = {
        .estimator = estimator,
        .table = sample_table_new(tree, reshaped, estimator->design->both, estimator->cells),
    };

    estimate_functions(&view);
    estimator->total.significant = estimate_odds(&estimator->total) <= odds * ODDS_OF_TOTAL;
    judge_functions(&view, odds * ODDS_OF_FUNCTIONS, family_judge);
    if (!view.changed && !estimator->total.significant)
        judge_functions(&view, odds * ODDS_OF_CLOSER_LOOK, family_judge_closely);
    return view;
}

struct blame {
    double explained[MEASURES];
};

/* By frame. */
static struct blame *find_blame(const struct view *view)
{
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(struct suspect));
    struct blame *blame = g_new0(struct blame, view->table->frame_count + 1);

    if (!view->changed)
        return blame;
    for (uint32_t frame = 0; frame < view->table->frame_count; frame++) {
        for (int measure = 0; measure < MEASURES; measure++) {
            const struct estimate *estimate = &view->functions[frame].of[measure];

            if (!estimate->significant &&
                (measure == MEASURE_SELF || estimate->samples < FEWEST_SAMPLES ||
                 estimate_odds(estimate) > ODDS_OF_HEIR))
                continue;

            struct suspect suspect = {
                .frame = frame,
                .measure = measure,
                .delta = estimate_delta(estimate),
                .margin = estimate->significant
                              ? estimate_margin(estimate, family_odds(&view->family, estimate))
                              : INFINITY,
                .in_reserve = !estimate->significant,
            };

            g_array_append_val(suspects, suspect);
        }
    }

    g_autofree struct call_means *self = table_self_means(view->table, view->estimator->weights);

    causes_find(view->table, self, suspects);
    for (guint i = 0; i < suspects->len; i++) {
        const struct suspect *suspect = &g_array_index(suspects, struct suspect, i);

        blame[suspect->frame].explained[suspect->measure] = suspect->explained;
    }
    return blame;
}

static bool any_significant(const struct function_estimates *function)
{
    return function->of[MEASURE_SELF].significant || function->of[MEASURE_TOTAL].significant;
}

static enum measure telling_measure(const struct function_estimates *function)
{
    bool only_self = any_significant(function) && !function->of[MEASURE_TOTAL].significant;

    return only_self ? MEASURE_SELF : MEASURE_TOTAL;
}

static void give_verdict(struct change *change, const struct function_estimates *judged,
                         const struct blame *blame, bool mix_adjusted)
{
    double self = blame->explained[MEASURE_SELF];
    double total = blame->explained[MEASURE_TOTAL];
    bool seemed_changed = any_significant(&change->measured);

    change->measure = telling_measure(any_significant(judged) ? judged : &change->measured);
    change->rank = fabs(estimate_delta(&change->measured.of[change->measure]));
    if (self != 0 || total != 0) {
        change->kind = CHANGE_CAUSE;
        change->measure = total != 0 ? MEASURE_TOTAL : MEASURE_SELF;
        change->rank = fmax(fabs(self), fabs(self + total));
    } else if (any_significant(judged)) {
        change->kind = CHANGE_INHERITED;
        /* The nearest to the cause first. */
        change->rank /= sqrt(judged->of[change->measure].samples);
    } else if (seemed_changed && (change->move || mix_adjusted)) {
        change->kind = change->move ? CHANGE_MOVED : CHANGE_MIX;
    } else if (!isnan(change->measured.of[MEASURE_TOTAL].error)) {
        change->rank = fmax(fabs(judged->of[MEASURE_SELF].evidence),
                            fabs(judged->of[MEASURE_TOTAL].evidence) * TOTAL_HANDICAP);
    } else {
        change->rank = fabs(estimate_delta(&change->measured.of[MEASURE_SELF]));
    }
    change->judged = judged->of[change->measure];
    change->base_total = judged->of[MEASURE_TOTAL].mean[BASE];
    change->adjusted =
        change->judged.samples > 0 &&
        (mix_adjusted || change->move ||
         fabs(change->judged.samples - change->measured.of[change->measure].samples) > 0.5);
}

static int by_importance(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;

    return COMPARE(a->kind, b->kind) ?: COMPARE(b->rank, a->rank) ?: COMPARE(b->first_call, a->first_call) ?: strcmp(a->name, b->name);
}

static void list_changes(struct diff *diff, const struct view *view,
                         const struct function_estimates *measured, const struct move *moves,
                         bool causes_only)
{
    const struct frame *frames = view->table->names->frames;
    g_autofree struct blame *blame = find_blame(view);

    for (uint32_t frame = 0; frame < view->table->frame_count; frame++) {
        struct change change = {
            .name = frames[frame].name,
            .kind = CHANGE_NONE,
            .measured = measured[frame],
            .move = moves[frame].kind,
            .moved_with = frames[moves[frame].other].name,
        };

        if (measured[frame].of[MEASURE_TOTAL].samples == 0 || change.move == MOVE_UNNAMED)
            continue;
        if (table_has_function(view->table, frame))
            change.first_call = view->table->frame_calls[view->table->frame_starts[frame]];
        give_verdict(&change, &view->functions[frame], &blame[frame], diff->mix_adjusted);
        if (change.kind == CHANGE_CAUSE || !causes_only)
            g_array_append_val(diff->changes, change);
    }
    g_array_sort(diff->changes, by_importance);
}

static void compare(struct diff *diff, const struct call_tree *tree,
                    const struct diff_options *options)
{
    static const char *const no_labels[] = {NULL};
    g_autoptr(Estimator) whole = estimator_new(diff->design, NULL, 0);
    g_autoptr(Estimator) stratified =
        mix_examine(whole, options->compared ?: no_labels, options->odds * ODDS_OF_MIX, diff->mix);
    struct view view = view_of(tree, NULL, whole, options->odds);
    g_autofree struct function_estimates *measured = view.functions;
    g_autofree struct move *moves = g_new0(struct move, tree->frame_count + 1);

    diff->unnamed = unnamed_find(view.table, measured, moves);

    g_autoptr(ReshapedTree) unmoved = moves_find(view.table, whole->weights, measured, moves);

    if (stratified || unmoved) {
        sample_table_free(view.table);
        view = view_of(tree, unmoved, stratified ?: whole, options->odds);
    }
    diff->mix_adjusted = stratified != NULL;
    diff->total = whole->total;
    diff->judged_total = view.estimator->total;
    list_changes(diff, &view, measured, moves, options->causes_only);
    diff->paths =
        paths_compare(view.table, view.estimator, options->odds * ODDS_OF_PATHS, options->paths);
    diff->flame = flame_compare(view.table, view.estimator, options->odds * ODDS_OF_FLAME,
                                options->flame_rows);
    sample_table_free(view.table);
    if (view.functions != measured)
        g_free(view.functions);
}

struct diff *diff_new(const struct call_tree *tree, struct cohort base, struct cohort candidate,
                      const struct diff_options *options)
{
    struct diff *diff = g_new0(struct diff, 1);

    diff->design = design_new(base, candidate);
    diff->changes = g_array_new(false, false, sizeof(struct change));
    diff->mix = g_array_new(false, false, sizeof(struct mix_shift));
    compare(diff, tree, options);
    return diff;
}

void diff_free(struct diff *diff)
{
    design_free(diff->design);
    g_array_unref(diff->changes);
    g_array_unref(diff->paths);
    g_array_unref(diff->flame);
    g_array_unref(diff->mix);
    g_free(diff->unnamed);
    g_free(diff);
}

bool diff_is_small(const struct diff *diff, const struct change *change)
{
    return change && change->base_total < LEAST_GATED_SHARE * diff->judged_total.mean[BASE];
}

double diff_regression_percent(const struct diff *diff, const struct change *change)
{
    const struct estimate *estimate = change ? &change->judged : &diff->judged_total;
    double whole = diff->judged_total.mean[BASE];
    double base = diff_is_small(diff, change) ? LEAST_GATED_SHARE * whole
                  : change                    ? change->base_total
                                              : whole;

    if (change ? change->kind != CHANGE_CAUSE : !estimate->significant)
        return 0;
    return fmax(0, 100 * estimate_delta(estimate) / fmax(base, diff->design->quantum));
}
