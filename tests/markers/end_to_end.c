/* Markers from a real host, through the sampler and the spool, to queries. */
#include <stdbool.h>

#include "tests/support/process.h"
#include "tests/support/suite.h"

#define HOST TOP_BUILD_DIR "/tests/markers/host"
#define EDITOR TOP_BUILD_DIR "/examples/editor-1.0"
#define SETTINGS "FIELDPROF_SPOOL=spool FIELDPROF_HZ=250 FIELDPROF_DUTY=0 "
#define IMPORT "fieldprof import spool/*/*/*.fpu"

/* As host.c has them. */
#define WORK_MS 200
#define FLOOD_COUNT 50000000

/* A few ticks at each end of a stretch of work. */
#define TOLERANCE_MS 40

static void play(const char *scene)
{
    shell_ok(SETTINGS HOST " %s && fieldprof symbols add " HOST " && " IMPORT, scene);
}

/* The one number that a statement gives, or 0 for NULL. */
static double sql(const char *statement)
{
    json_auto_t *reply = shell_json("fieldprof sql --json \"%s\"", statement);

    return json_number_value(json_array_get(json_array_get(json_object_get(reply, "rows"), 0), 0));
}

static double milliseconds_in(const char *function, const char *metric, const char *selector)
{
    g_autofree char *statement = g_strdup_printf(
        "select sum(value) / 1e6 from samples('%s') where metric = '%s' and stack glob '*%s*'",
        selector, metric, function);

    return sql(statement);
}

static void assert_cpu(const char *function, const char *selector, double milliseconds)
{
    ck_assert_double_eq_tol(milliseconds_in(function, "cpu", selector), milliseconds, TOLERANCE_MS);
}

static const char *const jank_scenes[] = {"jank", "watched-jank-after-startup"};

START_TEST(a_late_task_has_a_profile_of_its_own_and_counts_once)
{
    bool in_window = _i == 0;

    play(jank_scenes[_i]);
    ck_assert_double_eq(sql("select count(*) from profiles where trigger = 'jank'"), 1);
    assert_cpu("late_work", "trigger=jank", WORK_MS);
    assert_cpu("prompt_work", "trigger=jank", 0);
    assert_cpu("late_work", "trigger!=jank", 0);
    assert_cpu("prompt_work", "trigger!=jank", in_window ? 2 * WORK_MS : 0);
    ck_assert_double_eq(sql("select count(*) from markers where name = 'late'"), 1);
    ck_assert_double_eq(sql("select count(*) from markers('trigger=jank') where duration > budget"),
                        1);
}
END_TEST

START_TEST(between_windows_tasks_are_watched_only_on_request)
{
    play("jank-after-startup");
    ck_assert_double_eq(sql("select count(*) from profiles where trigger != 'startup'"), 0);
    ck_assert_double_eq(sql("select count(*) from markers"), 0);
}
END_TEST

static const struct {
    const char *scene;
    const char *function;
    const char *metric;
} hangs[] = {
    {"stuck-waiting", "stuck_waiting", "blocked"},
    {"stuck-spinning", "stuck_spinning", "cpu"},
    {"stuck-after-startup", "stuck_waiting", "blocked"},
};

START_TEST(a_hang_is_spooled_while_the_thread_is_stuck)
{
    shell_ok("fieldprof symbols add " HOST "; " SETTINGS "timeout -s KILL 60 " HOST " %s &"
             "until " IMPORT "; fieldprof labels trigger | grep hang; do"
             "    sleep 0.2; kill -0 $! || exit; "
             "done; kill $!",
             hangs[_i].scene);
    ck_assert_double_gt(milliseconds_in(hangs[_i].function, hangs[_i].metric, "trigger=hang"), 0);
    ck_assert_double_eq(sql("select count(*) from markers('trigger=hang') where unfinished"), 1);
}
END_TEST

