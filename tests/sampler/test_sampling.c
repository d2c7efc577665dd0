/* Whether the reporter sees all the time, and puts it where it belongs. */
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sampler/support.h"

#define FAST "FIELDPROF_HZ=250"

START_TEST(known_shares_are_reported)
{
    guest("", "start alpha=600 beta=300 in_kernel=300");
    assert_near(time_in("cpu", "main;alpha;burn", "thread = 'main'"), 600, 0.1);
    assert_near(time_in("cpu", "main;beta;burn", ALL), 300, 0.2);
    assert_near(time_in("cpu", "main;in_kernel", ALL), 300, 0.2);
}
END_TEST

START_TEST(samples_keep_their_times)
{
    guest(FAST, "start alpha=100 asleep=200 beta=100");
    ck_assert_double_ge(query("SELECT (min(start) FILTER (WHERE stack LIKE '%%;beta;%%') - "
                              "max(start) FILTER (WHERE stack LIKE '%%;alpha;%%')) / 1e6 "
                              "FROM samples WHERE metric = 'cpu'"),
                        199);
}
END_TEST

START_TEST(threads_are_found_and_named)
{
    guest(FAST, "start short_threads=900 named_thread=200 unannounced_thread=300");

    /* A loaded machine runs many of them between two ticks, where no timer can see them. */
    double sampled = time_in("cpu", "short_life;burn", "thread = 'other'");

    ck_assert_double_gt(sampled, 100);
    assert_near(sampled + time_of("cpu", "stack = '[unsampled]'"), 900, 0.3);
    assert_near(time_in("cpu", "beta", "thread = 'audio' AND thread_name = 'mixer'"), 200, 0.2);
    ck_assert_double_gt(time_in("cpu", "delta", ALL), 100);
}
END_TEST

START_TEST(deep_stacks_are_whole_or_marked_as_cut)
{
    guest(_i ? "FIELDPROF_HZ=1000" : FAST, "start deep=1000 deep=3000");
    assert_near(time_in("cpu", "main;deep;deep", ALL), 200, 0.3);
    assert_near(time_of("cpu", "stack LIKE '[cut stack]%deep;deep;burn%'"), 200, 0.3);
}
END_TEST

START_TEST(time_before_the_start_is_shown_apart)
{
    guest("", "alpha=200 start beta=100");
    ck_assert_double_eq(time_in("cpu", "alpha", ALL), 0);
    ck_assert_double_ge(time_of("cpu", "stack = '[unsampled]'"), 180);
}
END_TEST

START_TEST(a_sleep_and_a_lock_wait_are_right_over_eight_runs)
{
    double asleep = 0;
    double locked_out = 0;

    for (int run = 0; run < 8; run++) {
        const char *output = guest("", "start asleep=200 locked_out=100");

        asleep += printed(output, "asleep");
        locked_out += printed(output, "locked_out");
    }
    assert_near(time_in("blocked", "main;asleep", "wait = 'sleep'"), asleep, 0.1);
    assert_near(time_in("blocked", "take_lock", "wait = 'lock'"), locked_out, 0.1);
}
END_TEST

START_TEST(no_time_is_counted_twice)
{
    GString *steps = g_string_new("start");

    for (int i = 0; i < 100; i++)
        g_string_append(steps, " alpha=4 asleep=5");

    g_autofree char *text = g_string_free(steps, FALSE);

    guest(FAST, text);
    assert_near(query("SELECT sum(value) FROM samples WHERE metric IN ('cpu', 'blocked', 'idle')"),
                query("SELECT duration FROM profiles"), 0.2);
}
END_TEST

