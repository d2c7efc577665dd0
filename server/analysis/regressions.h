/* What got slower: from each version to the next, and at some moment within a version. */
#ifndef FIELDPROF_ANALYSIS_REGRESSIONS_H
#define FIELDPROF_ANALYSIS_REGRESSIONS_H

#include "server/analysis/diff.h"
#include "server/analysis/history.h"

/* Names a regression for which no one function can be blamed. */
#define WHOLE_PROFILE_NAME "[total]"

struct regression {
    const struct release *base; /* the same as `release` for a step */
    const struct release *release;
    struct change change;
    double cost;  /* per profile */
    double share; /* of the base's total */
    size_t profiles;
    enum occurrence_kind per;
    const char *trigger;
    /* For a step: its moment, and those of any steps before and after it (otherwise 0). */
    int64_t step_ns;
    int64_t from_ns;
    int64_t until_ns;
};

struct regressions {
    GArray *found;      /* struct regression, costliest first */
    size_t comparisons; /* those that had enough data */
    char *unnamed;      /* as in struct diff, of the last comparison that had any */
};

/* The tree and the history, with its second pass done, must outlive the result. FALSE_REPORT_ODDS
 * holds for all comparisons together. The caller frees the members. */
struct regressions regressions_find(const struct call_tree *tree, const struct history *history);

#endif
