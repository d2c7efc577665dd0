#include "server/analysis/steps.h"

#include "server/analysis/estimator.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

/* A step has at least this share of the occurrences on each side. */
#define MARGIN 0.05
/* Enough to make a step that could be significant. */
#define FEWEST_STEP_SAMPLES 30

struct scan {
    size_t count;
    double *sums;    /* by occurrence */
    double *scales;  /* by occurrence: from its value to samples in a typical window */
    double *weights; /* by split: 0 where no step may lie */
    double best;     /* the share of the variance that a step explains */
    size_t best_split;
    size_t tests;
};

/* Scans the sums, and sets them back to zero. Square roots keep one wild profile from passing
 * for a step. */
static void scan_sums(struct scan *scan)
{
    double *values = scan->sums;
    double samples = 0;
    double sum = 0;

    for (size_t i = 0; i < scan->count; i++) {
        if (values[i] == 0)
            continue;
        samples += values[i] * scan->scales[i];
        sum += values[i] = sqrt(values[i] * scan->scales[i]);
    }

    double mean = sum / (double)scan->count;
    /* The squares about the mean, and a sample more for values that are all alike. */
    double squares = samples - sum * mean + 1;
    double before = 0;

    for (size_t split = 1; samples >= FEWEST_STEP_SAMPLES && split < scan->count; split++) {
        before += values[split - 1] - mean;
        if (before * before * scan->weights[split] > scan->best * squares) {
            scan->best = before * before * scan->weights[split] / squares;
            scan->best_split = split;
        }
    }
    scan->tests += samples >= FEWEST_STEP_SAMPLES;
    memset(values, 0, scan->count * sizeof *values);
}

/* Returns whether there is any place for a step. */
static bool prepare_scan(struct scan *scan, struct cohort cohort)
{
    size_t margin = MAX(FEWEST_UNITS, (size_t)(MARGIN * (double)cohort.count));
    double window_ns = cohort_window_ns(cohort);
    double quantum = cohort_quantum(cohort);
    bool any = false;

    for (size_t i = 0; i < cohort.count; i++) {
        scan->scales[i] = 1 / quantum / occurrence_exposure(cohort.items[i], window_ns);
        /* A link to the comparison names the moment to the microsecond. */
        if (i >= margin && i + margin <= cohort.count &&
            cohort.items[i]->time_ns / NS_PER_US > cohort.items[i - 1]->time_ns / NS_PER_US) {
            scan->weights[i] = 1 / (double)i + 1 / (double)(cohort.count - i);
            any = true;
        }
    }
    return any;
}

size_t step_find(const struct call_tree *tree, struct cohort cohort, double odds)
{
    g_autofree double *sums = g_new0(double, cohort.count);
    g_autofree double *scales = g_new0(double, cohort.count);
    g_autofree double *weights = g_new0(double, cohort.count);
    struct scan scan = {cohort.count, sums, scales, weights, 0, 0, 0};

    if (!prepare_scan(&scan, cohort))
        return 0;

    g_autoptr(SampleTable) table = sample_table_new(tree, NULL, cohort, NULL);

    for (size_t i = 0; i < cohort.count; i++)
        sums[i] = cohort.items[i]->total;
    scan_sums(&scan);
    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        for (int measure = 0; measure < MEASURES && table_has_function(table, frame); measure++) {
            if (table_sum_function(table, frame, measure, sums) > 0)
                scan_sums(&scan);
        }
    }

    double degrees = (double)cohort.count - 2;
    double errors = sqrt(degrees * scan.best / fmax(1 - scan.best, DBL_EPSILON));

    return gsl_cdf_tdist_Q(errors, degrees) * (double)scan.tests <= odds ? scan.best_split : 0;
}
