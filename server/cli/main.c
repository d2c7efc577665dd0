#include "server/cli/dispatch.h"

#include <signal.h>

int main(int argc, char **argv)
{
    /* Left ignored by a parent, it would lose the status of each child. */
    signal(SIGCHLD, SIG_DFL);
    return dispatch(argc > 0 ? argv + 1 : argv);
}
