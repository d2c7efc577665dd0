/* Hosts that are linked with the C++ runtime. */
#include "tests/hosts/programs/destructors.h"
#include "tests/hosts/programs/host.h"

HOST(throws_exceptions, .shows = COMPLETE ".*;throw_and_catch;.*;__cxa_throw;")
{
    hammer(3, throw_and_catch);
}

HOST(pthread_exit_runs_destructors)
{
    hammer(1, exit_a_thread);
}

HOST(cancellation_runs_destructors)
{
    hammer(1, cancel_a_thread);
}
