#include "tests/support/process.h"

#include "tests/support/suite.h"

#include <sys/wait.h>

/* Check's messages have a size limit, so failures quote only this much. */
#define QUOTED_BYTES 1500

void outcome_free(struct outcome *outcome)
{
    g_free(outcome->out);
    g_free(outcome->err);
    g_free(outcome);
}

static struct outcome *run(const char *command)
{
    struct outcome *outcome = g_new0(struct outcome, 1);
    g_autofree char *path = g_strconcat(TOP_BUILD_DIR ":", g_getenv("PATH"), NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "PATH", path, TRUE);
    char *arguments[] = {"/bin/bash", "-o", "pipefail", "-c", (char *)command, NULL};
    g_autoptr(GError) error = NULL;
    int status = 0;

    assert_ok(g_spawn_sync(NULL, arguments, environment, G_SPAWN_DEFAULT, NULL, NULL, &outcome->out,
                           &outcome->err, &status, &error),
              error);
    outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return outcome;
}

static char *run_for_output(const char *command)
{
    g_autoptr(Outcome) outcome = run(command);

    ck_assert_msg(outcome->status == 0, "%.*s: status %d: %.*s", QUOTED_BYTES, command,
                  outcome->status, QUOTED_BYTES, outcome->err);
    return g_steal_pointer(&outcome->out);
}

#define FORMAT_COMMAND(command, format)                                                            \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *(command) = g_strdup_vprintf(format, arguments);                              \
    va_end(arguments)

struct outcome *shell(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    return run(command);
}

char *shell_output(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    return run_for_output(command);
}

json_t *shell_json(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    g_autofree char *text = run_for_output(command);
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);

    ck_assert_msg(json, "%.*s: %s: %.*s", QUOTED_BYTES, command, error.text, QUOTED_BYTES, text);
    return json;
}