START_TEST(samples_are_selected_by_label_and_by_marker)
{
    play("labels");
    assert_cpu("", "phase=first", WORK_MS);
    assert_cpu("", "phase=second", WORK_MS);
    assert_cpu("prompt_work", "phase=second", WORK_MS);
    assert_cpu("", "phase!=first,phase!=second", WORK_MS);
    ck_assert_double_gt(milliseconds_in("labelled_wait", "blocked", "phase=second"), 0);

    json_auto_t *inside = shell_json("fieldprof top --json --marker prompt");

    ck_assert_double_eq_tol(json_number_value(json_object_get(inside, "total")) / 1e6, WORK_MS,
                            TOLERANCE_MS);
}
END_TEST

START_TEST(threads_that_ended_between_windows_leave_room_for_labels)
{
    play("labels-after-short-threads");
    ck_assert_double_gt(milliseconds_in("labelled_wait", "blocked", "phase=last"), 0);
}
END_TEST

START_TEST(a_flood_is_thinned_and_counted_exactly)
{
    play("flood");

    json_auto_t *reply = shell_json("fieldprof markers --json");
    const json_t *flood = json_array_get(json_object_get(reply, "markers"), 0);

    ck_assert_double_eq(json_number_value(json_object_get(flood, "count")), FLOOD_COUNT);
    ck_assert(json_is_true(json_object_get(flood, "thinned")));
    ck_assert_double_gt(sql("select count(*) from markers where stack glob '*;main;flood'"), 0);
    ck_assert_double_gt(milliseconds_in("unsampled", "cpu", ""),
                        milliseconds_in("flood", "cpu", ""));
}
END_TEST

START_TEST(a_markers_stack_walk_is_not_charged_to_the_host)
{
    play("costly-stacks");
    ck_assert_double_gt(milliseconds_in("unsampled", "cpu", ""),
                        milliseconds_in("mark_deep_down", "cpu", ""));
}
END_TEST

START_TEST(the_editors_late_frame_is_traced_from_its_edit_to_the_compositor)
{
    shell_ok(SETTINGS "FIELDPROF_DUTY=1 " EDITOR " && fieldprof symbols add " EDITOR " && " IMPORT);
    ck_assert_double_eq(sql("select count(*) from markers where name = 'frame'"), 60);
    ck_assert_double_eq(sql("select count(*) from markers('process=gpu')"), 60);
    ck_assert_double_gt(milliseconds_in("check_spelling", "cpu", "trigger=jank,phase=editing"), 0);

    g_autofree char *flow =
        shell_output("fieldprof flows $(fieldprof markers | awk '/ layout / { print $NF }')");

    ck_assert_msg(
        g_regex_match_simple("input .*edit\n.*layout\n.*paint\n.*compositor .*composite\n", flow,
                             G_REGEX_DOTALL, 0) &&
            !strstr(flow, "Missing"),
        "%s", flow);
}
END_TEST

START_TEST(markers_compile_to_nothing_on_request)
{
    g_autofree char *used =
        shell_output("cc -O1 -Wall -Wextra -Werror -DFIELDPROF_NO_MARKERS -I" TOP_SOURCE_DIR
                     "/client -c " TOP_SOURCE_DIR
                     "/examples/editor/frames.c && nm -uj frames.o | grep fieldprof");

    ck_assert_str_eq(used, "fieldprof_idle_begin\nfieldprof_idle_end\nfieldprof_set_thread\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("markers end to end");
    TCase *tests = suite_add_case(suite, "markers");

    tcase_add_loop_test(tests, a_late_task_has_a_profile_of_its_own_and_counts_once, 0,
                        G_N_ELEMENTS(jank_scenes));
    tcase_add_test(tests, between_windows_tasks_are_watched_only_on_request);
    tcase_add_loop_test(tests, a_hang_is_spooled_while_the_thread_is_stuck, 0, G_N_ELEMENTS(hangs));
    tcase_add_test(tests, samples_are_selected_by_label_and_by_marker);
    tcase_add_test(tests, threads_that_ended_between_windows_leave_room_for_labels);
    tcase_add_test(tests, a_flood_is_thinned_and_counted_exactly);
    tcase_add_test(tests, a_markers_stack_walk_is_not_charged_to_the_host);
    tcase_add_test(tests, the_editors_late_frame_is_traced_from_its_edit_to_the_compositor);
    tcase_add_test(tests, markers_compile_to_nothing_on_request);
    return suite;
}
