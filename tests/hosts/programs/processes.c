/* Hosts that make processes. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

#define KERNEL_SIGNAL_SET_SIZE 8

static void leave_at_once(void)
{
    _exit(7);
}

static void fork_several(void)
{
    pid_t children[] = {start_child(leave_at_once), start_child(work), start_child(churn_heap)};

    CHECK(await_child(children[0]) == 7);
    CHECK(await_child(children[1]) == 0);
    CHECK(await_child(children[2]) == 0);
}

HOST(fork_storm)
{
    hammer(2, fork_several);
}

HOST(forks_while_threads_allocate)
{
    hammer_for_ever(2, churn_heap);
    hammer(0, fork_several);
}

NAMED_FRAME static void in_grandchild(void)
{
    hammer(1, work);
    KEEP_FRAME();
}

static void fork_again(void)
{
    CHECK(await_child(start_child(in_grandchild)) == 0);
}

HOST(grandchild_does_the_work, .shows = COMPLETE ".*;in_grandchild;.*work$")
{
    CHECK(await_child(start_child(fork_again)) == 0);
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork) */
static void vfork_twice(void)
{
    pid_t child = vfork();

    if (child == 0)
        _exit(7);
    CHECK(await_child(child) == 7);
    child = vfork();
    if (child == 0) {
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    CHECK(await_child(child) == 0);
    work();
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork) */

HOST(vforks)
{
    hammer(1, vfork_twice);
}

static void spawn_shell(void)
{
    char *arguments[] = {"sh", "-c", "exit 7", NULL};
    pid_t child;

    CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ) == 0);
    CHECK(await_child(child) == 7);
    work();
}

HOST(spawns)
{
    hammer(1, spawn_shell);
}

HOST(uses_system_and_popen)
{
    while (running()) {
        FILE *output = popen("echo word | cat", "r");
        char line[16];

        CHECK(output && fgets(line, sizeof line, output) && strcmp(line, "word\n") == 0);
        CHECK(fgetc(output) == EOF && pclose(output) == 0);
        CHECK(system("exit 7") == W_EXITCODE(7, 0));
        work_for(2);
    }
}

/* A timer or a pending signal that outlived the exec would end the next program. */
HOST(execs_again_and_again)
{
    sigset_t blocked;

    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigisemptyset(&blocked));
    if (stage < 30) {
        work_for(stage % 6);
        exec_stage(stage + 1);
    }
    work_while_running();
}

static void *exec_soon(void *unused)
{
    (void)unused;
    work_for(10);
    exec_stage(stage + 1);
}

HOST(execs_from_a_thread)
{
    if (stage < 8) {
        hammer_for_ever(2, churn_heap);
        join(start_thread(exec_soon, NULL));
    }
    work_while_running();
}

static void exec_unprofiled_shell(void)
{
    work_for(12);
    execle("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 5000 ]; do i=$((i + 1)); done", NULL,
           (char *[]){NULL});
    _exit(1);
}

HOST(execs_an_unprofiled_program)
{
    while (running()) {
        CHECK(await_child(start_child(exec_unprofiled_shell)) == 0);
        work_for(5);
    }
}

/* As Chromium's launcher does, past glibc and so including glibc's own signals. */
static void reset_signals_and_exec(void)
{
    const uint64_t default_action[4] = {0};

    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, KERNEL_SIGNAL_SET_SIZE);
    work_for(2);
    execl("/bin/true", "true", NULL);
    _exit(1);
}

HOST(child_resets_signals_by_system_call)
{
    while (running()) {
        CHECK(await_child(start_child(reset_signals_and_exec)) == 0);
        work_for(2);
    }
}

HOST(waits_for_any_child)
{
    while (running()) {
        pid_t child = start_child(work);

        CHECK(wait(NULL) == child);
        CHECK(waitpid(-1, NULL, __WALL) < 0 && errno == ECHILD);
        work();
    }
}

NAMED_FRAME static void in_daemon(void)
{
    work_while_running();
    KEEP_FRAME();
}

static void become_daemon(void)
{
    CHECK(daemon(0, 1) == 0);
    /* It has left the watchdog's process group. */
    alarm(100);
    in_daemon();
    declare_undisturbed();
}

HOST(daemonizes, .shows = COMPLETE ".*;in_daemon;.*work$")
{
    int ends[2];
    char byte;

    CHECK(pipe(ends) == 0);
    CHECK(await_child(start_child(become_daemon)) == 0);
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 0);
    exit(0);
}

static void fork_without_handlers(void (*leave)(int))
{
    pid_t child = _Fork();

    if (child == 0) {
        work();
        leave(7);
    }
    CHECK(await_child(child) == 7);
    work();
}

/* Such a child has a copy of the profiler's state, and was never told. */
HOST(forks_without_handlers)
{
    while (running())
        fork_without_handlers(_exit);
    fork_without_handlers(exit);
}

static pthread_mutex_t held_over_forks = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&held_over_forks);
    work();
}

static void release_lock(void)
{
    churn_heap();
    pthread_mutex_unlock(&held_over_forks);
}

HOST(own_fork_handlers)
{
    CHECK(pthread_atfork(take_lock, release_lock, release_lock) == 0);
    hammer(1, fork_several);
}
