#include "server/analysis/estimator.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

/* More units share groups. The variance stays unbiased, keeps 255 degrees of freedom, and costs
 * the same for any number of installs. */
#define MAX_GROUPS 256
/* Sums over groups keep this many partial sums, which the compiler turns into vectors. With a
 * single one, each addition waits for the last. Groups are padded with empty ones to suit. */
#define LANES 4
/* A timer samples evenly, so that a count is off by less than one: a variance of at most 1/4. */
#define ROUNDING_VARIANCE 0.25
/* Of a variance, the least that is left once the total's part in it is taken out. */
#define LEAST_OWN_VARIANCE 0.05
#define CLEARLY_CHANCE 1.9
/* Evidence counts only for a difference that is itself this unlikely, and only with enough units
 * to tell a machine's speed from its habits. */
#define SUPPORTING_ODDS 0.01
#define FEWEST_DEGREES_OF_EVIDENCE 20

static double odds_of(double errors, double degrees)
{
    return fabs(errors) > CLEARLY_CHANCE ? 2 * gsl_cdf_tdist_Q(fabs(errors), degrees) : 1;
}

double estimate_odds(const struct estimate *estimate)
{
    double delta = estimate_delta(estimate);
    double odds = odds_of(delta / estimate->error, estimate->degrees);

    return odds < 1 ? fmax(odds, odds_of(delta / estimate->pooled_error, estimate->pooled_degrees))
                    : 1;
}

double estimate_margin(const struct estimate *estimate, double odds)
{
    if (isnan(estimate->error))
        return NAN;
    return fmax(estimate->error * gsl_cdf_tdist_Qinv(odds / 2, estimate->degrees),
                estimate->pooled_error * gsl_cdf_tdist_Qinv(odds / 2, estimate->pooled_degrees));
}

void family_add(struct family *family, const struct estimate *estimate)
{
    if (estimate->samples >= FEWEST_SAMPLES) {
        family->tests++;
        family->weight += sqrt(estimate->samples);
    }
}

double family_odds(const struct family *family, const struct estimate *estimate)
{
    return family->odds * (1 / family->tests + sqrt(estimate->samples) / family->weight) / 2;
}

void family_judge(const struct family *family, struct estimate *estimate)
{
    estimate->significant = estimate->samples >= FEWEST_SAMPLES &&
                            estimate_odds(estimate) <= family_odds(family, estimate);
}

void family_judge_closely(const struct family *family, struct estimate *estimate)
{
    estimate->significant =
        estimate->samples >= FEWEST_SAMPLES && estimate->degrees >= FEWEST_DEGREES_OF_EVIDENCE &&
        estimate->evidence * estimate_delta(estimate) > 0 &&
        odds_of(estimate->evidence, estimate->degrees - 1) <= family_odds(family, estimate) &&
        estimate_odds(estimate) <= SUPPORTING_ODDS;
}

/* Numbers the keys from 0 in order of appearance. */
static uint32_t number_of(GHashTable *numbers, const uint64_t *key)
{
    gpointer number = NULL;

    if (!g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
        number = GUINT_TO_POINTER(g_hash_table_size(numbers));
        g_hash_table_insert(numbers, (gpointer)key, number);
    }
    return GPOINTER_TO_UINT(number);
}

static void count_units(struct design *design, enum side side, struct cohort cohort)
{
    g_autoptr(GHashTable) installs = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) runs = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (size_t i = 0; i < cohort.count; i++) {
        number_of(installs, &cohort.items[i]->install);
        number_of(runs, &cohort.items[i]->run);
    }
    design->installs[side] = g_hash_table_size(installs);
    design->runs[side] = g_hash_table_size(runs);
    design->by_run[side] = design->installs[side] == 1;
    if ((design->by_run[side] ? design->runs : design->installs)[side] < FEWEST_UNITS)
        design->enough_data = false;
}

