#include "tests/analysis/trials.h"

#include "server/analysis/regressions.h"

#include <math.h>

#define LEAST_COVERED_SHARE 0.005
/* A drawn function's real share is within this factor of the one that it is then given. */
#define SHARE_TOLERANCE 2
/* No profile can tell apart two functions that share this much of their time. */
#define SAME_SAMPLES 0.9
#define VERSIONS 4

struct trial {
    struct observations *sides[SIDES];
    struct diff *diff;
};

static void trial_clear(struct trial *trial)
{
    diff_free(trial->diff);
    observations_free(trial->sides[BASE]);
    observations_free(trial->sides[CANDIDATE]);
}

typedef struct trial Trial;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

/* With the options of the dashboard, which asks for the most. */
static struct trial run_trial(const struct experiment *experiment, gsl_rng *random,
                              const struct program *base, const struct program *candidate)
{
    struct diff_options options = {.odds = FALSE_REPORT_ODDS, .paths = 50, .flame_rows = 2000};
    uint32_t machines = gsl_rng_get(random);
    struct trial trial = {0};

    for (int side = 0; side < SIDES; side++) {
        struct population population = experiment->sides[side];

        population.machines = experiment->same_installs ? machines : gsl_rng_get(random);
        trial.sides[side] = population_observe(&population, side ? candidate : base, random);
    }
    trial.diff = diff_new(base->tree, observations_cohort(trial.sides[BASE]),
                          observations_cohort(trial.sides[CANDIDATE]), &options);
    return trial;
}

static const struct change *change_at(const struct diff *diff, guint i)
{
    return &g_array_index(diff->changes, struct change, i);
}

static bool reports_anything(const struct diff *diff)
{
    bool any = diff->judged_total.significant || diff->mix->len > 0 ||
               change_at(diff, 0)->kind != CHANGE_NONE ||
               g_array_index(diff->paths, struct path_change, 0).estimate.significant;

    for (guint i = 0; i < diff->flame->len; i++)
        any |= g_array_index(diff->flame, struct flame_row, i).total.significant;
    return any;
}

static uint32_t frame_named(struct call_tree *tree, const char *name)
{
    return call_tree_frame(tree, &(struct frame){.name = name});
}

static bool covers(const struct estimate *estimate, double truth)
{
    return fabs(estimate_delta(estimate) - truth) <= estimate_margin(estimate, 0.05);
}

static double total_weight(const struct program *program)
{
    double sum = 0;

    for (guint i = 0; i < program->stacks->len; i++)
        sum += g_array_index(program->stacks, struct program_stack, i).weight;
    return sum;
}

struct calibration try_calibration(const struct experiment *experiment, double factor)
{
    g_autoptr(gsl_rng) random = random_new(experiment->seed);
    g_autoptr(Program) truth = population_truth(&experiment->sides[BASE], experiment->program);
    g_autofree struct function_shares *shares = program_shares(truth);
    struct experiment scaled = *experiment;
    struct calibration result = {0};

    scaled.sides[CANDIDATE].samples *= factor;
    for (size_t i = 0; i < experiment->trials; i++) {
        g_auto(Trial) trial = run_trial(&scaled, random, scaled.program, scaled.program);
        const struct diff *diff = trial.diff;
        double growth = (factor - 1) * experiment->sides[BASE].samples * SAMPLE_NS *
                        (diff->design->window_ns ?: WINDOW_NS) / WINDOW_NS;

        rate_add(&result.reported, reports_anything(diff));
        rate_add(&result.total_covered, covers(&diff->total, growth * total_weight(truth)));
        for (guint j = 0; j < diff->changes->len; j++) {
            const struct change *change = change_at(diff, j);
            double share = shares[frame_named(truth->tree, change->name)].of[MEASURE_TOTAL];

            if (share >= LEAST_COVERED_SHARE) {
                rate_add(&result.function_covered,
                         covers(&change->measured.of[MEASURE_TOTAL], growth * share));
            }
        }
    }
    return result;
}

/* Draws a function of about this share of the base side's time, and gives it exactly that. */
static uint32_t plant(const struct experiment *experiment, gsl_rng *random, struct program *program,
                      enum measure measure, double share)
{
    g_autoptr(Program) truth = population_truth(&experiment->sides[BASE], program);
    g_autofree struct function_shares *shares = program_shares(truth);
    double all = total_weight(truth);
    uint32_t drawn = 0;
    size_t seen = 0;

    for (uint32_t frame = 0; frame < program->tree->frame_count; frame++) {
        if (fabs(log(shares[frame].of[measure] / all / share)) <= log(SHARE_TOLERANCE) &&
            gsl_rng_uniform_int(random, ++seen) == 0)
            drawn = frame;
    }
    if (seen == 0)
        g_error("the program has no function with about %g%% of its time", 100 * share);

    double own = shares[drawn].of[measure];

    program_scale(program, drawn, measure, share / (1 - share) * (all - own) / own);
    return drawn;
}

static bool blames(const struct program *program, const struct change *change, uint32_t frame,
                   enum measure measure)
{
    uint32_t blamed = frame_named(program->tree, change->name);
    double both = 0;
    double either = 0;

