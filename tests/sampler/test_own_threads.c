/* Races between the host and the starting and ending of the reporter's own threads. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/own_thread.h"
#include "tests/support/suite.h"

#define RACING_TIME SECOND
#define HOST_COUNT 100
#define END_LIMIT (60 * SECOND)

static atomic_uint ended;

static void end_at_once(void *unused)
{
    (void)unused;
    ended++;
}

static void start_threads_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        if (own_thread_start(end_at_once, NULL, -1) != 0)
            sched_yield();
}

/* The host is a child, since a hung one may have no thread left to take a signal. */
static void assert_ends(void (*host)(void))
{
    uint64_t deadline_ns = now_ns() + END_LIMIT;
    pid_t child = fork();
    int status;

    if (child == 0) {
        if (own_thread_start(start_threads_for_ever, NULL, -1) != 0)
            _exit(EXIT_FAILURE);
        while (!ended)
            usleep(100);
        host();
    }
    while (waitpid(child, &status, WNOHANG) != child) {
        if (now_ns() > deadline_ns) {
            kill(child, SIGKILL);
            ck_abort_msg("the host hung");
        }
        usleep(1000);
    }
    ck_assert_int_eq(status, 0);
}

static void set_user_again_and_again(void)
{
    for (uint64_t until_ns = now_ns() + RACING_TIME; now_ns() < until_ns;)
        if (setresuid(-1, geteuid(), -1) != 0)
            _exit(EXIT_FAILURE);
    _exit(EXIT_SUCCESS);
}

START_TEST(setuid_does_not_wait_for_a_thread_that_ends)
{
    assert_ends(set_user_again_and_again);
}
END_TEST

static void fail_at_exit(void)
{
    _exit(EXIT_FAILURE);
}

static void linger_at_exit(void)
{
    usleep(2000);
    _exit(EXIT_SUCCESS);
}

static void end_last_thread(void)
{
    /* Only a second exit(), beside the first, gets to the handler that fails. */
    atexit(fail_at_exit);
    atexit(linger_at_exit);
    pthread_exit(NULL);
}

START_TEST(the_process_exits_once_with_the_hosts_last_thread)
{
    for (int i = 0; i < HOST_COUNT; i++)
        assert_ends(end_last_thread);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("own threads");
    TCase *all = suite_add_case(suite, "all");

    tcase_add_test(all, setuid_does_not_wait_for_a_thread_that_ends);
    tcase_add_test(all, the_process_exits_once_with_the_hosts_last_thread);
    return suite;
}
