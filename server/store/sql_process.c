/* The child reads the statement from standard input, and writes the result, or else a message, to
 * standard output. Both are files in memory. Its exit code tells which, and the error's code. */
#include "server/store/sql_process.h"

#include "server/profile/priority.h"
#include "server/store/sql_result.h"
#include "server/store/sql_sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/oom.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROCESS_NAME "fieldprof-sql"
#define NICENESS 10
/* SQLite's heap, and the stacks that `samples` and `markers` load. */
#define MAX_DATA_BYTES (4 * MAX_SQL_HEAP_BYTES)
/* Of each file in which a large sort spills. */
#define MAX_SPILL_BYTES ((uint64_t)4 << 30)
#define SPILL_SHARE_OF_FREE_SPACE 8
#define EXIT_CODE_BASE (ERROR_BAD_INPUT - 64)

enum child_argument {
    CHILD_NAME,
    CHILD_DATABASE,
    CHILD_ROWS,
    CHILD_SECONDS,
    CHILD_ARGUMENTS,
};

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, value);
    setrlimit(resource, &limit);
}

/* The spill may share a disk with the database. */
static uint64_t spill_limit(const char *database)
{
    struct statvfs disk = {0};

    statvfs(database, &disk);
    return CLAMP((uint64_t)disk.f_bavail * disk.f_frsize / SPILL_SHARE_OF_FREE_SPACE,
                 2 * MAX_SQL_RESULT_BYTES, MAX_SPILL_BYTES);
}

static void confine(const char *database, unsigned seconds)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");

    /* If the machine runs out of memory, this goes before the collector does. */
    if (score) {
        fprintf(score, "%d", OOM_SCORE_ADJ_MAX);
        fclose(score);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(seconds);
    lower_thread_priority(NICENESS);
    signal(SIGXFSZ, SIG_IGN);
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_FSIZE, spill_limit(database));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    set_limit(RLIMIT_DATA, MAX_DATA_BYTES);
#endif
    sqlite3_hard_heap_limit64(MAX_SQL_HEAP_BYTES);
}

static GBytes *map_file(int file, GError **error)
{
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(file, FALSE, error);

    return mapping ? g_mapped_file_get_bytes(mapping) : NULL;
}

/* Closes nothing: the process is about to end. */
static bool answer(const char *database, size_t rows, GError **error)
{
    GBytes *text = map_file(STDIN_FILENO, error);
    sqlite3_stmt *statement = text ? sql_sandbox_prepare(database, text, error) : NULL;

    return statement && sql_result_write(statement, rows, stdout, error);
}

/* Runs before main(), so that every program which links this file can be its own child. */
__attribute__((constructor)) static void run_as_child(int count, char **arguments)
{
    GError *error = NULL;

    if (count != CHILD_ARGUMENTS || strcmp(arguments[CHILD_NAME], PROCESS_NAME) != 0)
        return;
    confine(arguments[CHILD_DATABASE], strtoul(arguments[CHILD_SECONDS], NULL, 10));
    if (answer(arguments[CHILD_DATABASE], strtoull(arguments[CHILD_ROWS], NULL, 10), &error))
        _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    rewind(stdout);
    if (ftruncate(STDOUT_FILENO, 0) != 0 || fputs(error->message, stdout) < 0 || fflush(stdout))
        _exit(EXIT_FAILURE);
    _exit((error->domain == FIELDPROF_ERROR ? error->code : ERROR_INTERNAL) - EXIT_CODE_BASE);
}

/* Not g_spawn_async(), which would fork: that stalls every thread of a large collector. */
static int spawn(pid_t *child, char *const *arguments, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int failure = posix_spawn(child, "/proc/self/exe", &actions, &attributes, arguments, environ);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool check_status(int status, GBytes *output, const struct sql_limits *limits,
                         GError **error)
{
    int ending = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    int code = WEXITSTATUS(status) + EXIT_CODE_BASE;

    if (status == 0)
        return true;
    if (ending == SIGALRM)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "the statement took longer than its timeout of %u s", limits->seconds);
    /* GLib's way out when an allocation fails. */
    if (ending == SIGTRAP || ending == SIGABRT)
        return refuse(error, ERROR_UNPROCESSABLE, SQL_OUT_OF_MEMORY);
    if (ending || code < ERROR_BAD_INPUT || g_bytes_get_size(output) == 0)
        return refuse(error, ERROR_INTERNAL, "the statement's process failed: %s",
                      ending ? g_strsignal(ending) : "it gave no reason");
    return refuse(error, code, "%.*s", (int)g_bytes_get_size(output),
                  (const char *)g_bytes_get_data(output, NULL));
}

static GBytes *run_child(const char *database, GBytes *statement, const struct sql_limits *limits,
                         int input, int output, GError **error)
{
    g_autofree char *rows = g_strdup_printf("%zu", limits->rows);
    g_autofree char *seconds = g_strdup_printf("%u", limits->seconds);
    char *arguments[CHILD_ARGUMENTS + 1] = {PROCESS_NAME, (char *)database, rows, seconds};
    gsize size = 0;
    const void *text = g_bytes_get_data(statement, &size);
    bool ready = input >= 0 && output >= 0 && write(input, text, size) == (ssize_t)size;
    pid_t child = 0;
    int status = 0;
    int failure = ready ? spawn(&child, arguments, input, output) : errno;

    if (!ready || failure || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child) {
        set_error(error, ERROR_UNAVAILABLE, "cannot run a process for the statement: %s",
                  g_strerror(failure ? failure : errno));
        return NULL;
    }

    g_autoptr(GBytes) result = map_file(output, error);

    return result && check_status(status, result, limits, error) ? g_steal_pointer(&result) : NULL;
}

GBytes *sql_run(struct store *store, GBytes *statement, const struct sql_limits *limits,
                GError **error)
{
    if (!store_refresh_views(store, error))
        return NULL;

    int input = memfd_create("statement", MFD_CLOEXEC);
    int output = memfd_create("result", MFD_CLOEXEC);
    GBytes *result = run_child(store_path(store), statement, limits, input, output, error);

    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return result;
}