static void assign_groups(struct design *design)
{
    g_autoptr(GHashTable) units = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autofree struct call_means *sizes = g_new0(struct call_means, design->both.count + 1);

    design->groups = g_new(uint32_t, design->both.count);
    for (size_t i = 0; i < design->both.count; i++) {
        const struct occurrence *occurrence = design->both.items[i];
        enum side side = design_side(design, i);
        uint32_t unit =
            number_of(units, design->by_run[side] ? &occurrence->run : &occurrence->install);

        design->groups[i] = unit % MAX_GROUPS;
        sizes[unit].of[side] += occurrence_exposure(occurrence, design->window_ns);
    }
    design->group_count =
        (CLAMP(g_hash_table_size(units), 1, MAX_GROUPS) + LANES - 1) / LANES * LANES;
    for (int side = 0; side < SIDES; side++) {
        double sum = 0;
        double squares = 0;

        for (guint unit = 0; unit < g_hash_table_size(units); unit++) {
            sum += sizes[unit].of[side];
            squares += sizes[unit].of[side] * sizes[unit].of[side];
        }
        design->units[side] = fmax(2, sum > 0 ? sum * sum / squares : 0);
    }
}

struct design *design_new(struct cohort base, struct cohort candidate)
{
    struct design *design = g_new0(struct design, 1);
    struct occurrence **both = g_new(struct occurrence *, base.count + candidate.count);

    for (size_t i = 0; i < base.count + candidate.count; i++)
        both[i] = i < base.count ? base.items[i] : candidate.items[i - base.count];
    design->both = (struct cohort){both, base.count + candidate.count};
    design->base_count = base.count;
    design->window_ns = cohort_window_ns(design->both);
    design->quantum = cohort_quantum(design->both);
    design->enough_data = true;
    count_units(design, BASE, base);
    count_units(design, CANDIDATE, candidate);
    assign_groups(design);
    return design;
}

void design_free(struct design *design)
{
    g_free((void *)design->both.items);
    g_free(design->groups);
    g_free(design);
}

static size_t first_cell(const struct estimator *estimator, uint32_t stratum, enum side side)
{
    return ((size_t)stratum * SIDES + side) * estimator->design->group_count;
}

/* Mantel and Haenszel's weight, which is small where either side has little; 0 for a stratum in
 * which a side's variance can't be seen. */
static double stratum_weight(const struct estimator *estimator, uint32_t stratum)
{
    const double *exposure = estimator->stratum_exposures[stratum];

    if (estimator->stratum_count == 1)
        return 1;
    for (int side = 0; side < SIDES; side++) {
        const double *cells = estimator->exposures + first_cell(estimator, stratum, side);
        size_t groups = 0;

        for (uint32_t group = 0; group < estimator->design->group_count; group++)
            groups += cells[group] > 0;
        if (groups < FEWEST_UNITS)
            return 0;
    }
    return exposure[BASE] * exposure[CANDIDATE] / (exposure[BASE] + exposure[CANDIDATE]);
}

static void weigh_cells(struct estimator *estimator, uint32_t stratum, enum side side, double share)
{
    double exposure = estimator->stratum_exposures[stratum][side];
    size_t first = first_cell(estimator, stratum, side);

    for (size_t cell = first; cell < first + estimator->design->group_count; cell++) {
        double leverage = estimator->exposures[cell] / exposure;

        estimator->weights[cell].of[side] = share / exposure;
        /* A group pulls the mean towards itself, which shrinks its residual. */
        estimator->corrections[cell] = leverage < 1 ? share / exposure / sqrt(1 - leverage) : 0;
    }
}

static void weigh_strata(struct estimator *estimator)
{
    double weights[MAX_STRATA] = {0};
    double sum = 0;

    for (uint32_t stratum = 0; stratum < estimator->stratum_count; stratum++)
        sum += weights[stratum] = stratum_weight(estimator, stratum);
    estimator->coverage = 1;
    for (int side = 0; side < SIDES; side++) {
        double all = 0;
        double covered = 0;

        for (uint32_t stratum = 0; stratum < estimator->stratum_count; stratum++) {
            double exposure = estimator->stratum_exposures[stratum][side];

            all += exposure;
            if (weights[stratum] > 0 && exposure > 0) {
                covered += exposure;
                weigh_cells(estimator, stratum, side, weights[stratum] / sum);
            }
        }
        estimator->coverage = fmin(estimator->coverage, all > 0 ? covered / all : 0);
    }
}

