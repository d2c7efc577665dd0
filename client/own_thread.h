/* The reporter's own threads, which the host must never notice.
 *
 * Each blocks every signal and has a descriptor table of its own with /dev/null at 0 to 2. None
 * keeps the process alive, and none is ever the thread on which glibc runs exit(). */
#ifndef FIELDPROF_CLIENT_OWN_THREAD_H
#define FIELDPROF_CLIENT_OWN_THREAD_H

#include <stdbool.h>
#include <stdint.h>

/* The kernel's name for these threads, which any thread that they start inherits. */
#define OWN_THREAD_NAME "fieldprof-agent"

/* Calls run(argument) on a new thread. `keep_descriptor`, unless -1, is in the new table under the
 * same number by the time this returns. Only on the host's threads. Returns 0 or a
 * negative errno. */
int own_thread_start(void (*run)(void *), void *argument, int keep_descriptor);

/* Whether the caller is one of these threads, or is inside own_thread_start(). */
bool own_thread_is_caller(void);

/* Whether this is the kernel's id of one, or in a child of _Fork() of one of its parent's. */
bool own_thread_has_id(uint32_t id);

/* Whether one has been created that doesn't yet bear its name. */
bool own_thread_is_starting(void);

/* The CPU time that all of them have used in this process. */
uint64_t own_thread_cpu_ns(void);

/* Moves a long-lived descriptor to a high number, where it stays usable and out of the way if the
 * host lowers its limit. Returns the descriptor to use from now on. -1 passes through. */
int own_thread_park_descriptor(int descriptor);

/* In a forked child, where none of them exists. */
void own_thread_after_fork(void);

#endif
