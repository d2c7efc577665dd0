/* All that libfieldprof-preload.so adds to the library. */
#include <errno.h>

#include "client/reporter/control.h"

__attribute__((constructor)) static void start_with_program(void)
{
    int saved_errno = errno;

    control_preload();
    errno = saved_errno;
}

void fieldprof_preload_yield_(const void *asker)
{
    control_yield(asker);
}
