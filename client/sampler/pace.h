/* Says when to look at the waiting threads.
 *
 * Time is cut into slots, each a whole number of periods, with one look at a random moment in each.
 * So a look stands for its slot without bias, even in a host that has a rhythm of its own. A slot
 * is one period long unless looks have been costing more than their share of a core. */
#ifndef FIELDPROF_CLIENT_SAMPLER_PACE_H
#define FIELDPROF_CLIENT_SAMPLER_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct look {
    uint64_t time_ns;
    uint64_t elapsed_ns; /* since the previous look */
    uint64_t from_ns;    /* the slot */
    uint64_t weight_ns;
    uint64_t period_ns;
};

struct pace {
    struct look next;
    uint64_t previous_ns;
    uint64_t own_cpu_ns;
    uint64_t usual_cost_ns;
    uint64_t savings_ns;
    /* Its user may set this to when a thread last ran. Looks then slow down as that recedes. */
    uint64_t stirred_ns;
};

/* Both belong to the thread that looks, whose CPU time they count. */
void pace_start(struct pace *pace, uint64_t period_ns, uint64_t now);

/* Returns whether a look is due, and if so describes it and plans the next. */
bool pace_take(struct pace *pace, uint64_t now, struct look *look);

static inline uint64_t pace_next_ns(const struct pace *pace)
{
    return pace->next.time_ns;
}

#endif
