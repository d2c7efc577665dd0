/* Races between the host and the starting and ending of the reporter's own threads. */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/own_thread.h"
#include "tests/support/suite.h"

#define RACING_TIME SECOND
#define HOST_COUNT 100
#define END_LIMIT (60 * SECOND)

static void end_at_once(void *unused)
{
    (void)unused;
}

static void *start_threads(void *until_ns)
{
    while (now_ns() < *(const uint64_t *)until_ns)
        if (own_thread_start(end_at_once, NULL, -1) != 0)
            sched_yield();
    return NULL;
}

/* One of the host's threads starts ours, again and again. */
static void race_for(uint64_t duration_ns)
{
    static uint64_t until_ns;
    pthread_t starter;

    until_ns = now_ns() + duration_ns;
    if (pthread_create(&starter, NULL, start_threads, &until_ns) != 0)
        _exit(EXIT_FAILURE);
}

/* The host is a child, since a hung one may have no thread left to take a signal. */
static void assert_ends(void (*host)(void))
{
    uint64_t deadline_ns = now_ns() + END_LIMIT;
    pid_t child = fork();
    int status;

    if (child == 0)
        host();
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
    race_for(RACING_TIME);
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
    race_for(MILLISECOND);
    pthread_exit(NULL);
}

START_TEST(the_process_exits_once_with_the_hosts_last_thread)
{
    for (int i = 0; i < HOST_COUNT; i++)
        assert_ends(end_last_thread);
}
END_TEST

static void end_with_unflushed_output(void)
{
    FILE *output = fopen("output", "a");

    if (!output || fputc('x', output) == EOF)
        _exit(EXIT_FAILURE);
    race_for(MILLISECOND);
    pthread_exit(NULL);
}

START_TEST(the_hosts_last_thread_flushes_its_output)
{
    struct stat status;

    for (int i = 0; i < HOST_COUNT; i++)
        assert_ends(end_with_unflushed_output);
    ck_assert_int_eq(stat("output", &status), 0);
    ck_assert_int_eq(status.st_size, HOST_COUNT);
}
END_TEST

static void start_another(void *result)
{
    *(atomic_int *)result = own_thread_start(end_at_once, NULL, -1);
}

START_TEST(one_of_ours_cannot_start_another)
{
    static atomic_int result = INT_MAX;

    ck_assert_int_eq(own_thread_start(start_another, &result, -1), 0);
    while (result == INT_MAX)
        sched_yield();
    ck_assert_int_eq(result, -EPERM);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("own threads");
    TCase *all = suite_add_case(suite, "all");

    tcase_add_test(all, setuid_does_not_wait_for_a_thread_that_ends);
    tcase_add_test(all, the_process_exits_once_with_the_hosts_last_thread);
    tcase_add_test(all, the_hosts_last_thread_flushes_its_output);
    tcase_add_test(all, one_of_ours_cannot_start_another);
    return suite;
}
