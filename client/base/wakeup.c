#include "client/base/wakeup.h"

#include "client/base/futex.h"

static atomic_uint sent;

void wakeup_send(void)
{
    sent++;
    futex_wake(&sent);
}

unsigned wakeup_count(void)
{
    return sent;
}

void wakeup_wait(unsigned count, uint64_t deadline_ns)
{
    futex_wait(&sent, count, deadline_ns);
}
