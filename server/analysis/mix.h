/* Notices that two sides come from different kinds of machine, and finds strata in which they
 * don't. */
#ifndef FIELDPROF_ANALYSIS_MIX_H
#define FIELDPROF_ANALYSIS_MIX_H

#include "server/analysis/estimator.h"

struct mix_shift {
    struct label label; /* points into an occurrence */
    struct estimate share;
    bool adjusted; /* the strata allow for it */
};

/* Appends to `shifts` the labels whose shares differ, at these odds of any false report. The
 * labels in `compared`, which ends with NULL, are meant to differ. Returns an estimator that
 * compares like with like, or NULL if none is needed or possible. */
struct estimator *mix_examine(struct estimator *whole, const char *const *compared, double odds,
                              GArray *shifts);

#endif
