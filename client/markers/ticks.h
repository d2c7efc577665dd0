/* The CPU's time counter, which takes half as long to read as the monotonic clock. */
#ifndef FIELDPROF_CLIENT_MARKERS_TICKS_H
#define FIELDPROF_CLIENT_MARKERS_TICKS_H

#include <stdatomic.h>

#include "client/base/clock.h"

static inline uint64_t ticks_now(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;

    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return now_ns();
#endif
}

/* For any thread: roughly how many ticks a microsecond has. */
extern atomic_uint ticks_per_microsecond;

/* Compares the counter with the monotonic clock anew, and returns that clock's time. Doing so at
 * every collection follows a counter that drifts, or that runs on while the machine sleeps. */
uint64_t ticks_calibrate(void);

/* The monotonic time of a reading from around the last two calibrations. */
uint64_t ticks_to_ns(uint64_t ticks);

/* Call after a long gap, before the first calibration. */
void ticks_restart(void);

#endif