static double share_of_shared_groups(const struct design *design)
{
    bool present[MAX_GROUPS][SIDES] = {0};
    size_t counts[SIDES] = {0};
    size_t shared = 0;

    for (size_t i = 0; i < design->both.count; i++)
        present[design->groups[i]][design_side(design, i)] = true;
    for (uint32_t group = 0; group < design->group_count; group++) {
        counts[BASE] += present[group][BASE];
        counts[CANDIDATE] += present[group][CANDIDATE];
        shared += present[group][BASE] && present[group][CANDIDATE];
    }
    return shared ? (double)shared / (double)MAX(counts[BASE], counts[CANDIDATE]) : 0;
}

static void estimate_total(struct estimator *estimator)
{
    const struct design *design = estimator->design;

    for (size_t i = 0; i < design->both.count; i++)
        estimator->sums[estimator->cells[i]] += design->both.items[i]->total;
    estimator->total = estimator_finish(estimator, design->quantum);
    for (uint32_t group = 0; group < design->group_count; group++) {
        double residual =
            estimator->residuals[design->group_count + group] - estimator->residuals[group];

        estimator->total_residuals[group] = residual;
        estimator->total_variance += residual * residual;
    }
}

struct estimator *estimator_new(const struct design *design, const uint32_t *strata,
                                uint32_t stratum_count)
{
    struct estimator *estimator = g_new0(struct estimator, 1);

    estimator->design = design;
    estimator->stratum_count = strata ? stratum_count : 1;

    size_t cell_count = first_cell(estimator, estimator->stratum_count, BASE);

    estimator->cells = g_new(uint32_t, design->both.count);
    estimator->sums = g_new0(double, cell_count);
    estimator->weights = g_new0(struct call_means, cell_count);
    estimator->exposures = g_new0(double, cell_count);
    estimator->corrections = g_new0(double, cell_count);
    estimator->residuals = g_new(double, (SIDES * design->group_count));
    estimator->total_residuals = g_new0(double, design->group_count);
    for (size_t i = 0; i < design->both.count; i++) {
        uint32_t stratum = strata ? strata[i] : 0;
        enum side side = design_side(design, i);
        double exposure = occurrence_exposure(design->both.items[i], design->window_ns);

        estimator->cells[i] = first_cell(estimator, stratum, side) + design->groups[i];
        estimator->exposures[estimator->cells[i]] += exposure;
        estimator->stratum_exposures[stratum][side] += exposure;
    }
    weigh_strata(estimator);
    estimator->shared_groups = share_of_shared_groups(design);
    estimate_total(estimator);
    return estimator;
}

void estimator_free(struct estimator *estimator)
{
    g_free(estimator->cells);
    g_free(estimator->sums);
    g_free(estimator->weights);
    g_free(estimator->exposures);
    g_free(estimator->corrections);
    g_free(estimator->residuals);
    g_free(estimator->total_residuals);
    g_free(estimator);
}

static double sum_lanes(const double lanes[static LANES])
{
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

static double sum_groups(const double *values, size_t groups)
{
    double sums[LANES] = {0};

    for (size_t group = 0; group < groups; group += LANES) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += values[group + lane];
    }
    return sum_lanes(sums);
}

static void add_residuals(double *restrict residuals, const struct estimator *estimator,
                          size_t first, double rate)
{
    for (size_t group = 0; group < estimator->design->group_count; group += LANES) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t cell = first + group + lane;

            residuals[group + lane] += estimator->corrections[cell] *
                                       (estimator->sums[cell] - rate * estimator->exposures[cell]);
        }
    }
}

/* Moves one stratum's sums on one side into the mean and the residuals. Returns their sum. */
static double take_sums(struct estimator *estimator, uint32_t stratum, enum side side, double *mean)
{
    size_t groups = estimator->design->group_count;
    size_t first = first_cell(estimator, stratum, side);
    double sum = sum_groups(estimator->sums + first, groups);

    if (sum == 0)
        return 0;
    *mean += sum * estimator->weights[first].of[side];
    add_residuals(estimator->residuals + side * groups, estimator, first,
                  sum / estimator->stratum_exposures[stratum][side]);
    memset(estimator->sums + first, 0, groups * sizeof *estimator->sums);
    return sum;
}

