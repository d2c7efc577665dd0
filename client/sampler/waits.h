/* Samples the threads that are off the CPU, from outside and with no signal. For the reporter's
 * thread only. */
#ifndef FIELDPROF_CLIENT_SAMPLER_WAITS_H
#define FIELDPROF_CLIENT_SAMPLER_WAITS_H

#include "client/profile/window.h"
#include "client/sampler/pace.h"
#include "client/sampler/threads.h"

/* Call once on each new reporter's thread. */
void waits_open(void);

/* `cpu_ns` is the thread's clock, just read. */
void waits_look(struct window *window, struct host_thread *thread, uint64_t cpu_ns,
                const struct look *look);

/* Closes the thread's files and forgets what was seen of it. */
void waits_forget(struct host_thread *thread);

/* The same for all threads, once sampling has stopped. */
void waits_close(void);

#endif
