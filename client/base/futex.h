/* Waiting and waking that a signal handler may use, and that is no cancellation point. */
#ifndef FIELDPROF_CLIENT_BASE_FUTEX_H
#define FIELDPROF_CLIENT_BASE_FUTEX_H

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"

/* Sleeps while the word holds `value`, until the monotonic deadline at most. May return early. */
static inline void futex_wait(atomic_uint *word, unsigned value, uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);

    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
            deadline_ns == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

#endif
