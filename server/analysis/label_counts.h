/* Which occurrences have which label, for the labels that can describe a kind of machine or use. */
#ifndef FIELDPROF_ANALYSIS_LABEL_COUNTS_H
#define FIELDPROF_ANALYSIS_LABEL_COUNTS_H

#include "server/analysis/observations.h"

struct label_members {
    struct label label; /* points into an occurrence */
    GArray *members;    /* uint32_t: places in the cohort, in order */
};

/* The labels (struct label_members) that at least `fewest` have, by name and value. `install` and
 * `run` are left out. The caller owns the array. */
GPtrArray *cohort_labels(struct cohort cohort, size_t fewest);

#endif
