/* Draws a fleet's profiles from recordings. The same number gives the same profile. */
#ifndef FIELDPROF_BENCH_FLEET_DRAW_H
#define FIELDPROF_BENCH_FLEET_DRAW_H

#include "bench/fleet/recording.h"

struct fleet {
    GPtrArray *recordings;
    int profiles; /* spread over 30 days */
    int samples;
    int64_t end_ns;
    /* Each stack ends in a frame never seen before, and each profile has a label of its own. */
    bool ever_new;
};

/* If `stack_ids` isn't NULL, it gets a uint32_t for each sample, equal only for equal stacks. */
struct profile *fleet_draw(const struct fleet *fleet, int number, GArray *stack_ids);

/* Gives a profile the id, install and trigger that go with this number. */
void fleet_describe(struct profile *profile, int number);

#endif
