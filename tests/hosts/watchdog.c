#include "tests/hosts/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/suite.h"

#define PAUSE_US 10000

/* Both are far beyond what a loaded machine needs, and under the reporter's network timeouts. */
#define HOLD_LIMIT_S 30
#define END_LIMIT_S 30

static gint64 seconds_from_now(int seconds)
{
    return g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
}

static scmp_filter_ctx container_filter(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(perf_event_open), 0),
                     0);
    return filter;
}

static void isolate(void *filter)
{
    if (filter && seccomp_load(filter) != 0)
        _exit(1);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

struct watched watched_start(const char *program, const char *name, GStrvBuilder *variables,
                             bool is_contained)
{
    struct watched host = {.hold = open("hold", O_RDWR | O_CREAT | O_CLOEXEC, 0644),
                           .deadline = seconds_from_now(HOLD_LIMIT_S)};
    g_autofree char *hold_path = g_canonicalize_filename("hold", NULL);
    g_autofree char *hold = g_strconcat("HOST_HOLD=", hold_path, NULL);
    const char *arguments[] = {program, name, NULL};
    g_autoptr(GError) error = NULL;
    scmp_filter_ctx filter = is_contained ? container_filter() : NULL;
    int ends[2];

    ck_assert_int_eq(pwrite(host.hold, "1", 1, 0), 1);
    ck_assert_int_eq(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
    g_strv_builder_add(variables, hold);

    g_auto(GStrv) environment = g_strv_builder_end(variables);

    assert_ok(g_spawn_async_with_pipes_and_fds(NULL, arguments, (const char *const *)environment,
                                               G_SPAWN_DO_NOT_REAP_CHILD, isolate, filter, -1,
                                               ends[1], ends[1], NULL, NULL, 0, &host.pid, NULL,
                                               NULL, NULL, &error),
              error);
    seccomp_release(filter);
    close(ends[1]);
    host.output = ends[0];
    return host;
}

bool watched_pause(struct watched *host)
{
    g_usleep(PAUSE_US);
    if (host->pid && waitpid(host->pid, &host->status, WNOHANG) == host->pid)
        host->pid = 0;
    return host->pid && g_get_monotonic_time() < host->deadline;
}

void watched_release(struct watched *host)
{
    char output[2000] = "";

    ck_assert_int_eq(pwrite(host->hold, "", 1, 0), 1);
    host->deadline = seconds_from_now(END_LIMIT_S);
    while (watched_pause(host))
        continue;
    if (host->pid)
        kill(-host->pid, SIGKILL);
    if (read(host->output, output, sizeof output - 1) < 0)
        output[0] = '\0';
    close(host->output);
    close(host->hold);
    ck_assert_msg(!host->pid, "it hung. %s", output);
    ck_assert_msg(WIFEXITED(host->status), "it died of signal %d. %s", WTERMSIG(host->status),
                  output);
    ck_assert_msg(host->status == 0, "it exited with %d. %s", WEXITSTATUS(host->status), output);
    ck_assert_str_eq(output, "undisturbed\n");
}
