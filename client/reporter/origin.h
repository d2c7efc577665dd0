/* When this process began. For the reporter's thread, since it reads files. */
#ifndef FIELDPROF_CLIENT_REPORTER_ORIGIN_H
#define FIELDPROF_CLIENT_REPORTER_ORIGIN_H

#include <stdint.h>

/* The monotonic clock, and the process's CPU clock at the same moment. */
struct moment {
    uint64_t time_ns;
    uint64_t cpu_ns;
};

/* Any thread. */
struct moment moment_now(void);

/* When the process started, given an early moment of its life. */
uint64_t origin_of_process(struct moment early);

#endif
