/* The guest's steps that call the reporter, or end or split the process. */
#include "tests/sampler/guest.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/fieldprof.h"

static struct fieldprof_options options = {.size = sizeof options};
static char **next_step;

#define STEP(name, statement)                                                                      \
    static void step_##name(long number)                                                           \
    {                                                                                              \
        (void)number;                                                                              \
        statement;                                                                                 \
    }

/* These print their name and result. */
#define CALL(name, call) STEP(name, printf(#name " %d\n", call))

CALL(start, fieldprof_start(&options))
CALL(stop, fieldprof_stop(number))
CALL(sample_now, fieldprof_sample_now(number))
CALL(renderer, fieldprof_set_process(FIELDPROF_PROCESS_RENDERER, "tab"))
CALL(label, fieldprof_set_label("scene", "forest"))
STEP(done, fieldprof_startup_done())
STEP(consent, fieldprof_set_consent(number))
STEP(idle_begin, fieldprof_idle_begin())
STEP(idle_end, fieldprof_idle_end())
STEP(task_begin, FIELDPROF_TASK_BEGIN("test", "task", number))
STEP(task_end, FIELDPROF_END())
STEP(watch, fieldprof_tasks_watch_always(1))
STEP(version, options.version = "from-options")
STEP(no_renderers, options.process_fraction[FIELDPROF_PROCESS_RENDERER] = FIELDPROF_OFF)
STEP(channel, options.parent_descriptor = fieldprof_child_descriptor())
STEP(_exit, (fflush(stdout), _exit(number)))
STEP(kill, (fflush(stdout), raise(SIGKILL)))
STEP(exec, (fflush(stdout), next_step[-1] = "guest", execv("/proc/self/exe", next_step - 1)))

/* The child takes the steps up to "parent", and the parent waits for it and takes the rest. */
static void step_fork(long unused)
{
    int status;

    (void)unused;
    fflush(stdout);
    if (fork() == 0)
        return;
    if (wait(&status) < 0 || status != 0)
        exit(EXIT_FAILURE);
    while (strcmp(*next_step++, "parent") != 0)
        continue;
}

STEP(parent, exit(EXIT_SUCCESS))

static void forbid(long call, unsigned verdict)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
        exit(EXIT_FAILURE);
}

STEP(sandbox,
     (forbid(SYS_openat, SECCOMP_RET_ERRNO | 1), forbid(SYS_socket, SECCOMP_RET_ERRNO | 1)))
STEP(no_perf, forbid(SYS_perf_event_open, SECCOMP_RET_KILL_PROCESS))

// clang-format off
#define LISTED(name) {#name, step_##name}
static const struct step control_steps[] = {
    LISTED(start), LISTED(stop), LISTED(sample_now), LISTED(renderer), LISTED(label), LISTED(done),
    LISTED(consent), LISTED(idle_begin), LISTED(idle_end), LISTED(task_begin), LISTED(task_end),
    LISTED(watch), LISTED(version), LISTED(no_renderers), LISTED(channel), LISTED(_exit),
    LISTED(kill), LISTED(exec), LISTED(fork), LISTED(parent), LISTED(sandbox), LISTED(no_perf), {0},
};
// clang-format on

static const struct step *find_step(const struct step *step, const char *word)
{
    size_t size = strcspn(word, "=");

    while (step->name && (strlen(step->name) != size || strncmp(step->name, word, size) != 0))
        step++;
    return step->name ? step : NULL;
}

int main(int count, char **arguments)
{
    (void)count;
    for (next_step = arguments + 1; *next_step;) {
        const char *word = *next_step++;
        const char *equals = strchr(word, '=');
        const struct step *step = find_step(control_steps, word);

        if (!step && !(step = find_step(workload_steps, word))) {
            fprintf(stderr, "no step %s\n", word);
            return EXIT_FAILURE;
        }
        step->take(equals ? strtol(equals + 1, NULL, 10) : 0);
    }
    return EXIT_SUCCESS;
}
