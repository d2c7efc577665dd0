#include "client/sampler/pace.h"

#include "client/base/clock.h"
#include "client/base/random.h"

/* What the reporter's thread may spend for each period that passes: 0.2% of a core at 100 Hz. */
#define ALLOWANCE (20 * MICROSECOND)

/* Lets a short window, and a burst after a calm, have every look. */
#define MOST_SAVINGS (3 * MILLISECOND)

/* The usual cost follows the latest by this share, so that one encoding doesn't slow the pace. */
#define SMOOTHING 8
#define LONGEST_SLOT (250 * MILLISECOND)

/* A slot is at most this part of the time for which nothing has stirred, and this many periods. */
#define DOZING_RATIO 32
#define LONGEST_DOZE 10

static void plan(struct pace *pace, uint64_t from_ns, uint64_t periods)
{
    struct look *next = &pace->next;

    next->from_ns = from_ns;
    next->weight_ns = greatest(least(periods, LONGEST_SLOT / next->period_ns), 1) * next->period_ns;
    next->time_ns = from_ns + random_next() % next->weight_ns;
}

void pace_start(struct pace *pace, uint64_t period_ns, uint64_t now)
{
    *pace = (struct pace){.next.period_ns = period_ns,
                          .previous_ns = now,
                          .own_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
                          .usual_cost_ns = ALLOWANCE,
                          .savings_ns = MOST_SAVINGS};
    plan(pace, now, 1);
}

/* Returns how many periods the next slot must have. */
static uint64_t pay(struct pace *pace, uint64_t periods)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t cost_ns = least(cpu_ns - pace->own_cpu_ns, SMOOTHING * pace->usual_cost_ns);

    pace->own_cpu_ns = cpu_ns;
    pace->usual_cost_ns = (pace->usual_cost_ns * (SMOOTHING - 1) + cost_ns) / SMOOTHING + 1;
    pace->savings_ns = least(excess(pace->savings_ns + periods * ALLOWANCE, cost_ns), MOST_SAVINGS);
    return (excess(pace->usual_cost_ns, pace->savings_ns) + ALLOWANCE - 1) / ALLOWANCE;
}

bool pace_take(struct pace *pace, uint64_t now, struct look *look)
{
    if (now < pace->next.time_ns)
        return false;
    *look = pace->next;
    look->time_ns = now;
    look->elapsed_ns = now - pace->previous_ns;

    /* A late look also stands for the periods that went by without one. */
    uint64_t periods = greatest(look->weight_ns, now - look->from_ns) / look->period_ns;

    look->weight_ns = periods * look->period_ns;
    pace->previous_ns = now;

    uint64_t still_ns = pace->stirred_ns ? now - pace->stirred_ns : 0;
    uint64_t doze = least(still_ns / DOZING_RATIO / look->period_ns, LONGEST_DOZE);

    plan(pace, look->from_ns + look->weight_ns, greatest(pay(pace, periods), doze));
    return true;
}