struct variances {
    double of[SIDES];
    double difference; /* less than their sum where installs are on both sides */
    double with_total; /* the covariance of this difference and the total's */
};

static struct variances sum_residuals(const struct estimator *estimator)
{
    size_t groups = estimator->design->group_count;
    double of[SIDES][LANES] = {0};
    double difference[LANES] = {0};
    double with_total[LANES] = {0};

    for (size_t group = 0; group < groups; group += LANES) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++) {
            double base = estimator->residuals[group + lane];
            double candidate = estimator->residuals[groups + group + lane];

            of[BASE][lane] += base * base;
            of[CANDIDATE][lane] += candidate * candidate;
            difference[lane] += (candidate - base) * (candidate - base);
            with_total[lane] += (candidate - base) * estimator->total_residuals[group + lane];
        }
    }
    return (struct variances){{sum_lanes(of[BASE]), sum_lanes(of[CANDIDATE])},
                              sum_lanes(difference),
                              sum_lanes(with_total)};
}

/* A small side may lack the rare slow machines that a large one shows, and then seems steadier
 * than it is. Returns what pooling the sides' variances would add. */
static double unseen_variance(const struct design *design, const struct variances *variances)
{
    const double *units = design->units;
    double squares = 0;

    for (int side = 0; side < SIDES; side++)
        squares += variances->of[side] * units[side] * (units[side] - 1);

    double pooled = squares / (units[BASE] + units[CANDIDATE] - 2);

    return fmax(0, pooled / units[BASE] + pooled / units[CANDIDATE] - variances->of[BASE] -
                       variances->of[CANDIDATE]);
}

/* What sampling alone leaves uncertain, though every profile should agree. */
static double least_variance(const struct design *design, double samples, double quantum)
{
    double base = (double)design->base_count;
    double all = (double)design->both.count;

    return quantum * quantum * fmin(fmax(samples, 1) / all, ROUNDING_VARIANCE) *
           (1 / base + 1 / (all - base));
}

static double side_degrees(const struct estimator *estimator, enum side side)
{
    return fmin(estimator->design->units[side], MAX_GROUPS) - 1;
}

/* Degrees of freedom are halved as far as the sides are the same groups. */
static double without_shared(const struct estimator *estimator, double degrees)
{
    return fmax(1, degrees * (1 - estimator->shared_groups / 2));
}

/* Welch and Satterthwaite's. */
static double degrees_of_freedom(const struct estimator *estimator,
                                 const struct variances *variances, double least)
{
    double sum = 0;
    double squares = 0;

    for (int side = 0; side < SIDES; side++) {
        double variance = fmax(variances->of[side], least / SIDES);

        sum += variance;
        squares += variance * variance / side_degrees(estimator, side);
    }
    return without_shared(estimator, sum * sum / squares);
}

struct estimate estimator_finish(struct estimator *estimator, double quantum)
{
    const struct design *design = estimator->design;
    struct estimate estimate = {.error = NAN};

    memset(estimator->residuals, 0, sizeof(double) * SIDES * design->group_count);
    for (uint32_t stratum = 0; stratum < estimator->stratum_count; stratum++) {
        for (int side = 0; side < SIDES; side++)
            estimate.samples += take_sums(estimator, stratum, side, &estimate.mean[side]) / quantum;
    }
    if (!design->enough_data)
        return estimate;

    struct variances variances = sum_residuals(estimator);
    double least = least_variance(design, estimate.samples, quantum);
    double variance = fmax(variances.difference + unseen_variance(design, &variances), least);
    double slope = variances.with_total / (estimator->total_variance + least);
    double own = fmax(variance - slope * variances.with_total, LEAST_OWN_VARIANCE * variance);

    estimate.error = sqrt(fmax(variances.difference, least));
    estimate.pooled_error = sqrt(variance);
    estimate.pooled_degrees = without_shared(estimator, side_degrees(estimator, BASE) +
                                                            side_degrees(estimator, CANDIDATE));
    estimate.degrees = degrees_of_freedom(estimator, &variances, least);
    estimate.evidence = (estimate_delta(&estimate) - slope * estimate_delta(&estimator->total)) /
                        sqrt(fmax(own, least));
    return estimate;
}
