/* Lets queries go before other work. */
#ifndef FIELDPROF_PROFILE_PRIORITY_H
#define FIELDPROF_PROFILE_PRIORITY_H

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

/* Makes the calling thread this much nicer than the process's first. On Linux each has its own.
 * As a batch thread it also stops taking the processor from a query each time that it wakes. */
static inline void lower_thread_priority(int niceness)
{
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + niceness);
    if (niceness > 0)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

#endif
