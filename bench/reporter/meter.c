/* Times a profiler from outside, in any program. Preload it before the profiler.
 *
 * It wraps the handler of signal number METER_SIGNAL, and at exit writes to the file METER_OUTPUT:
 * the signals, the ns in their handlers, the ns of CPU time in all threads but the one that exits,
 * and that one's ns in the libraries' destructors, where both profilers write out their samples. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"

#define INSTALL_WAIT_MS 2000

/* glibc's sigaction() refuses its own signals. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action wrapped;
static atomic_ulong signals;
static atomic_ulong handler_ns;
static uint64_t exit_start_ns;

static void time_handler(int number, siginfo_t *info, void *context)
{
    uint64_t start = now_ns();

    wrapped.handler(number, info, context);
    handler_ns += now_ns() - start;
    signals++;
}

static void report(int status, void *path)
{
    uint64_t own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t others_ns = excess(clock_ns(CLOCK_PROCESS_CPUTIME_ID), own_ns);
    FILE *output = fopen(path, "w");

    (void)status;
    if (!output)
        abort();
    fprintf(output, "%lu %lu %lu %lu\n", (unsigned long)signals, (unsigned long)handler_ns,
            (unsigned long)others_ns, (unsigned long)(own_ns - exit_start_ns));
    fclose(output);
}

static int is_profilers(long number)
{
    Dl_info info;

    syscall(SYS_rt_sigaction, number, NULL, &wrapped, sizeof wrapped.mask);
    return dladdr(wrapped.handler, &info) && strstr(basename(info.dli_fname), "prof");
}

/* The first library to be preloaded has the last constructor and the first destructor. */
__attribute__((constructor)) static void start(void)
{
    const char *signal_text = getenv("METER_SIGNAL");
    long number = signal_text ? strtol(signal_text, NULL, 10) : 0;

    for (int waited = 0; !is_profilers(number); waited++) {
        if (waited == INSTALL_WAIT_MS)
            abort();
        usleep(1000);
    }

    struct kernel_action ours = wrapped;

    ours.handler = time_handler;
    syscall(SYS_rt_sigaction, number, &ours, NULL, sizeof ours.mask);
    on_exit(report, getenv("METER_OUTPUT"));
}

__attribute__((destructor)) static void note_exit(void)
{
    exit_start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}