static const struct {
    const char *steps;
    const char *function;
    const char *metric;
    const char *condition;
} waits[] = {
    {"start polling=300", "polling", "idle", ALL},
    {"start on_condition=300", "on_condition", "idle", ALL},
    {"start reading=300", "reading", "blocked", "wait = 'io'"},
    {"start idle_begin reading=300 idle_end", "reading", "idle", ALL},
    {"start polling=300 done", "polling", "blocked", "wait = 'io'"},
    {"start on_condition=300 done", "on_condition", "blocked", "wait = 'lock'"},
    {"start idle_begin polling=300 idle_end done", "polling", "idle", ALL},
    {"start task_begin=10000 polling=300 task_end", "polling", "blocked", "wait = 'io'"},
};

START_TEST(waits_for_work_are_idle)
{
    guest("", waits[_i].steps);
    ck_assert_double_gt(time_in(waits[_i].metric, waits[_i].function, waits[_i].condition), 200);
    ck_assert_double_eq(
        time_in(*waits[_i].metric == 'i' ? "blocked" : "idle", waits[_i].function, "wait != 'cpu'"),
        0);
}
END_TEST

START_TEST(waits_can_be_left_out)
{
    guest("FIELDPROF_BLOCKED=0", "start asleep=100 polling=100 alpha=100");
    ck_assert_double_eq(time_of("blocked", ALL) + time_of("idle", ALL), 0);
    ck_assert_double_gt(time_in("cpu", "alpha", ALL), 0);
}
END_TEST

static bool perf_events_are_allowed(void)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .exclude_kernel = true};

    return prctl(PR_GET_SECCOMP) == 0 &&
           syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) >= 0;
}

START_TEST(weights_stay_true_above_the_tick)
{
    guest("FIELDPROF_HZ=1000",
          _i ? "no_perf start alpha=600 in_kernel=400" : "start alpha=600 in_kernel=400");
    assert_near(time_in("cpu", "main;alpha;burn", ALL), 600, 0.2);
    assert_near(time_in("cpu", "main;in_kernel", ALL), 400, 0.3);
    if (!_i && perf_events_are_allowed())
        ck_assert_double_gt(
            query("SELECT count(*) FROM samples WHERE metric = 'cpu' AND stack LIKE '%%alpha%%'"),
            300);
}
END_TEST

START_TEST(generated_code_has_the_name_that_it_had_then)
{
    guest(FAST, "start own_jit=150");
    assert_near(time_in("cpu", "own_jit;first one.js:1;alpha", ALL), 150, 0.2);
    assert_near(time_in("cpu", "own_jit;second;beta", ALL), 150, 0.2);
    assert_near(time_in("cpu", "own_jit;[generated code];delta", ALL), 150, 0.2);
}
END_TEST

START_TEST(only_a_proper_perf_map_is_read)
{
    g_autofree char *steps = g_strdup_printf("start mapped_jit=%d", _i);

    guest(FAST, steps);
    assert_near(
        time_in("cpu", _i ? "mapped_jit;[generated code];alpha" : "mapped_jit;listed;alpha", ALL),
        150, 0.2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sampling");
    TCase *cpu = suite_add_case(suite, "cpu");
    TCase *waiting = suite_add_case(suite, "waiting");
    TCase *generated = suite_add_case(suite, "generated");

    tcase_add_test(cpu, known_shares_are_reported);
    tcase_add_test(cpu, samples_keep_their_times);
    tcase_add_test(cpu, threads_are_found_and_named);
    tcase_add_loop_test(cpu, deep_stacks_are_whole_or_marked_as_cut, 0, 2);
    tcase_add_test(cpu, time_before_the_start_is_shown_apart);
    tcase_add_loop_test(cpu, weights_stay_true_above_the_tick, 0, 2);
    tcase_add_test(waiting, a_sleep_and_a_lock_wait_are_right_over_eight_runs);
    tcase_add_test(waiting, no_time_is_counted_twice);
    tcase_add_loop_test(waiting, waits_for_work_are_idle, 0, G_N_ELEMENTS(waits));
    tcase_add_test(waiting, waits_can_be_left_out);
    tcase_add_test(generated, generated_code_has_the_name_that_it_had_then);
    tcase_add_loop_test(generated, only_a_proper_perf_map_is_read, 0, 4);
    return suite;
}
