/* Fills a window with samples of the host's threads. For the reporter's thread, unless a
 * declaration says otherwise. */
#ifndef FIELDPROF_CLIENT_SAMPLER_SAMPLER_H
#define FIELDPROF_CLIENT_SAMPLER_SAMPLER_H

#include "client/profile/window.h"

struct sampling {
    uint64_t period_ns;
    bool sees_waits;
    /* Looks may slow down while no thread runs, as in a shell that waits for its child. */
    bool may_doze;
    /* The window accounts for the process's CPU time from this reading of its clock on.
     * NEVER stands for the present. */
    uint64_t from_cpu_ns;
};

/* Call once on each new reporter's thread. */
void sampler_open(void);

/* Starts sampling, or changes its rate. Samples from before the window's start are dropped. */
void sampler_start(const struct window *window, struct sampling sampling);

/* Does what is due, leaving samples taken after `until_ns` for later. Returns when to call again.
 */
uint64_t sampler_step(struct window *window, uint64_t until_ns);

/* Brings the window's samples, CPU times and thread names up to date, for encoding. */
void sampler_settle(struct window *window, uint64_t until_ns);

void sampler_stop(void);

/* In a forked child. */
void sampler_after_fork(void);

#endif
