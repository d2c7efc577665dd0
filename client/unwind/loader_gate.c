#include "client/unwind/loader_gate.h"

#include "client/base/futex.h"

#define LONGEST_FORK_DELAY (200 * MILLISECOND)

static atomic_uint is_entered;
static atomic_uint forks_under_way;
static atomic_bool host_is_ending;
static bool is_broken;

bool loader_gate_enter(bool needs_loader)
{
    is_entered = true;
    if (!forks_under_way && !is_broken && !(needs_loader && host_is_ending))
        return true;
    loader_gate_leave();
    return false;
}

void loader_gate_leave(void)
{
    is_entered = false;
    if (forks_under_way)
        futex_wake(&is_entered);
}

void loader_gate_set_ending(bool is_ending)
{
    host_is_ending = is_ending;
}

void loader_gate_before_fork(void)
{
    uint64_t deadline = now_ns() + LONGEST_FORK_DELAY;

    forks_under_way++;
    while (is_entered && now_ns() < deadline)
        futex_wait(&is_entered, true, deadline);
}

void loader_gate_after_fork(bool in_child)
{
    if (!in_child) {
        forks_under_way--;
        return;
    }
    is_broken |= is_entered;
    is_entered = false;
    forks_under_way = 0;
}
