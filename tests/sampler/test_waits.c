/* What the looks make of a thread whose clock and files in /proc follow a script. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/sampler/waits.h"
#include "tests/support/suite.h"

#define PERIOD_MS 10
#define PERIOD (PERIOD_MS * MILLISECOND)
#define SLEEP FIELDPROF__WIRE__STATE__STATE_WAIT_SLEEP
#define QUEUE FIELDPROF__WIRE__STATE__STATE_WAIT_CPU

enum shown {
    RUNNABLE,
    ASLEEP,
    ZOMBIE,
};

static struct window window = {.serial = 1, .start_ns = SECOND};
static struct host_thread thread;
static uint64_t time_ns = SECOND;
static uint64_t queued_ns;

static void write_file(int file, const char *text)
{
    ck_assert_int_eq(ftruncate(file, 0), 0);
    ck_assert_int_eq(pwrite(file, text, strlen(text), 0), strlen(text));
}

/* A period passes, in which the thread ran and the kernel's total of its queueing grew so much. */
static void look(double ran_ms, double queued_ms, enum shown shown)
{
    char text[96];

    time_ns += PERIOD;
    queued_ns += (uint64_t)(queued_ms * MILLISECOND);
    snprintf(text, sizeof text, "%d 0 0 0 0 0 0 0x1000 0x1000\n", SYS_nanosleep);
    write_file(thread.watch.files[0], shown == ASLEEP     ? text
                                      : shown == RUNNABLE ? "running\n"
                                                          : "-1 0x0 0x0\n");
    snprintf(text, sizeof text, "0 %llu 0\n", (unsigned long long)queued_ns);
    write_file(thread.watch.files[1], text);
    waits_look(&window, &thread, thread.watch.cpu_ns + (uint64_t)(ran_ms * MILLISECOND),
               &(struct look){.time_ns = time_ns,
                              .elapsed_ns = PERIOD,
                              .from_ns = time_ns - PERIOD,
                              .weight_ns = PERIOD,
                              .period_ns = PERIOD});
}

static void looks(int count, double ran_ms, double queued_ms, enum shown shown)
{
    while (count--)
        look(ran_ms, queued_ms, shown);
}

static void begin(void)
{
    thread.id = gettid();
    thread.watch.files[0] = memfd_create("syscall", 0);
    thread.watch.files[1] = memfd_create("schedstat", 0);
    window_thread(&window, thread.id);
    look(PERIOD_MS, 0, RUNNABLE);
    thread.watch.carried_ns = 0; /* the random phase */
}

/* Milliseconds in that state, between the two times. */
static double time_in(unsigned state, uint64_t from_ns, uint64_t until_ns)
{
    uint64_t sum_ns = 0;

    for (size_t i = 0; i < window.samples.count; i++) {
        const struct sample *sample = &window.samples.items[i];

        if (sample->state == state)
            sum_ns += excess(least(sample->time_ns + sample->weight_ns, until_ns),
                             greatest(sample->time_ns, from_ns));
    }
    return (double)sum_ns / MILLISECOND;
}

START_TEST(a_sleep_that_begins_just_before_a_look_is_seen)
{
    look(0.99 * PERIOD_MS, 0, ASLEEP);
    looks(100, 0, 0, ASLEEP);
    ck_assert_double_eq(time_in(SLEEP, 0, NEVER), 100 * PERIOD_MS);
}
END_TEST

/* The kernel adds a wait to its total only when that is over. */
START_TEST(a_long_wait_for_a_core_counts_whole_and_once)
{
    look(5, 0, RUNNABLE);
    looks(50, 0, 0, RUNNABLE);
    ck_assert_double_eq(time_in(QUEUE, 0, NEVER), 500);
    look(5, 510, RUNNABLE);
    looks(10, PERIOD_MS, 0, RUNNABLE);
    ck_assert_double_eq(time_in(QUEUE, 0, NEVER), 510);
}
END_TEST

START_TEST(waits_for_a_core_lie_where_they_happened)
{
    for (int round = 0; round < 20; round++) {
        uint64_t from_ns = time_ns;

        looks(3, 5, 5, RUNNABLE);
        look(2, 5, _i ? ASLEEP : RUNNABLE);
        ck_assert_double_eq(time_in(QUEUE, from_ns, time_ns), 20);
        looks(20, _i ? 0 : PERIOD_MS, 0, _i ? ASLEEP : RUNNABLE);
    }
    ck_assert_double_eq(time_in(QUEUE, 0, NEVER), 400);
}
END_TEST

START_TEST(a_thread_that_has_ended_waits_for_nothing)
{
    look(5, 0, ZOMBIE);
    looks(10, 0, 0, ZOMBIE);
    ck_assert_uint_eq(window.samples.count, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("waits");
    TCase *all = suite_add_case(suite, "all");

    tcase_add_checked_fixture(all, begin, NULL);
    tcase_add_test(all, a_sleep_that_begins_just_before_a_look_is_seen);
    tcase_add_test(all, a_long_wait_for_a_core_counts_whole_and_once);
    tcase_add_loop_test(all, waits_for_a_core_lie_where_they_happened, 0, 2);
    tcase_add_test(all, a_thread_that_has_ended_waits_for_nothing);
    return suite;
}
