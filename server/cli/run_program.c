#include "server/cli/run_program.h"

#include "server/cli/output.h"
#include "server/profile/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELOAD_NAME "libfieldprof-preload.so"
#define SIGNAL_EXIT_BASE 128
#define STRAGGLER_NOTICE_S 2

static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* In a build tree, in an installation that was moved, or where it was installed. */
static char *find_preload(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/");
    g_autofree char *built = g_build_filename(folder, ".libs", NULL);
    g_autofree char *moved = g_canonicalize_filename(LIBRARY_FOLDER_FROM_BIN, folder);
    const char *const places[] = {built, moved, LIBRARY_FOLDER};

    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i], PRELOAD_NAME, NULL);

        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    set_error(error, ERROR_INTERNAL, PRELOAD_NAME " is not in " LIBRARY_FOLDER);
    return NULL;
}

static bool add_preload(char ***environment, GError **error)
{
    g_autofree char *path = find_preload(error);
    const char *others = g_environ_getenv(*environment, "LD_PRELOAD");

    if (!path)
        return false;
    if (strpbrk(path, " :"))
        return refuse(error, ERROR_INTERNAL,
                      "LD_PRELOAD cannot name %s, whose path has a space or a colon", path);

    /* Ours goes last, since a sanitizer's runtime insists on being first. */
    g_autofree char *all =
        others && *others ? g_strconcat(others, ":", path, NULL) : g_strdup(path);

    *environment = g_environ_setenv(*environment, "LD_PRELOAD", all, TRUE);
    return true;
}

static bool add_labels(char ***environment, const struct labels *labels, GError **error)
{
    g_autoptr(GString) lines = g_string_new(g_environ_getenv(*environment, "FIELDPROF_LABELS"));

    for (size_t i = 0; i < labels->count; i++) {
        const struct label *label = &labels->items[i];

        if (strchr(label->name, '\n') || strchr(label->value, '\n'))
            return refuse(error, ERROR_BAD_INPUT, "the label %s has a line break in it",
                          label->name);
        if (strcmp(label->name, "product") == 0)
            *environment = g_environ_setenv(*environment, "FIELDPROF_PRODUCT", label->value, TRUE);
        else if (strcmp(label->name, "version") == 0)
            *environment = g_environ_setenv(*environment, "FIELDPROF_VERSION", label->value, TRUE);
        else
            g_string_append_printf(lines, "%s%s=%s", lines->len ? "\n" : "", label->name,
                                   label->value);
    }
    if (lines->len)
        *environment = g_environ_setenv(*environment, "FIELDPROF_LABELS", lines->str, TRUE);
    return true;
}

char **run_environment(const char *program, const char *folder, const struct labels *labels,
                       GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *name = g_path_get_basename(program);

    environment = g_environ_unsetenv(environment, "FIELDPROF_URL");
    environment = g_environ_unsetenv(environment, "FIELDPROF_DESCRIPTOR");
    environment = g_environ_setenv(environment, "FIELDPROF_SPOOL", folder, TRUE);
    environment = g_environ_setenv(environment, "FIELDPROF_RUN", folder, TRUE);
    /* Else each child would be a product of its own. */
    environment = g_environ_setenv(environment, "FIELDPROF_PRODUCT", name, FALSE);
    if (!add_preload(&environment, error) || !add_labels(&environment, labels, error))
        return NULL;
    return g_steal_pointer(&environment);
}

/* Not posix_spawn(), which leaves glibc's own signals ignored, and runs no script without "#!". */
static pid_t start(char **arguments, char **environment, const sigset_t *mask,
                   sighandler_t on_child)
{
    int failure_pipe[2];
    int failure = 0;

    if (pipe2(failure_pipe, O_CLOEXEC) != 0)
        return -errno;

    pid_t child = fork();

    if (child == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(arguments[0], arguments, environment);
        failure = errno;
        _exit(write(failure_pipe[1], &failure, sizeof failure) < 0 ? EXIT_FAILURE : EXIT_NOT_FOUND);
    }
    if (child < 0)
        failure = errno;
    close(failure_pipe[1]);
    if (read(failure_pipe[0], &failure, sizeof failure) > 0)
        waitpid(child, NULL, 0);
    close(failure_pipe[0]);
    return failure ? -failure : child;
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

/* Clears `program` once that has ended. Returns whether any descendant is left. */
static bool reap(pid_t *program, struct program_end *end)
{
    struct rusage usage;
    int status = 0;
    pid_t ended = 0;

    while ((ended = wait4(-1, &status, WNOHANG, &usage)) > 0) {
        end->cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
        if (ended == *program) {
            end->wait_status = status;
            *program = 0;
        }
    }
    return ended == 0;
}

static void wait_for_all(pid_t program, const sigset_t *signals, struct program_end *end)
{
    const struct timespec patience = {.tv_sec = STRAGGLER_NOTICE_S};
    bool interrupted = false;
    bool told = false;

    while (reap(&program, end)) {
        siginfo_t sent;
        int number = sigtimedwait(signals, &sent, program || told ? NULL : &patience);

        if (number < 0 && errno == EAGAIN) {
            if (interrupted)
                return;
            print_notice("waiting for processes that the program left running; interrupt to go on "
                         "without them");
            told = true;
        } else if (number > 0 && number != SIGCHLD) {
            if (!program)
                return;
            interrupted |= number != SIGUSR1 && number != SIGUSR2;
            /* What the terminal sends, the program has had too. */
            if (sent.si_code != SI_KERNEL)
                kill(program, number);
        }
    }
}

bool run_program(char **arguments, char **environment, struct program_end *end, GError **error)
{
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigset_t before;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_signals); i++)
        sigaddset(&signals, passed_signals[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t program = start(arguments, environment, &before, on_child);

    *end = (struct program_end){0};
    if (program > 0)
        wait_for_all(program, &signals, end);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    /* A signal that ended the program may still be pending here. It mustn't end the delivery. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return program > 0 || refuse(error, program == -ENOENT ? ERROR_NOT_FOUND : ERROR_BAD_INPUT,
                                 "cannot run %s: %s", arguments[0], g_strerror(-program));
}

int run_end_alike(const struct program_end *end)
{
    if (!WIFSIGNALED(end->wait_status))
        return WEXITSTATUS(end->wait_status);
    /* Any core file is to be the program's, not ours. */
    prctl(PR_SET_DUMPABLE, 0);
    fflush(NULL);
    signal(WTERMSIG(end->wait_status), SIG_DFL);
    raise(WTERMSIG(end->wait_status));
    return SIGNAL_EXIT_BASE + WTERMSIG(end->wait_status);
}
