/* Runs a program under the preloaded reporter, to the end of its last descendant. */
#ifndef FIELDPROF_CLI_RUN_PROGRAM_H
#define FIELDPROF_CLI_RUN_PROGRAM_H

#include "server/profile/error.h"
#include "server/profile/labels.h"

/* What a shell exits with when it can't start a program. */
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct program_end {
    int wait_status;
    int64_t cpu_ns; /* the kernel's figure, with all descendants */
};

/* The environment that makes a program report into `folder`. The caller frees it. */
char **run_environment(const char *program, const char *folder, const struct labels *labels,
                       GError **error);

/* Passes on the signals that this process is sent meanwhile. Fails only if the program can't be
 * started, with ERROR_NOT_FOUND if there is none. No other thread may be running. */
bool run_program(char **arguments, char **environment, struct program_end *end, GError **error);

/* Dies of the program's signal if it did, and otherwise returns its exit status. */
int run_end_alike(const struct program_end *end);

#endif
