/* Keeps one site's markers under 1% of one thread's time. It runs on that thread, since a burst
 * is over before the reporter's thread could react.
 *
 * Each recorded marker adds its cost, times GOVERNOR_TIME_PER_COST, to a debt that passing time
 * pays off. Past one allowance of debt the site loses its stacks. Past two it is thinned: each
 * marker is kept with odds of 1 in `weight`, which is fixed before the draw, so estimates are
 * unbiased. */
#ifndef FIELDPROF_CLIENT_MARKERS_GOVERNOR_H
#define FIELDPROF_CLIENT_MARKERS_GOVERNOR_H

#include <stdbool.h>

#include "client/markers/ticks.h"
#include "client/unwind/stack.h"

/* 0.6%, which leaves the rest of 1% for the markers that are only counted. */
#define GOVERNOR_TIME_PER_COST 160

/* What a burst may cost before either step, and what is taken for one event's cost. */
#define GOVERNOR_BURST_US 200
#define GOVERNOR_EVENTS_PER_US 32

/* A thread that lost the CPU in mid-walk shouldn't be charged for the wait. */
#define GOVERNOR_DEAREST_STACK_US 25

#define GOVERNOR_HEAVIEST_WEIGHT (1u << 20)

struct governor {
    uint64_t paid_off_at; /* in ticks */
    uint32_t weight;      /* 0 and 1 both keep every marker */
    uint16_t round;       /* in which the weight was set */
    bool exempt;          /* the site has carried a flow */

    /* In the lanes' pool, where it may since have been overwritten. */
    const struct stack *last_stack;

    /* Running counts. The thread writes the first two, and the reporter the others. */
    atomic_uint thinned;
    atomic_uint stacks_skipped;
    unsigned thinned_seen;
    unsigned stacks_skipped_seen;
};

/* Advances with each collection. A thinned marker doesn't read the time, so this is how a site
 * that has calmed down gets looked at again. */
extern _Atomic uint16_t governor_round;

static inline uint64_t governor_allowance(uint64_t per_us)
{
    return per_us * GOVERNOR_BURST_US * GOVERNOR_TIME_PER_COST;
}

static inline uint64_t governor_per_us(void)
{
    return atomic_load_explicit(&ticks_per_microsecond, memory_order_relaxed);
}

static inline void governor_set_weight(struct governor *governor, uint64_t now)
{
    uint64_t per_us = governor_per_us();
    uint64_t beyond = excess(governor->paid_off_at, now + 2 * governor_allowance(per_us));

    governor->weight = 1;
    if (beyond) {
        governor->weight +=
            least(beyond * GOVERNOR_EVENTS_PER_US / (per_us * GOVERNOR_TIME_PER_COST),
                  GOVERNOR_HEAVIEST_WEIGHT);
        governor->round = atomic_load_explicit(&governor_round, memory_order_relaxed);
    }
}

/* Knuth's 64-bit linear congruential generator, of which only the high half is good. */
static inline uint32_t governor_random_below(uint64_t *random, uint32_t limit)
{
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*random >> 32) * limit >> 32;
}

/* The weight with which to record this marker, or 0 to count it only. */
static inline uint32_t governor_draw(struct governor *governor, uint64_t *random)
{
    if (governor->weight <= 1)
        return 1;
    if (governor->round != atomic_load_explicit(&governor_round, memory_order_relaxed))
        governor_set_weight(governor, ticks_now());
    return governor_random_below(random, governor->weight) == 0 ? governor->weight : 0;
}

static inline bool governor_allows_stack(const struct governor *governor, uint64_t now)
{
    return governor->paid_off_at <= now + governor_allowance(governor_per_us());
}

static inline void governor_charge_events(struct governor *governor, size_t events)
{
    governor->paid_off_at +=
        events * governor_per_us() * (GOVERNOR_TIME_PER_COST / GOVERNOR_EVENTS_PER_US);
}

/* Charges for a recorded marker of this many events, and for its stack. */
static inline void governor_charge(struct governor *governor, uint64_t now, unsigned events,
                                   uint64_t stack_ticks)
{
    uint64_t stack_cost = least(stack_ticks, governor_per_us() * GOVERNOR_DEAREST_STACK_US);

    governor->paid_off_at =
        greatest(governor->paid_off_at, now) + stack_cost * GOVERNOR_TIME_PER_COST;
    governor_charge_events(governor, events);
    if (!governor->exempt)
        governor_set_weight(governor, now);
}

/* Only the counter's own thread may call this. */
static inline void governor_count(atomic_uint *counter)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

#endif
