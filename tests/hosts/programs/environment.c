/* Hosts that change their surroundings. */
#include <errno.h>
#include <grp.h>
#include <locale.h>
#include <netdb.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

#define NOBODY 65534

/* Where there are none to drop, this has the same effect on /proc. */
static void drop_privileges(void)
{
    if (getuid() == 0) {
        CHECK(setgroups(0, NULL) == 0);
        CHECK(setgid(NOBODY) == 0);
        CHECK(setuid(NOBODY) == 0);
    }
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
}

HOST(drops_privileges)
{
    drop_privileges();
    hammer(2, work);
}

NAMED_FRAME static void unprivileged(void)
{
    work_while_running();
    KEEP_FRAME();
}

HOST(drops_privileges_later, .shows = COMPLETE ".*;unprivileged;.*work$")
{
    hammer_for_ever(1, work);
    work_for(60);
    drop_privileges();
    unprivileged();
}

/* glibc signals every thread for each call, and waits for them all. */
static void set_same_user(void)
{
    CHECK(setresuid(-1, geteuid(), -1) == 0);
    work();
}

HOST(changes_user_again_and_again, .network = "by name")
{
    hammer_for_ever(1, work);
    hammer(0, set_same_user);
}

HOST(changes_directory, .setting = "FIELDPROF_SPOOL=relative", .spools = ";work_for;")
{
    char path[8];

    while (running()) {
        CHECK(chdir("/proc") == 0);
        work();
        CHECK(getcwd(path, sizeof path) && strcmp(path, "/proc") == 0);
        CHECK(chdir("/") == 0);
    }
    work_for(40);
}

HOST(changes_umask)
{
    for (mode_t mask = umask(0777); running(); mask ^= 0777) {
        umask(mask);
        work();
        CHECK(umask(mask) == mask);
    }
}

/* The array of variables keeps moving, and what it leaves behind is overwritten. */
static void grow_environment(void)
{
    char name[16];

    for (int i = 0; i < 100; i++) {
        snprintf(name, sizeof name, "VARIABLE_%d", i);
        CHECK(setenv(name, "value", true) == 0);

        char *volatile litter = malloc(8 * (size_t)i + 8);

        memset(litter, 0x55, 8 * (size_t)i + 8);
        free(litter);
    }
    CHECK(getenv("VARIABLE_0"));
}

HOST(setenv_and_clearenv_loop, .network = "by name")
{
    while (running()) {
        for (int i = 0; i < 10; i++) {
            grow_environment();
            CHECK(clearenv() == 0);
        }
        work();
    }
}

/* As setproctitle() does. */
HOST(overwrites_arguments_and_environment)
{
    for (char **variable = environ; *variable; variable++)
        memset(*variable, 'x', strlen(*variable));
    memset(program_invocation_name, 'x', strlen(program_invocation_name));
    work_while_running();
}

HOST(changes_locale_and_time_zone)
{
    for (time_t epoch = 0; running();) {
        CHECK(setlocale(LC_ALL, "C.UTF-8") && setenv("TZ", "EAST-3", true) == 0);

        const struct tm *shared = localtime(&epoch);

        work();
        CHECK(shared->tm_hour == 3 && shared->tm_year == 70);
        CHECK(setlocale(LC_ALL, "C") && unsetenv("TZ") == 0);
    }
}

static void look_up_loopback(void)
{
    struct addrinfo *found;

    CHECK(getaddrinfo("127.0.0.1", "80", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found) ==
          0);
    freeaddrinfo(found);
    CHECK(getgrgid(0));
}

HOST(uses_the_name_service, .network = "by name")
{
    hammer(0, look_up_loopback);
}

/* systemd's @debug set and its kin, in every thread, on pain of death. */
static void forbid_debugging(void)
{
    const int calls[] = {SCMP_SYS(ptrace),
                         SCMP_SYS(perf_event_open),
                         SCMP_SYS(process_vm_readv),
                         SCMP_SYS(process_vm_writev),
                         SCMP_SYS(pidfd_getfd),
                         SCMP_SYS(kcmp),
                         SCMP_SYS(bpf),
                         SCMP_SYS(userfaultfd),
                         SCMP_SYS(mincore)};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    CHECK(filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0);
    for (size_t i = 0; i < LENGTH(calls); i++)
        CHECK(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, calls[i], 0) == 0);
    CHECK(seccomp_load(filter) == 0);
    seccomp_release(filter);
}

static void *work_and_nap(void *unused)
{
    work_for(3);
    nap(2000);
    return unused;
}

static void run_a_thread(void)
{
    join(start_thread(work_and_nap, NULL));
}

HOST(starts_under_seccomp)
{
    if (!stage) {
        forbid_debugging();
        exec_stage(1);
    }
    hammer(1, run_a_thread);
}

HOST(installs_seccomp_later)
{
    hammer_for_ever(2, run_a_thread);
    work_for(20);
    forbid_debugging();
    hammer(0, run_a_thread);
}
