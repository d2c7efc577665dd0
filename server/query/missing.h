/* The builds whose addresses have no names, and how much of a sum they hide. */
#ifndef FIELDPROF_QUERY_MISSING_H
#define FIELDPROF_QUERY_MISSING_H

#include "server/query/sum.h"

struct missing_build {
    const struct module *module; /* in the sum's tree */
    /* Of stacks that end at one of its unnamed addresses, and of those that hold one. */
    struct frame_value value;
};

/* struct missing_build, by self and then total, highest first. Needs FRAMES_BY_FUNCTION. */
GArray *query_missing(const struct sum *sum);

#endif
