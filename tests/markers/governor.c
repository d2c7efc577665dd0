/* Hot markers: what is thinned, what never is, and that counts stay exact. */
#include <stdatomic.h>

#include "client/markers/governor.h"
#include "tests/markers/harness.h"
#include "tests/support/suite.h"

#define FLOOD 1000000
/* Pays for a stack however long the walk took, so that a slow machine changes nothing. */
#define CALM_GAP (MICROSECOND * (GOVERNOR_DEAREST_STACK_US + 1) * GOVERNOR_TIME_PER_COST)

static void assert_within(uint64_t estimate, uint64_t truth, double tolerance)
{
    ck_assert_double_eq_tol((double)estimate / (double)truth, 1, tolerance);
}

START_TEST(a_calm_site_loses_nothing)
{
    open_window();
    for (int i = 0; i < 100; i++) {
        FIELDPROF_MARK_STACK("test", "calm");
        spin(CALM_GAP);
    }

    g_autoptr(Taken) taken = close_window();

    ck_assert_uint_eq(taken_sums(taken, "calm").with_stack, 100);
    ck_assert_uint_eq(taken->threads->n_tally_site, 0);
}
END_TEST

START_TEST(a_warm_site_loses_stacks_before_markers)
{
    open_window();
    for (int i = 0; i < 10000; i++) {
        FIELDPROF_MARK_STACK("test", "warm");
        spin(15 * MICROSECOND);
        if (i % 100 == 0)
            markers_collect();
    }

    g_autoptr(Taken) taken = close_window();
    struct site_sums sums = taken_sums(taken, "warm");

    ck_assert_uint_eq(sums.recorded, 10000);
    ck_assert_uint_gt(sums.stacks_skipped, 0);
    ck_assert_uint_eq(sums.with_stack + sums.stacks_skipped, 10000);
}
END_TEST

START_TEST(a_hot_site_is_thinned_without_bias_and_recovers)
{
    open_window();
    for (int i = 0; i < FLOOD; i++) {
        FIELDPROF_SCOPE("test", "hot");
        /* Keeping every Nth marker would get this share wrong for any even N. */
        FIELDPROF_VALUES(FIELDPROF_INTEGER("odd", i % 2));
        if (i % 10000 == 0) {
            FIELDPROF_MARK("test", "rare");
            markers_collect();
        }
    }

    g_autoptr(Taken) taken = take_window(false);
    struct site_sums sums = taken_sums(taken, "hot");

    ck_assert_uint_eq(sums.count, FLOOD);
    ck_assert_uint_lt(sums.recorded, FLOOD / 4);
    assert_within(sums.weight, FLOOD, 0.25);
    assert_within(sums.weighted_values, FLOOD / 2, 0.35);
    ck_assert_uint_eq(taken_sums(taken, "rare").recorded, 100);

    g_usleep(G_USEC_PER_SEC / 5);
    markers_collect();
    FIELDPROF_MARK("test", "hot");

    g_autoptr(Taken) later = close_window();

    ck_assert_str_eq(taken_text(later), "hot!");
}
END_TEST

START_TEST(tasks_and_flows_are_never_thinned)
{
    open_window();
    for (int i = 0; i < FLOOD / 10 + 20000; i++) {
        FIELDPROF_SCOPE("test", "sender");
        if (i >= FLOOD / 10)
            fieldprof_flow_out(i);
    }
    for (int i = 0; i < 20000; i++) {
        FIELDPROF_TASK_SCOPE("test", "task", 100000);
    }

    g_autoptr(Taken) taken = close_window();

    ck_assert_uint_eq(taken->threads->n_flow_id, 20000);
    ck_assert_uint_eq(taken_sums(taken, "flow").count, 0);
    ck_assert_uint_eq(taken_sums(taken, "sender").count, FLOOD / 10 + 20000);
    ck_assert_uint_eq(taken_sums(taken, "task").recorded, 20000);
    ck_assert_uint_eq(taken_overflow(taken), 0);
}
END_TEST

START_TEST(an_overflow_is_counted_and_spares_tasks)
{
    fieldprof_markers_set_governor(0);
    open_window();
    for (int i = 0; i < FLOOD; i++) {
        FIELDPROF_SCOPE("test", "flood");
        FIELDPROF_MARK("test", "inside");
    }
    FIELDPROF_TASK_BEGIN("test", "task", 100000);
    FIELDPROF_END();

    g_autoptr(Taken) taken = close_window();
    struct site_sums sums = taken_sums(taken, "flood");

    ck_assert_uint_eq(sums.count, FLOOD);
    ck_assert_uint_gt(taken_overflow(taken), 0);
    assert_within(sums.weight + taken_sums(taken, "inside").weight + taken_overflow(taken),
                  2 * FLOOD, 0.03);
    ck_assert_uint_eq(taken_sums(taken, "task").recorded, 1);
}
END_TEST

START_TEST(a_long_busy_window_keeps_its_start_and_its_end)
{
    fieldprof_markers_set_governor(0);
    open_window();
    FIELDPROF_BEGIN("test", "whole");
    for (int i = 0; i < FLOOD; i++) {
        FIELDPROF_MARK_VALUES("test", "busy", FIELDPROF_INTEGER("late", i >= FLOOD / 2));
        if (i % 10000 == 0)
            markers_collect();
    }
    FIELDPROF_END();

    g_autoptr(Taken) taken = close_window();
    struct site_sums sums = taken_sums(taken, "busy");

    ck_assert_uint_eq(sums.count, FLOOD);
    ck_assert_uint_le(sums.recorded, 131072);
    assert_within(sums.weight, FLOOD, 0.05);
    assert_within(sums.weighted_values, FLOOD / 2, 0.05);
    ck_assert_uint_eq(taken_sums(taken, "whole").recorded, 1);
    ck_assert_uint_eq(taken_overflow(taken), 0);
}
END_TEST

static void *flood(void *running)
{
    for (int i = 0; i < FLOOD; i++) {
        FIELDPROF_SCOPE("test", "outer");
        FIELDPROF_MARK_STACK("test", "inner");
    }
    --*(atomic_int *)running;
    return NULL;
}

START_TEST(counts_are_exact_across_threads_and_profiles)
{
    GThread *threads[4];
    atomic_int running = G_N_ELEMENTS(threads);
    uint64_t outer = 0;
    uint64_t inner = 0;

    open_window();
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, flood, &running);
    for (bool last = false; !last; g_usleep(500)) {
        last = running == 0;

        g_autoptr(Taken) taken = take_window(false);

        outer += taken_sums(taken, "outer").count;
        inner += taken_sums(taken, "inner").count;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    ck_assert_uint_eq(outer, G_N_ELEMENTS(threads) * FLOOD);
    ck_assert_uint_eq(inner, G_N_ELEMENTS(threads) * FLOOD);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("governor");
    TCase *tests = suite_add_case(suite, "governor");

    tcase_add_test(tests, a_calm_site_loses_nothing);
    tcase_add_test(tests, a_warm_site_loses_stacks_before_markers);
    tcase_add_test(tests, a_hot_site_is_thinned_without_bias_and_recovers);
    tcase_add_test(tests, tasks_and_flows_are_never_thinned);
    tcase_add_test(tests, an_overflow_is_counted_and_spares_tasks);
    tcase_add_test(tests, a_long_busy_window_keeps_its_start_and_its_end);
    tcase_add_test(tests, counts_are_exact_across_threads_and_profiles);
    return suite;
}
