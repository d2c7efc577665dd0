#include "client/reporter/schedule.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/base/clock.h"

/* About 30 years, which keeps every sum below from overflowing. */
#define LONGEST_PERIOD 1e18

struct time_span schedule_window(uint64_t seed, uint64_t window_ns, double duty, uint64_t time_ns)
{
    if (!window_ns || (double)window_ns >= duty * LONGEST_PERIOD)
        return (struct time_span){NEVER, NEVER};

    uint64_t period_ns = greatest((uint64_t)((double)window_ns / duty), window_ns);
    /* A period's edges are sampled less than its middle, so each seed has edges of its own. */
    uint64_t shift_ns = seed % period_ns;

    for (uint64_t period = (time_ns + shift_ns) / period_ns;; period++) {
        uint64_t chance = XXH64(&period, sizeof period, seed);
        uint64_t from_ns = period * period_ns + chance % (period_ns - window_ns + 1);

        if (from_ns + window_ns > time_ns + shift_ns)
            return (struct time_span){excess(from_ns, shift_ns), from_ns + window_ns - shift_ns};
    }
}
