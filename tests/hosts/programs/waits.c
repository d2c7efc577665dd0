/* Hosts whose waits must never be cut short, and whose state must never change under them. */
#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

static void work_and_nap(void)
{
    work();
    nap(50);
}

HOST(short_sleeps)
{
    hammer(3, work_and_nap);
}

HOST(long_sleeps, .shows = COMPLETE ".*;long_sleeps;nap;.*nanosleep$")
{
    while (running())
        nap(30000);
}

static void poll_and_select(void)
{
    work();
    CHECK(poll(NULL, 0, 0) == 0);
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 50000}, NULL) == 0);
    CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 50}) == 0);
}

HOST(polls)
{
    hammer(3, poll_and_select);
}

static int epoll;

static void wait_for_events(void)
{
    struct epoll_event event;

    work();
    CHECK(epoll_wait(epoll, &event, 1, 1) == 0);
}

HOST(epolls)
{
    epoll = epoll_create1(0);
    hammer(4, wait_for_events);
}

/* The thread's CPU time runs out in the kernel, in a call that goes on to sleep. */
HOST(polls_many_descriptors)
{
    struct pollfd watched[500];
    int ends[2];

    CHECK(pipe(ends) == 0);
    for (size_t i = 0; i < LENGTH(watched); i++)
        watched[i] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    while (running()) {
        for (int i = 0; i < 10; i++)
            CHECK(ppoll(watched, LENGTH(watched), &(struct timespec){.tv_nsec = 1}, NULL) == 0);
        work();
    }
}

/* SA_RESTART restarts none of these. */
HOST(waits_with_timeouts)
{
    struct timespec brief = {.tv_nsec = 100000};
    struct timeval shortest = {.tv_usec = 1};
    sigset_t awaited;
    sem_t semaphore;
    int ends[2];
    char byte;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sem_init(&semaphore, 0, 0);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &shortest, sizeof shortest) == 0);
    while (running()) {
        struct timespec deadline;

        work_for(2);
        CHECK(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN);
        CHECK(sigtimedwait(&awaited, NULL, &brief) < 0 && errno == EAGAIN);
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_nsec += deadline.tv_nsec < 900000000 ? brief.tv_nsec : 0;
        CHECK(sem_timedwait(&semaphore, &deadline) < 0 && errno == ETIMEDOUT);
    }
}

static void *drain(void *descriptor)
{
    static char bytes[1 << 16];

    while (read(*(int *)descriptor, bytes, sizeof bytes) > 0)
        continue;
    return NULL;
}

/* A signal would make these transfers partial. */
HOST(large_writes)
{
    static char bytes[1 << 20];
    int ends[2];

    CHECK(pipe(ends) == 0);

    pthread_t reader = start_thread(drain, &ends[0]);

    while (running()) {
        CHECK(write(ends[1], bytes, sizeof bytes) == sizeof bytes);
        work();
    }
    close(ends[1]);
    join(reader);
}

static void watch_errno(void)
{
    volatile int *error = &errno;

    *error = EDOM;
    work();
    CHECK(*error == EDOM);
}

HOST(keeps_errno)
{
    hammer(2, watch_errno);
}

/* C promises this. */
HOST(starts_with_errno_zero)
{
    CHECK(errno_at_start == 0);
    work_while_running();
}

static void work_briefly(void)
{
    work_for(20);
}

/* New threads and exit handlers inherit the traps. */
HOST(floating_point_traps)
{
    fesetround(FE_UPWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW);
    feclearexcept(FE_ALL_EXCEPT);
    work_while_running();
    CHECK(fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
    CHECK(await_child(start_child(work_briefly)) == 0);
}

HOST(replays_random_numbers)
{
    for (unsigned seed = 1; running(); seed++) {
        srandom(seed);
        srand48(seed);

        long expected = random() ^ lrand48();

        srandom(seed);
        srand48(seed);
        work_for(2);
        CHECK((random() ^ lrand48()) == expected);
    }
}
