#include <errno.h>

#include "client/fieldprof.h"
#include "tests/hosts/programs/host.h"

void start_linked_reporter(void)
{
    errno = ENOTTY;
    CHECK(fieldprof_start(NULL) == 0);
    CHECK(errno == ENOTTY);
}
