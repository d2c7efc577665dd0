/* Runs real programs from a test. */
#ifndef FIELDPROF_TESTS_PROCESS_H
#define FIELDPROF_TESTS_PROCESS_H

#include <glib.h>
#include <jansson.h>

#define FIELDPROF_PROGRAM TOP_BUILD_DIR "/fieldprof"

struct outcome {
    int status; /* the exit code, or 128 plus the signal */
    char *out;
    char *err;
};

typedef struct outcome Outcome;
void outcome_free(struct outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

/* Runs a shell command line to its end. `fieldprof` on its PATH is the one under test. */
struct outcome *shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, failing the test unless the command succeeds. The caller frees its standard output. */
char *shell_output(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, for a command whose output doesn't matter. */
#define shell_ok(...) g_free(shell_output(__VA_ARGS__))

/* The same, for a command that prints JSON. The caller owns the reference. */
json_t *shell_json(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
