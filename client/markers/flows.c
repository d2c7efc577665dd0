#include <errno.h>
#include <stdatomic.h>
#include <sys/random.h>

#include "client/base/clock.h"
#include "client/fieldprof-markers.h"
#include "client/markers/record.h"

/* Ids count up from a random place. Two processes that each make a million meet with odds of
 * one in ten million million. */
static _Atomic uint64_t last_id;

void flows_reseed(void)
{
    int saved_errno = errno;
    uint64_t start;

    if (getrandom(&start, sizeof start, GRND_NONBLOCK) != sizeof start)
        start = clock_ns(CLOCK_REALTIME) * UINT64_C(0x9e3779b97f4a7c15);
    last_id = start;
    errno = saved_errno;
}

uint64_t fieldprof_flow_new(void)
{
    /* Only before the reporter has started. */
    if (!atomic_load_explicit(&last_id, memory_order_relaxed))
        flows_reseed();

    uint64_t id = ++last_id;

    return id ? id : ++last_id;
}
