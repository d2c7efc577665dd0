/* The difference between two sides' means per profile, with an error that takes the install (or
 * the run) as its unit. docs/statistics.md gives the method. */
#ifndef FIELDPROF_ANALYSIS_ESTIMATOR_H
#define FIELDPROF_ANALYSIS_ESTIMATOR_H

#include "server/analysis/sample_table.h"

/* With fewer units on a side, there is not enough data. */
#define FEWEST_UNITS 3
/* What has fewer samples, on both sides together, is not tested. */
#define FEWEST_SAMPLES 10
#define MAX_STRATA 32

struct estimate {
    double mean[SIDES];
    double error;   /* the difference's standard error; NaN without enough data */
    double degrees; /* of freedom */
    /* The same if both sides vary alike. Whichever pair leaves more doubt counts. */
    double pooled_error;
    double pooled_degrees;
    double samples;  /* roughly how many it rests on */
    double evidence; /* the difference in errors, once machines' speeds are allowed for; signed */
    bool significant;
};

static inline double estimate_delta(const struct estimate *estimate)
{
    return estimate->mean[CANDIDATE] - estimate->mean[BASE];
}

/* The odds of so large a difference, either way, if there is none. Only small odds are exact. */
double estimate_odds(const struct estimate *estimate);

/* How far the difference must be from 0 for those odds to fall to `odds`. */
double estimate_margin(const struct estimate *estimate, double odds);

/* Many tests that share their odds of a false report: half equally, and half by their size, so
 * that thousands of tiny functions don't hide a change in a large one. */
struct family {
    double odds;
    double tests;
    double weight;
};

/* Add every estimate before judging any. */
void family_add(struct family *family, const struct estimate *estimate);
double family_odds(const struct family *family, const struct estimate *estimate);
void family_judge(const struct family *family, struct estimate *estimate);

/* Judges by the evidence instead, which sees smaller changes. Only sound if the total stood still.
 */
void family_judge_closely(const struct family *family, struct estimate *estimate);

/* Two sides' occurrences, and their units. */
struct design {
    struct cohort both; /* the base's, then the candidate's */
    size_t base_count;
    size_t installs[SIDES];
    size_t runs[SIDES];
    bool by_run[SIDES]; /* the side has one install */
    bool enough_data;
    double window_ns; /* what periodic windows are scaled to */
    double quantum;
    double units[SIDES]; /* as many equal ones would tell as much */
    uint32_t group_count;
    uint32_t *groups; /* by occurrence. A unit lies in one group, the same on both sides. */
};

/* The occurrences must outlive it. */
struct design *design_new(struct cohort base, struct cohort candidate);
void design_free(struct design *design);

typedef struct design Design;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Design, design_free)

static inline enum side design_side(const struct design *design, size_t occurrence)
{
    return occurrence < design->base_count ? BASE : CANDIDATE;
}

/* A cell is one group on one side in one stratum. */
struct estimator {
    const struct design *design;
    uint32_t *cells;            /* by occurrence */
    double *sums;               /* by cell: fill these, then call estimator_finish() */
    struct call_means *weights; /* by cell */
    double coverage;            /* the least share of a side that lies in strata which both have */
    struct estimate total;

    /* Private. */
    uint32_t stratum_count;
    double *exposures;   /* by cell */
    double *corrections; /* by cell */
    double stratum_exposures[MAX_STRATA][SIDES];
    double *residuals;       /* by side and group */
    double *total_residuals; /* by group: the candidate's less the base's */
    double total_variance;
    double shared_groups; /* their share of the larger side's */
};

/* Compares within the strata (by occurrence, below `stratum_count`), or if NULL as a whole. The
 * design must outlive it. */
struct estimator *estimator_new(const struct design *design, const uint32_t *strata,
                                uint32_t stratum_count);
void estimator_free(struct estimator *estimator);

typedef struct estimator Estimator;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Estimator, estimator_free)

/* Estimates from the sums, and sets them back to zero. `quantum` is the weight of one sample. */
struct estimate estimator_finish(struct estimator *estimator, double quantum);

#endif
