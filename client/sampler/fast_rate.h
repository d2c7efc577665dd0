/* Rates above the kernel's tick, by perf events. For the reporter's thread, unless a declaration
 * says otherwise.
 *
 * The kernel copies a busy thread's registers and stack into a ring, which is walked from outside.
 * No signal is involved: a perf event's could outlive an exec() or turn into SIGIO. The events see
 * only user time, so the thread's timer goes on sampling its system time. Wherever a copy would
 * give a worse stack than the timer does, the thread goes back to the timer alone. */
#ifndef FIELDPROF_CLIENT_SAMPLER_FAST_RATE_H
#define FIELDPROF_CLIENT_SAMPLER_FAST_RATE_H

#include "client/profile/window.h"
#include "client/sampler/handler.h"
#include "client/sampler/threads.h"

/* Closes all events. Later ones have this period; 0 means that there are none. */
void fast_rate_set_period(uint64_t period_ns);

/* Whether an offer might be taken. */
bool fast_rate_is_wanted(void);

/* Gives an event to a thread that its timer has just found busy, if that is allowed and of use. */
void fast_rate_offer(uint32_t id);

/* Adds the samples taken until then. Returns the longest pause before the next call. */
uint64_t fast_rate_drain(struct window *window, uint64_t until_ns);

/* The part of such a record's weight that the thread's event has not sampled: its system time. */
uint64_t fast_rate_remainder(struct window *window, const struct sample_record *record);

/* Call before the thread's record is freed. */
void fast_rate_release(struct host_thread *thread);

/* Any thread, before a dlclose(). A copy from before it can't be walked afterwards. */
void fast_rate_note_unloading(void);

/* In a forked child. */
void fast_rate_after_fork(void);

#endif
