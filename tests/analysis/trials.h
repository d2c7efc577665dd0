/* Seeded experiments with known truths. The tests run a few of each, and bench/analysis many. */
#ifndef FIELDPROF_TESTS_ANALYSIS_TRIALS_H
#define FIELDPROF_TESTS_ANALYSIS_TRIALS_H

#include "tests/analysis/population.h"

struct rate {
    size_t hits;
    size_t trials;
};

static inline void rate_add(struct rate *rate, bool hit)
{
    rate->hits += hit;
    rate->trials++;
}

static inline double rate_percent(struct rate rate)
{
    return 100.0 * (double)rate.hits / (double)rate.trials;
}

struct experiment {
    const struct program *program;
    struct population sides[SIDES]; /* `machines` is drawn for each trial */
    bool same_installs;
    size_t trials;
    unsigned long seed;
};

struct calibration {
    struct rate reported;         /* comparisons with any finding: function, path, flame or mix */
    struct rate total_covered;    /* intervals that hold the truth */
    struct rate function_covered; /* the same, of functions with 0.5% of the time or more */
};

/* Every function of the candidate takes `factor` times as long. */
struct calibration try_calibration(const struct experiment *experiment, double factor);

struct detection {
    struct rate first; /* or a function that shares nearly all of its samples */
    struct rate significant;
    struct rate alone; /* nothing else is called a cause */
};

/* A function, drawn for each trial, grows from this share of the time by this factor. */
struct detection try_detection(const struct experiment *experiment, enum measure measure,
                               double share, double factor);

/* A function of about this share is renamed or inlined. Counts those that are reported as moved,
 * with nothing called a cause. */
struct rate try_moves(const struct experiment *experiment, double share, bool inlining);

/* For sides that differ in their disks. Counts those that say so, and call nothing a cause. */
struct rate try_mix(const struct experiment *experiment);

/* Four versions, each like the base side. With a `factor` other than 1, a function of this share
 * grows in the third, or half-way through the last. Counts those in which that comes first, or
 * with no change, those with any finding. */
struct rate try_regressions(const struct experiment *experiment, double share, double factor,
                            bool step);

#endif
