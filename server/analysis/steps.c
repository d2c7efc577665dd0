#include "server/analysis/steps.h"

#include "server/analysis/estimator.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <string.h>

/* A split is a place between occurrences, numbered by how many lie before it. */
struct split {
    double weight;
    /* The nearest splits at which a step may lie, this one included. */
    size_t next;     /* beyond the last split if there is none */
    size_t previous; /* 0 if there is none */
};

struct scan {
    size_t count;
    double *sums;         /* by occurrence */
    double *scales;       /* by occurrence: from its value to samples in a typical window */
    struct split *splits; /* one more than occurrences */
    size_t *present;      /* scratch: the occurrences whose sum is not 0, and then `count` */
    double best;          /* the share of the variance that a step explains */
    size_t best_split;
    size_t tests;
};

static void try_split(struct scan *scan, size_t split, double before, double mean, double squares)
{
    double excess = before - mean * (double)split;
    double explained = excess * excess * scan->splits[split].weight;

    if (explained > scan->best * squares) {
        scan->best = explained / squares;
        scan->best_split = split;
    }
}

/* Most functions are absent from most profiles. Along a row of zeros, what a split explains has no
 * peak, so only the row's ends are tried. */
static void try_splits(struct scan *scan, size_t present, double mean, double squares)
{
    double before = 0;

    for (size_t i = 0, from = 0; i <= present; from = scan->present[i++] + 1) {
        size_t until = scan->present[i];

        if (scan->splits[from].next <= until) {
            try_split(scan, scan->splits[from].next, before, mean, squares);
            try_split(scan, scan->splits[until].previous, before, mean, squares);
        }
        before += i < present ? scan->sums[until] : 0;
    }
}

/* Scans the sums, and sets them back to zero. Square roots keep one wild profile from passing
 * for a step. */
static void scan_sums(struct scan *scan)
{
    double *values = scan->sums;
    size_t count = scan->count;
    size_t present = 0;
    double samples = 0;
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        scan->present[present] = i;
        present += values[i] > 0;
    }
    scan->present[present] = count;
    for (const size_t *at = scan->present; *at < count; at++) {
        samples += values[*at] *= scan->scales[*at];
        sum += values[*at] = sqrt(values[*at]);
    }
    if (samples >= FEWEST_STEP_SAMPLES) {
        double mean = sum / (double)count;

        /* The squares about the mean, and a sample more for values that are all alike. */
        try_splits(scan, present, mean, samples - sum * mean + 1);
        scan->tests++;
    }
    memset(values, 0, count * sizeof *values);
}

/* Returns whether there is any place for a step. */
static bool prepare_scan(struct scan *scan, struct cohort cohort)
{
    size_t margin = MAX(FEWEST_UNITS, (size_t)(STEP_MARGIN * (double)cohort.count));
    double window_ns = cohort_window_ns(cohort);
    double quantum = cohort_quantum(cohort);
    size_t previous = 0;
    size_t next = cohort.count + 1;

    for (size_t i = 0; i < cohort.count; i++)
        scan->scales[i] = 1 / quantum / occurrence_exposure(cohort.items[i], window_ns);
    for (size_t i = 0; i <= cohort.count; i++) {
        /* A link to the comparison names the moment to the microsecond. */
        if (i >= margin && i + margin <= cohort.count &&
            cohort.items[i]->time_ns / NS_PER_US > cohort.items[i - 1]->time_ns / NS_PER_US) {
            scan->splits[i].weight = 1 / (double)i + 1 / (double)(cohort.count - i);
            previous = i;
        }
        scan->splits[i].previous = previous;
    }
    for (size_t i = cohort.count + 1; i-- > 0;)
        scan->splits[i].next = next = scan->splits[i].weight > 0 ? i : next;
    return previous > 0;
}

/* By frame: at least as many samples as a scan would count. Most functions have too few. */
static double *bound_samples(const struct sample_table *table, const struct scan *scan)
{
    double *bounds = g_new0(double, table->frame_count + 1);
    double heaviest = 0;

    for (uint32_t i = 0; i < table->calls[table->call_count].first_entry; i++)
        heaviest = MAX(heaviest, table->entries[i].value * scan->scales[table->entries[i].cell]);
    for (const struct table_call *call = table->calls + 1; call < table->calls + table->call_count;
         call++)
        bounds[call->frame] += heaviest * (table->calls[call->end].first_entry - call->first_entry);
    return bounds;
}

size_t step_find(const struct call_tree *tree, struct cohort cohort, double odds)
{
    g_autofree double *sums = g_new0(double, cohort.count);
    g_autofree double *scales = g_new(double, cohort.count);
    g_autofree struct split *splits = g_new0(struct split, cohort.count + 1);
    g_autofree size_t *present = g_new(size_t, cohort.count + 1);
    struct scan scan = {cohort.count, sums, scales, splits, present, 0, 0, 0};

    if (!prepare_scan(&scan, cohort))
        return 0;

    g_autoptr(SampleTable) table = sample_table_new(tree, NULL, cohort, NULL);
    g_autofree double *bounds = bound_samples(table, &scan);

    for (size_t i = 0; i < cohort.count; i++)
        sums[i] = cohort.items[i]->total;
    scan_sums(&scan);
    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        if (bounds[frame] < FEWEST_STEP_SAMPLES || !table_has_function(table, frame))
            continue;
        for (int measure = 0; measure < MEASURES; measure++) {
            if (table_sum_function(table, frame, measure, sums) > 0)
                scan_sums(&scan);
        }
    }

    double degrees = (double)cohort.count - 2;
    double errors = sqrt(degrees * scan.best / fmax(1 - scan.best, DBL_EPSILON));

    return gsl_cdf_tdist_Q(errors, degrees) * (double)scan.tests <= odds ? scan.best_split : 0;
}
