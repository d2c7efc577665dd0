#include "client/reporter/origin.h"

#include <stdlib.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/base/file.h"

/* In /proc/self/stat, counting the spaces after the program's name. */
#define START_TIME_FIELD 20

/* The kernel's figure survives exec(). One older than this is a shell's, not the product's. */
#define LONGEST_LAUNCH (60 * SECOND)

struct moment moment_now(void)
{
    return (struct moment){now_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

/* Rounded down to the kernel's unit. 0 if it is unknown. */
static uint64_t kernel_start_ns(uint64_t unit_ns)
{
    char text[512];
    const char *field = file_read("/proc/self/stat", text, sizeof text) ? strrchr(text, ')') : NULL;

    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;

    uint64_t suspended_ns = excess(clock_ns(CLOCK_BOOTTIME), now_ns());

    return excess(strtoull(field, NULL, 10) * unit_ns, suspended_ns);
}

uint64_t origin_of_process(struct moment early)
{
    uint64_t unit_ns = SECOND / sysconf(_SC_CLK_TCK);
    uint64_t kernel_ns = kernel_start_ns(unit_ns);
    uint64_t if_never_waiting_ns = excess(early.time_ns, early.cpu_ns);

    if (!kernel_ns || kernel_ns > early.time_ns || early.time_ns - kernel_ns > LONGEST_LAUNCH)
        return greatest(if_never_waiting_ns, excess(early.time_ns, LONGEST_LAUNCH));
    return least(greatest(if_never_waiting_ns, kernel_ns), kernel_ns + unit_ns);
}