    if (blamed == frame || measure == MEASURE_SELF)
        return blamed == frame;
    for (guint i = 0; i < program->stacks->len; i++) {
        const struct program_stack *stack =
            &g_array_index(program->stacks, struct program_stack, i);
        bool ours = stack_has(program->tree, stack->node, frame, measure);
        bool theirs = stack_has(program->tree, stack->node, blamed, MEASURE_TOTAL);

        both += (ours && theirs) * stack->weight;
        either += (ours || theirs) * stack->weight;
    }
    return both >= SAME_SAMPLES * either;
}

struct detection try_detection(const struct experiment *experiment, enum measure measure,
                               double share, double factor)
{
    g_autoptr(gsl_rng) random = random_new(experiment->seed);
    struct detection result = {0};

    for (size_t i = 0; i < experiment->trials; i++) {
        g_autoptr(Program) base = program_copy(experiment->program);
        uint32_t frame = plant(experiment, random, base, measure, share);
        g_autoptr(Program) candidate = program_copy(base);

        program_scale(candidate, frame, measure, factor);

        g_auto(Trial) trial = run_trial(experiment, random, base, candidate);
        bool first = blames(base, change_at(trial.diff, 0), frame, measure);

        rate_add(&result.first, first);
        rate_add(&result.significant, first && change_at(trial.diff, 0)->kind == CHANGE_CAUSE);
        rate_add(&result.alone, change_at(trial.diff, 1)->kind != CHANGE_CAUSE);
    }
    return result;
}

struct rate try_moves(const struct experiment *experiment, double share, bool inlining)
{
    g_autoptr(gsl_rng) random = random_new(experiment->seed);
    struct rate result = {0};

    for (size_t i = 0; i < experiment->trials; i++) {
        g_autoptr(Program) base = program_copy(experiment->program);
        uint32_t frame = plant(experiment, random, base, MEASURE_TOTAL, share);
        g_autoptr(Program) candidate = program_copy(base);

        program_rewrite(candidate, frame, inlining ? NULL : "the new name");

        g_auto(Trial) trial = run_trial(experiment, random, base, candidate);

        rate_add(&result, change_at(trial.diff, 0)->kind == CHANGE_MOVED);
    }
    return result;
}

struct rate try_mix(const struct experiment *experiment)
{
    g_autoptr(gsl_rng) random = random_new(experiment->seed);
    struct rate result = {0};

    for (size_t i = 0; i < experiment->trials; i++) {
        g_auto(Trial) trial =
            run_trial(experiment, random, experiment->program, experiment->program);
        const struct diff *diff = trial.diff;

        rate_add(&result, diff->mix_adjusted && !diff->judged_total.significant &&
                              change_at(diff, 0)->kind != CHANGE_CAUSE);
    }
    return result;
}

static void count_head(struct profile **profile, void *history)
{
    history_count(history, *profile);
}

static void keep_samples(struct profile **profile, void *history)
{
    struct observations *observations = history_place(history, *profile);

    if (observations)
        observations_add(observations, *profile);
}

/* Each version has two weeks, and from `slow_week` on the slow program runs. */
static void draw_weeks(const struct experiment *experiment, unsigned long seed,
                       const struct program *const programs[SIDES], int slow_week,
                       profile_callback *on_profile, struct history *history)
{
    static const char *const versions[VERSIONS] = {"1.8", "1.9", "1.10", "1.11"};
    g_autoptr(gsl_rng) random = random_new(seed);
    struct population population = experiment->sides[BASE];

    population.machines = gsl_rng_get(random);
    population.profiles /= 2;
    for (int week = 0; week < 2 * VERSIONS; week++) {
        if (!experiment->same_installs && week % 2 == 0)
            population.machines = gsl_rng_get(random);
        population.version = versions[week / 2];
        population.day = 7 * (int64_t)week;
        population_draw(&population, programs[week >= slow_week], random, on_profile, history);
    }
}

struct rate try_regressions(const struct experiment *experiment, double share, double factor,
                            bool step)
{
    g_autoptr(gsl_rng) random = random_new(experiment->seed);
    int slow_week = step ? 2 * VERSIONS - 1 : VERSIONS;
    int64_t slow_ns = FIRST_DAY_NS + NS_PER_DAY * 7 * slow_week;
    struct rate result = {0};

    for (size_t i = 0; i < experiment->trials; i++) {
        g_autoptr(Program) quick = program_copy(experiment->program);
        uint32_t frame = plant(experiment, random, quick, MEASURE_SELF, share);
        g_autoptr(Program) slow = program_copy(quick);
        const struct program *programs[] = {quick, slow};
        g_autoptr(History) history = history_new();
        unsigned long seed = gsl_rng_get(random);

        program_scale(slow, frame, MEASURE_SELF, factor);
        draw_weeks(experiment, seed, programs, slow_week, count_head, history);
        history_plan(history, 0);
        draw_weeks(experiment, seed, programs, slow_week, keep_samples, history);

        struct regressions regressions = regressions_find(quick->tree, history);
        g_autoptr(GArray) found = regressions.found;
        bool hit = found->len > 0 && factor == 1;

        for (guint j = 0; j < found->len && j < 1 + (guint)step; j++) {
            const struct regression *regression = &g_array_index(found, struct regression, j);

            hit |= blames(quick, &regression->change, frame, MEASURE_SELF) &&
                   (step ? llabs(regression->step_ns - slow_ns) < NS_PER_DAY
                         : !regression->step_ns && g_str_equal(regression->base->version, "1.9"));
        }
        rate_add(&result, hit);
        g_free(regressions.unnamed);
    }
    return result;
}
