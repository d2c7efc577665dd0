/* The programs on which a profiler's cost is measured. None knows of a profiler. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/reporter/deep.h"
#include "client/base/clock.h"

#define MOST_VALUES 8192
#define THREADS 8
#define LONGEST_PAUSE (MILLISECOND / 4)

static const char usage[] =
    "usage: workload pause TICKS      prints the median of each tick's longest pause, in ns\n"
    "       workload floor TICKS      the same, with an empty handler on a CPU timer\n"
    "       workload mixed SECONDS    8 threads: 1 busy, 3 that work and wait, 4 idle\n"
    "       workload restless SECONDS 8 threads that all work and wait\n"
    "       workload launch COUNT PROGRAM [NAME=VALUE...]   prints the median run's ns\n";

static unsigned amount;
static uint64_t values[MOST_VALUES];

static int compare(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static int print_median(void)
{
    qsort(values, amount, sizeof *values, compare);
    return printf("%llu\n", (unsigned long long)values[amount / 2]) < 0;
}

static struct timespec tick(void)
{
    struct timespec length;

    clock_getres(CLOCK_MONOTONIC_COARSE, &length);
    return length;
}

/* A thread that does nothing but read the clock sees every interruption as a gap. A tick in which
 * it lost the core is measured again. */
static void find_pauses(void)
{
    uint64_t tick_ns = timespec_ns(tick());
    uint64_t before = now_ns();

    for (unsigned i = 0; i < amount; i += values[i] < LONGEST_PAUSE) {
        values[i] = 0;
        for (uint64_t end = before + tick_ns; before < end;) {
            uint64_t now = now_ns();

            values[i] = greatest(values[i], now - before);
            before = now;
        }
    }
}

static void ignore(int number)
{
    (void)number;
}

static void start_empty_handler(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;

    signal(SIGUSR1, ignore);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){tick(), tick()}, NULL) != 0)
        abort();
}

static void compute(unsigned rounds)
{
    for (volatile unsigned i = 0; i < rounds; i++)
        continue;
}

static void stay_busy(void)
{
    for (;;)
        compute(1000000);
}

/* Wakes between any two of a profiler's looks at 100 Hz, so that no stack can be reused. */
static void work_and_wait(void)
{
    static pthread_mutex_t shared = PTHREAD_MUTEX_INITIALIZER;

    for (unsigned seed = gettid();;) {
        compute(500000);
        pthread_mutex_lock(&shared);
        compute(100000);
        pthread_mutex_unlock(&shared);
        usleep(2000 + rand_r(&seed) % 6000);
    }
}

static void stay_idle(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&never, &lock);
}

static void *run_thread(void *leaf)
{
    call_deep(leaf);
    return NULL;
}

/* The first thread only waits, and is not counted. */
static int run_threads(unsigned busy, unsigned idle)
{
    for (unsigned i = 0; i < THREADS; i++) {
        void (*leaf)(void) = i < busy ? stay_busy : i < busy + idle ? stay_idle : work_and_wait;
        pthread_t thread;

        if (pthread_create(&thread, NULL, run_thread, leaf) != 0)
            return 1;
    }
    for (uint64_t end = now_ns() + amount * SECOND; now_ns() < end;)
        sleep(1);
    return 0;
}

static int launch(char *program, char **variables)
{
    for (unsigned i = 0; i < amount; i++) {
        uint64_t start = now_ns();
        pid_t child;
        int status;

        if (posix_spawn(&child, program, NULL, NULL, (char *[]){program, NULL}, variables) != 0 ||
            waitpid(child, &status, 0) != child || status != 0)
            return 1;
        values[i] = now_ns() - start;
    }
    return print_median();
}

int main(int count, char **arguments)
{
    amount = count > 2 ? strtoul(arguments[2], NULL, 10) : 0;

    const char *name = amount && amount <= MOST_VALUES ? arguments[1] : "";

    if (strcmp(name, "floor") == 0)
        start_empty_handler();
    if (strcmp(name, "floor") == 0 || strcmp(name, "pause") == 0) {
        call_deep(find_pauses);
        return print_median();
    }
    if (strcmp(name, "mixed") == 0)
        return run_threads(1, 4);
    if (strcmp(name, "restless") == 0)
        return run_threads(0, 0);
    if (strcmp(name, "launch") == 0 && count > 3)
        return launch(arguments[3], arguments + 4);
    fputs(usage, stderr);
    return 2;
}
