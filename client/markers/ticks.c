#include "client/markers/ticks.h"

#define READING_TRIES 3

/* Over a shorter stretch, the error of the two readings would show in the rate. */
#define SHORTEST_BASELINE_NS MILLISECOND

/* Stands until the first measurement. Only the governor uses it. */
#define GUESSED_TICKS_PER_MICROSECOND 2500

struct reading {
    uint64_t ticks;
    uint64_t ns;
};

atomic_uint ticks_per_microsecond = GUESSED_TICKS_PER_MICROSECOND;

static struct reading baseline_start;
static struct reading latest;
static double ns_per_tick;

/* Takes the tightest of a few, since the thread may lose the CPU in the middle of one. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;

    for (int i = 0; i < READING_TRIES; i++) {
        uint64_t before = ticks_now();
        uint64_t ns = now_ns();
        uint64_t width = ticks_now() - before;

        if (width <= narrowest) {
            narrowest = width;
            best = (struct reading){before + width / 2, ns};
        }
    }
    return best;
}

void ticks_restart(void)
{
#if defined(__aarch64__)
    uint64_t per_second;

    __asm__("mrs %0, cntfrq_el0" : "=r"(per_second));
    ticks_per_microsecond = greatest(per_second / (SECOND / MICROSECOND), 1);
#endif
    baseline_start = read_both();
    latest = baseline_start;
}

uint64_t ticks_calibrate(void)
{
    if (latest.ns - baseline_start.ns >= SHORTEST_BASELINE_NS &&
        now_ns() - latest.ns >= SHORTEST_BASELINE_NS)
        baseline_start = latest;
    latest = read_both();

    uint64_t ticks = excess(latest.ticks, baseline_start.ticks);
    uint64_t ns = latest.ns - baseline_start.ns;

    if (ticks && ns) {
        ns_per_tick = (double)ns / (double)ticks;
        ticks_per_microsecond = greatest(MICROSECOND / ns_per_tick, 1);
    }
    return latest.ns;
}

uint64_t ticks_to_ns(uint64_t ticks)
{
    double offset_ns = (double)(int64_t)(ticks - latest.ticks) * ns_per_tick;

    /* A counter gone wild must not spoil the profile that holds the marker. */
    if (offset_ns > (double)SECOND)
        return latest.ns;
    return offset_ns < -(double)latest.ns ? 0 : latest.ns + (int64_t)offset_ns;
}
