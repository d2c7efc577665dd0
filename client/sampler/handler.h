/* The signal by which a running thread samples itself.
 *
 * It is glibc's own signal 33, which glibc lets no program block, catch, wait for or reset. Timers
 * use it beside glibc: what doesn't come from one of ours goes on to the handler that was there. */
#ifndef FIELDPROF_CLIENT_SAMPLER_HANDLER_H
#define FIELDPROF_CLIENT_SAMPLER_HANDLER_H

#include <signal.h>

#include "client/unwind/outside.h"

/* What the handler leaves in the ring. A struct stack follows. If the walk is unfinished, so do a
 * struct stack_copy and its bytes. */
struct sample_record {
    uint64_t time_ns;
    uint64_t weight_ns;
    uint32_t thread;
    uint32_t labels;
    uint32_t is_unfinished;
    uint32_t is_beside_event; /* the weight includes time that a perf event has sampled */
};

/* Installs the handler, or checks that it is still there. The reporter's thread must exist, since
 * glibc sets its signal up when the first thread is made. Returns false if no timer may run. */
bool handler_install(void);

/* 0 until it is installed. */
int handler_signal(void);

void handler_set_period(uint64_t period_ns);

/* SIGNAL CONTEXT. Returns false if the signal was not one of ours. */
bool handler_take_sample(const siginfo_t *info, ucontext_t *context);

#endif
