/* Looks for the moment at which some function's time changed for good. */
#ifndef FIELDPROF_ANALYSIS_STEPS_H
#define FIELDPROF_ANALYSIS_STEPS_H

#include "server/analysis/observations.h"

/* Trying every moment is like this many separate tests. The tail of the largest of the statistics
 * is about z² ln((1 - e) / e) times a single one's, for z near 5 and margins e of 5%. */
#define STEP_TESTS 75

/* How many of the occurrences, which are in order of time, lie before the likeliest step; 0 if
 * nothing comes near these odds. It takes them as independent, so test what it finds. */
size_t step_find(const struct call_tree *tree, struct cohort cohort, double odds);

#endif
