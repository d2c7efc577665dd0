/* Looks for the moment at which some function's time changed for good. */
#ifndef FIELDPROF_ANALYSIS_STEPS_H
#define FIELDPROF_ANALYSIS_STEPS_H

#include "server/analysis/observations.h"

/* A step has at least this share of the occurrences on each side. */
#define STEP_MARGIN 0.05
/* Enough to make a step that could be significant. */
#define FEWEST_STEP_SAMPLES 30
/* Trying every moment is like this many separate tests. The tail of the largest of the statistics
 * is about z² ln((1 - e) / e) times a single one's, for z near 5 and margins e of 5%. */
#define STEP_TESTS 75

/* How many of the occurrences, which are in order of time, lie before the likeliest step; 0 if
 * nothing comes near these odds. It takes them as independent, so test what it finds. */
size_t step_find(const struct call_tree *tree, struct cohort cohort, double odds);

#endif
