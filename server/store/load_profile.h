/* Rebuilds one stored profile in memory. */
#ifndef FIELDPROF_STORE_LOAD_PROFILE_H
#define FIELDPROF_STORE_LOAD_PROFILE_H

#include "server/store/filter.h"

/* The selected lanes and columns of a profile, in `tree`, or NULL if the filter, the visit or the
 * database refuses it. Its samples' and markers' nodes are left as rows of stacks. */
struct profile *load_profile(struct filter *filter, int64_t id, const struct visit *visit,
                             struct call_tree *tree);

#endif
