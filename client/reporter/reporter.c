#include "client/reporter/reporter.h"

#include "client/base/futex.h"
#include "client/base/wakeup.h"
#include "client/own_thread.h"
#include "client/reporter/windows.h"
#include "client/reporter/wishes.h"

/* Spooling takes a millisecond. This is for a stalled disk, and for a host that ends in a signal
 * handler while it holds a lock that we need. */
#define LONGEST_WAIT (2 * SECOND)

struct wishes wishes;

static _Atomic pid_t process;
static atomic_uint pending_requests;
static atomic_uint asked;
static atomic_uint served;

/* Returns when there is next something to do. */
static uint64_t serve(unsigned requests)
{
    if (requests & REQUEST_DISCARD) {
        windows_discard();
    } else if (requests & REQUEST_FINISH) {
        windows_finish();
    } else {
        if (requests & REQUEST_CHECKPOINT)
            windows_checkpoint();
        return windows_step();
    }
    wishes.is_on = false;
    return NEVER;
}

static void run(void *unused)
{
    (void)unused;
    windows_open();
    for (;;) {
        unsigned wakeups = wakeup_count();
        unsigned ticket = asked;
        unsigned requests = atomic_exchange(&pending_requests, 0);
        uint64_t next_ns = serve(requests);

        if (requests & REQUEST_QUIT)
            process = 0;
        if (atomic_exchange(&served, ticket) != ticket)
            futex_wake(&served);
        if (requests & REQUEST_QUIT)
            return;
        wakeup_wait(wakeups, next_ns);
    }
}

int reporter_launch(int keep_descriptor)
{
    if (reporter_is_here())
        return 0;
    served = asked;

    int error = own_thread_start(run, NULL, keep_descriptor);

    if (!error)
        process = getpid();
    return error;
}

bool reporter_is_here(void)
{
    return process == getpid();
}

bool reporter_ask(unsigned requests)
{
    uint64_t deadline_ns = now_ns() + LONGEST_WAIT;

    if (!reporter_is_here())
        return true;
    pending_requests |= requests;

    unsigned ticket = ++asked;

    wakeup_send();
    for (unsigned done; (int)((done = served) - ticket) < 0 && process;) {
        if (now_ns() >= deadline_ns)
            return false;
        futex_wait(&served, done, deadline_ns);
    }
    return true;
}

bool reporter_is_awaited(void)
{
    return served != asked;
}

void reporter_after_fork(void)
{
    process = 0;
    pending_requests = 0;
    wishes.is_on = false;
    windows_after_fork();
}
