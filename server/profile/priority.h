/* Lets queries go before other work. */
#ifndef FIELDPROF_PROFILE_PRIORITY_H
#define FIELDPROF_PROFILE_PRIORITY_H

#include <sys/resource.h>
#include <unistd.h>

/* Makes the calling thread this much nicer than the process's first. On Linux each has its own. */
static inline void lower_thread_priority(int niceness)
{
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()) + niceness);
}

#endif
