/* Places the periodic windows: one in each period, at random.
 *
 * It is a function of the seed and the monotonic clock, so processes with one seed sample the same
 * moments without talking to each other. */
#ifndef FIELDPROF_CLIENT_REPORTER_SCHEDULE_H
#define FIELDPROF_CLIENT_REPORTER_SCHEDULE_H

#include <stdint.h>

struct time_span {
    uint64_t from_ns;
    uint64_t until_ns;
};

/* The window that holds `time_ns`, or else the next. Both ends are NEVER if there is none. */
struct time_span schedule_window(uint64_t seed, uint64_t window_ns, double duty, uint64_t time_ns);

#endif
