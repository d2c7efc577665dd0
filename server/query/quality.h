/* How much of a sum has whole stacks, and names. */
#ifndef FIELDPROF_QUERY_QUALITY_H
#define FIELDPROF_QUERY_QUALITY_H

#include "server/query/sum.h"

/* In the sum's unit. The first five add up to its total. */
struct quality {
    int64_t complete;
    int64_t incomplete;
    int64_t cut;
    int64_t unsampled;
    int64_t dropped;
    int64_t named; /* of the first three, what has a name for its innermost frame */
};

struct quality query_quality(const struct sum *sum);

#endif
