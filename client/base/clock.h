/* Clocks, in nanoseconds. All of this is safe in a signal handler. */
#ifndef FIELDPROF_CLIENT_BASE_CLOCK_H
#define FIELDPROF_CLIENT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

/* 0 if the clock is that of a thread that has ended. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec time;

    return clock_gettime(clock, &time) == 0 ? timespec_ns(time) : 0;
}

static inline uint64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* The kernel's clocks for a thread. The first two advance only on the ticks that hit it. */
enum thread_clock {
    THREAD_CLOCK_TICKS = 4,
    THREAD_CLOCK_USER_TICKS = 5,
    THREAD_CLOCK_EXACT = 6,
};

/* Thread 0 is the caller. */
static inline clockid_t thread_clock(uint32_t thread, enum thread_clock kind)
{
    return (clockid_t)(~thread << 3 | kind);
}

static inline clockid_t thread_cpu_clock(uint32_t thread)
{
    return thread_clock(thread, THREAD_CLOCK_EXACT);
}

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t greatest(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* How often the kernel looks at CPU timers. */
static inline uint64_t tick_ns(void)
{
    struct timespec tick = {0};

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return timespec_ns(tick);
}

/* a - b, or 0 where that would be negative. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The ticks that found the thread in the kernel. */
static inline uint64_t thread_system_ns(uint32_t thread)
{
    uint64_t all_ns = clock_ns(thread_clock(thread, THREAD_CLOCK_TICKS));

    return excess(all_ns, clock_ns(thread_clock(thread, THREAD_CLOCK_USER_TICKS)));
}

#endif
