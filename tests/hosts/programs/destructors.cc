// C++'s unwinding, for both a program and a plugin of a C program.
#include <stdexcept>
#include <unistd.h>

#include "tests/hosts/programs/destructors.h"
#include "tests/hosts/programs/host.h"

namespace
{

constexpr int depth = 10;

struct Counted {
    int &destroyed;

    ~Counted()
    {
        destroyed++;
    }
};

NAMED_FRAME void descend(int levels, int &destroyed, void (*leave)())
{
    Counted counted{destroyed};

    if (levels > 1)
        descend(levels - 1, destroyed, leave);
    else
        leave();
}

void throw_error()
{
    throw std::runtime_error("thrown");
}

void exit_thread()
{
    work();
    pthread_exit(nullptr);
}

void await_cancellation()
{
    work();
    pause();
    CHECK(!"woken");
}

template <void (*leave)()> void *descend_in_thread(void *destroyed)
{
    descend(depth, *static_cast<int *>(destroyed), leave);
    return destroyed;
}

} // namespace

void throw_and_catch(void)
{
    int destroyed = 0;

    try {
        descend(depth, destroyed, throw_error);
        CHECK(!"returned");
    } catch (const std::runtime_error &) {
        CHECK(destroyed == depth);
    }
}

void exit_a_thread(void)
{
    int destroyed = 0;

    CHECK(!join(start_thread(descend_in_thread<exit_thread>, &destroyed)));
    CHECK(destroyed == depth);
}

void cancel_a_thread(void)
{
    int destroyed = 0;
    pthread_t thread = start_thread(descend_in_thread<await_cancellation>, &destroyed);

    pthread_cancel(thread);
    CHECK(join(thread) == PTHREAD_CANCELED);
    CHECK(destroyed == depth);
}
