/* Runs a host, and fails the test if it hangs or is disturbed. */
#ifndef FIELDPROF_TESTS_HOSTS_WATCHDOG_H
#define FIELDPROF_TESTS_HOSTS_WATCHDOG_H

#include <glib.h>
#include <stdbool.h>

struct watched {
    GPid pid; /* 0 once it has ended */
    int status;
    int output;
    int hold;
    gint64 deadline;
};

/* The host gets only these variables, and keeps running until it is released.
 * `is_contained` refuses it perf events, as containers do. */
struct watched watched_start(const char *program, const char *name, GStrvBuilder *variables,
                             bool is_contained);

/* Waits a moment. Returns false once the host has ended, or has been held for too long. */
bool watched_pause(struct watched *host);

/* Lets the host end, and checks how it did. */
void watched_release(struct watched *host);

#endif
