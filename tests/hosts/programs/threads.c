/* Hosts with many threads, or with an awkward end. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#include "tests/hosts/programs/host.h"

static atomic_uint ended;

NAMED_FRAME static void *short_thread(void *result)
{
    work();
    ended++;
    return result;
}

HOST(thousands_of_short_threads, .shows = COMPLETE ".*;short_thread;work$")
{
    pthread_t threads[16];

    while (running() || ended < 3000) {
        for (size_t i = 0; i < LENGTH(threads); i++)
            threads[i] = start_thread(short_thread, &threads[i]);
        for (size_t i = 0; i < LENGTH(threads); i++)
            CHECK(join(threads[i]) == &threads[i]);
    }
}

HOST(detached_threads)
{
    for (unsigned started = 0; running(); started++) {
        CHECK(pthread_detach(start_thread(short_thread, NULL)) == 0);
        work();
        while (started > ended + 50)
            nap(100);
    }
}

NAMED_FRAME static int c11_thread(void *unused)
{
    (void)unused;
    work_for(25);
    return 7;
}

/* These don't pass through pthread_create(). */
HOST(c11_threads, .shows = COMPLETE ".*;c11_thread;.*work$")
{
    while (running()) {
        thrd_t thread;
        int result;

        CHECK(thrd_create(&thread, c11_thread, NULL) == thrd_success);
        CHECK(thrd_join(thread, &result) == thrd_success && result == 7);
    }
}

static void *idle(void *semaphore)
{
    CHECK(sem_wait(semaphore) == 0);
    return NULL;
}

HOST(hundreds_of_idle_threads)
{
    pthread_t threads[500];
    sem_t semaphore;

    sem_init(&semaphore, 0, 0);
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = start_thread(idle, &semaphore);
    work_while_running();
    for (size_t i = 0; i < LENGTH(threads); i++)
        sem_post(&semaphore);
    for (size_t i = 0; i < LENGTH(threads); i++)
        join(threads[i]);
}

__attribute__((noreturn)) static void *work_until_cancelled(void *unused)
{
    (void)unused;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        work();
}

static void cancel_a_busy_thread(void)
{
    pthread_t thread = start_thread(work_until_cancelled, NULL);

    nap(1000);
    pthread_cancel(thread);
    CHECK(join(thread) == PTHREAD_CANCELED);
}

HOST(cancels_asynchronously)
{
    hammer(1, cancel_a_busy_thread);
}

static pthread_key_t keys[200];

static void destroy_value(void *value)
{
    CHECK(value >= (void *)keys && value < (void *)(keys + LENGTH(keys)));
    ended++;
}

static void *set_every_key(void *unused)
{
    for (size_t i = 0; i < LENGTH(keys); i++)
        CHECK(pthread_setspecific(keys[i], &keys[i]) == 0);
    work();
    for (size_t i = 0; i < LENGTH(keys); i++)
        CHECK(pthread_getspecific(keys[i]) == &keys[i]);
    return unused;
}

HOST(thread_specific_keys)
{
    for (size_t i = 0; i < LENGTH(keys); i++)
        CHECK(pthread_key_create(&keys[i], destroy_value) == 0);
    while (running()) {
        ended = 0;
        join(start_thread(set_every_key, NULL));
        CHECK(ended == LENGTH(keys));
        work();
    }
}

NAMED_FRAME static void last_work(void)
{
    work_for(40);
    KEEP_FRAME();
}

static void *outlive_main(void *unused)
{
    work_while_running();
    last_work();
    return unused;
}

HOST(main_ends_in_pthread_exit, .spools = ";last_work;")
{
    declare_undisturbed();
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

HOST(only_thread_ends_in_pthread_exit, .spools = ";last_work;")
{
    declare_undisturbed();
    outlive_main(NULL);
    pthread_exit(NULL);
}

static void start_and_join(void)
{
    join(start_thread(short_thread, NULL));
}

HOST(exits_while_threads_are_busy, .spools = ";last_work;")
{
    hammer_for_ever(1, work);
    hammer_for_ever(1, churn_heap);
    hammer_for_ever(1, start_and_join);
    work_while_running();
    last_work();
}

static void *exit_process(void *unused)
{
    outlive_main(unused);
    declare_undisturbed();
    /* exit() has no cancellation point, unless a profiler adds one. */
    fflush(stdout);
    pthread_cancel(pthread_self());
    exit(0);
}

HOST(exits_from_a_cancelled_thread, .spools = ";last_work;")
{
    join(start_thread(exit_process, NULL));
    CHECK(!"reached");
}

static void work_at_exit(void)
{
    last_work();
    start_and_join();
    CHECK(await_child(start_child(work)) == 0);
}

HOST(works_in_exit_handlers)
{
    atexit(work_at_exit);
    work_while_running();
    declare_undisturbed();
    fflush(stdout);
    exit(0);
}

static void *read_for_ever(void *stream)
{
    CHECK(fgetc(stream) != EOF);
    return NULL;
}

/* That thread holds its stream's lock. */
HOST(exits_while_a_thread_reads_a_stream)
{
    int ends[2];

    CHECK(pipe(ends) == 0);
    start_thread(read_for_ever, fdopen(ends[0], "r"));
    work_while_running();
}

HOST(exits_while_an_upload_hangs, .network = "upload hangs", .spools = ";last_work;")
{
    outlive_main(NULL);
}

HOST(exits_while_a_look_up_hangs, .network = "look-up hangs", .spools = ";last_work;")
{
    outlive_main(NULL);
}

HOST(forks_while_a_look_up_hangs, .network = "look-up hangs")
{
    work_while_running();
    CHECK(await_child(start_child(last_work)) == 0);
}
