/* Tells the functions that caused a change from those that only inherit it. */
#ifndef FIELDPROF_ANALYSIS_CAUSES_H
#define FIELDPROF_ANALYSIS_CAUSES_H

#include "server/analysis/sample_table.h"

/* Between equals, a function's own time is the more exact answer. */
#define TOTAL_HANDICAP 0.95

/* A function's self or total time that changed. */
struct suspect {
    uint32_t frame;
    enum measure measure;
    double delta;
    double margin;    /* the least change that would be significant */
    bool in_reserve;  /* not significant, so it takes blame only from a caller that is */
    double explained; /* the result: what it is the cause of, or 0 */
};

/* Repeatedly blames the suspect that holds the most change in the least time, and sets its
 * samples aside. `self` is by call, and is overwritten. */
void causes_find(const struct sample_table *table, struct call_means *self, GArray *suspects);

#endif
