/* When the reporter samples, and whose say that is. */
#include <errno.h>
#include <string.h>

#include "tests/sampler/support.h"
#include "tests/support/collector.h"

#define NO_WINDOWS "FIELDPROF_STARTUP_MS=0 FIELDPROF_DUTY=0"

#define assert_seen(function, condition) ck_assert_double_gt(time_in("cpu", function, condition), 0)
#define assert_unseen(function, condition)                                                         \
    ck_assert_double_eq(time_in("cpu", function, condition), 0)

static void assert_spool_is_empty(void)
{
    g_autofree char *files = shell_output("find spool -type f");

    ck_assert_str_eq(files, "");
}

START_TEST(the_host_ends_startup)
{
    guest("FIELDPROF_DUTY=0", "asleep=200 start label alpha=100 done beta=100");
    assert_seen("alpha", "trigger = 'startup' AND labels ->> 'scene' = 'forest'");
    assert_unseen("beta", ALL);
    ck_assert_double_eq(profile_count("startup >= 290e6 AND startup = duration"), 1);
}
END_TEST

START_TEST(or_else_its_limit_does)
{
    guest("FIELDPROF_STARTUP_MS=200 FIELDPROF_DUTY=0", "start asleep=1000 beta=100 done");
    assert_unseen("beta", ALL);
    ck_assert_double_eq(profile_count(ALL), 1);
    ck_assert_double_eq(profile_count("startup IS NULL"), 1);
}
END_TEST

START_TEST(periodic_windows_cover_the_duty_and_say_so)
{
    guest("FIELDPROF_STARTUP_MS=0 FIELDPROF_WINDOW_MS=100 FIELDPROF_DUTY=0.5", "start asleep=2000");
    assert_near(profile_count("trigger = 'periodic'"), 10, 0.35);
    assert_near(time_in("blocked", "asleep", ALL), 1000, 0.35);
    shell_ok("fieldprof profiles --json | grep -F '\"probability\":0.5'");
}
END_TEST

START_TEST(windows_back_to_back_lose_nothing)
{
    guest("FIELDPROF_HZ=250 FIELDPROF_WINDOW_MS=50 FIELDPROF_DUTY=1", "start done alpha=500");
    ck_assert_double_ge(profile_count(ALL), 4);
    assert_near(time_in("cpu", "alpha", ALL), 500, 0.05);
}
END_TEST

START_TEST(a_window_on_request)
{
    const char *output = guest(NO_WINDOWS, "start alpha=100 sample_now=9000 beta=100 sample_now");

    ck_assert_double_eq(printed(output, "sample_now"), -EBUSY);
    assert_unseen("alpha", ALL);
    assert_seen("beta", "trigger = 'manual'");
}
END_TEST

START_TEST(nothing_wakes_between_windows)
{
    const char *output =
        guest("FIELDPROF_DUTY=1e-9", "start done asleep=1500 census asleep=1000 census");
    const char *second = g_strrstr(output, "wakings");

    ck_assert_double_gt(printed(second, "wakings"), 0);
    ck_assert_double_eq(printed(output, "wakings"), 2 * printed(second, "wakings"));
}
END_TEST

START_TEST(a_late_task_is_caught_between_windows)
{
    guest(NO_WINDOWS,
          "watch start asleep=1200 alpha=100 task_begin=10 beta=200 asleep=1200 task_end");
    assert_near(time_in("cpu", "beta", "trigger = 'jank'"), 200, 0.2);
    ck_assert_double_eq(profile_count(ALL), 1);
    assert_unseen("alpha", ALL);
}
END_TEST

START_TEST(it_can_be_started_again)
{
    const char *output = guest("", "start start alpha=100 stop beta=100 start delta=100");

    ck_assert_double_eq(printed(output, "start"), -EALREADY);
    assert_seen("alpha", ALL);
    assert_seen("delta", ALL);
    assert_unseen("beta", ALL);
    ck_assert_double_lt(time_of("cpu", "stack = '[unsampled]'"), 90);
}
END_TEST

static const char *const off_switches[] = {"FIELDPROF_DISABLE=1", "DO_NOT_TRACK=1",
                                           "DO_NOT_TRACK=true",   "FIELDPROF_FRACTION=0",
                                           "FIELDPROF_HZ=0",      "FIELDPROF_REQUIRE_CONSENT=1"};

START_TEST(switched_off_it_leaves_no_trace)
{
    const char *output = guest(off_switches[_i], "start alpha=30 sample_now census stop=1000");

    ck_assert_double_eq(printed(output, "start"), 0);
    ck_assert_double_eq(printed(output, "sample_now"), -ESRCH);
    ck_assert_double_eq(printed(output, "threads"), 1);
    assert_spool_is_empty();
}
END_TEST

START_TEST(a_fraction_takes_part)
{
    shell_ok("for i in {1..60}; do FIELDPROF_SPOOL=spool FIELDPROF_FRACTION=0.5 " GUEST
             " start; done");
    guest("", "");
    assert_near(profile_count(ALL), 30, 0.7);
}
END_TEST

START_TEST(nothing_from_before_consent_is_kept)
{
    guest("FIELDPROF_REQUIRE_CONSENT=1", "start alpha=200 consent=1 beta=100 done");
    ck_assert_double_eq(profile_count("startup > 290e6"), 1);
    assert_seen("beta", ALL);
    assert_unseen("alpha", ALL);
    ck_assert_double_lt(time_of("cpu", ALL), 190);
}
END_TEST

START_TEST(revoking_empties_the_spool)
{
    guest("", "start alpha=30");
    guest("", _i ? "consent=0 start beta=50" : "start beta=50 consent=0 beta=50");
    assert_spool_is_empty();
    guest("", "start beta=50 consent=0 consent=1 delta=100");
    assert_unseen("beta", ALL);
    assert_seen("delta", ALL);
    ck_assert_double_eq(query("SELECT count(DISTINCT install) FROM profiles"), 2);
}
END_TEST

START_TEST(nothing_is_sent_until_consent_is_given_again)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *asking =
        g_strconcat("FIELDPROF_REQUIRE_CONSENT=1 FIELDPROF_URL=", collector->url, NULL);

    shell_ok("FIELDPROF_SPOOL=spool " GUEST " start");
    shell_ok("FIELDPROF_SPOOL=spool %s " GUEST " start asleep=500 stop=60000", asking);
    ck_assert_double_eq(profile_count(ALL), 0);
    guest(asking, "start consent=1 stop=60000");
    ck_assert_double_eq(profile_count(ALL), 2);
}
END_TEST

static const struct {
    const char *limits;
    const char *expected;
} ceilings[] = {
    {"--hz 20", "[50000000,10000000]"},
    {"--hz 1000", "[10000000,10000000]"},
    {"--paused", "[10000000]"},
    {"--fraction 0", "[10000000]"},
};

START_TEST(the_collector_can_lower_but_never_raise)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *url = g_strconcat("FIELDPROF_URL=", collector->url, NULL);

    shell_ok("fieldprof sampling set guest %s", ceilings[_i].limits);
    guest(url, "start stop=60000");
    guest(url, "start alpha=50 stop=60000");

    json_auto_t *reply = collector_get(collector, "profiles");
    json_auto_t *periods = json_array();
    json_auto_t *expected = json_loads(ceilings[_i].expected, 0, NULL);
    json_t *profile;
    size_t index;

    json_array_foreach (json_object_get(reply, "profiles"), index, profile)
        json_array_append(periods, json_object_get(profile, "period"));
    ck_assert(json_equal(periods, expected));
}
END_TEST

START_TEST(a_forked_child_reports_only_its_own)
{
    guest("FIELDPROF_HZ=250", "start alpha=200 fork beta=200 _exit parent fork parent delta=100");
    ck_assert_double_le(query("SELECT count(DISTINCT run) FROM profiles"), 3);
    assert_near(time_in("cpu", "alpha", ALL), 200, 0.1);
    assert_near(
        time_in("cpu", "beta", "run NOT IN (SELECT run FROM samples WHERE stack LIKE '%alpha%')"),
        200, 0.1);
    assert_seen("delta", ALL);
}
END_TEST

START_TEST(a_child_takes_part_by_its_kind)
{
    guest("", "start renderer delta=100 done");
    ck_assert_double_eq(profile_count("process = 'renderer' AND startup > 0"), profile_count(ALL));
    assert_seen("delta", ALL);
    guest("", "no_renderers start fork renderer alpha=100 parent");
    assert_unseen("alpha", ALL);
    guest("", "start done fork renderer beta=100 done parent");
    assert_seen("beta", "process = 'renderer' AND process_name = 'tab' AND trigger = 'startup'");
}
END_TEST

START_TEST(a_sandboxed_child_reports_through_its_parent_in_the_same_windows)
{
    guest("FIELDPROF_STARTUP_MS=0 FIELDPROF_WINDOW_MS=200 FIELDPROF_DUTY=0.5 "
          "FIELDPROF_HZ=250",
          "start channel fork sandbox start renderer alpha=1200 parent");
    assert_seen("alpha", "process = 'renderer'");
    ck_assert_double_eq(query("SELECT count(DISTINCT install) FROM profiles"), 1);
    ck_assert_double_gt(
        query("WITH spans AS (SELECT process, duration / 1e9 AS length, "
              "(julianday(time) - 2460000) * 86400 AS start FROM profiles) "
              "SELECT sum(max(0, min(a.start + a.length, b.start + b.length) - max(a.start, "
              "b.start))) "
              "/ (SELECT sum(length) FROM spans WHERE process = 'renderer') "
              "FROM spans a, spans b WHERE a.process = 'renderer' AND b.process = 'main'"),
        0.8);
}
END_TEST

START_TEST(a_bad_setting_is_explained_only_on_request)
{
    ck_assert_double_eq(printed(guest("FIELDPROF_HZ=fast", "start"), "start"), -EINVAL);

    g_autoptr(Outcome) outcome = shell("FIELDPROF_DEBUG=1 FIELDPROF_HZ=fast " GUEST " start");

    ck_assert_ptr_nonnull(strstr(outcome->err, "FIELDPROF_HZ"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("control");
    TCase *windows = suite_add_case(suite, "windows");
    TCase *say = suite_add_case(suite, "say");
    TCase *processes = suite_add_case(suite, "processes");

    tcase_add_test(windows, the_host_ends_startup);
    tcase_add_test(windows, or_else_its_limit_does);
    tcase_add_test(windows, periodic_windows_cover_the_duty_and_say_so);
    tcase_add_test(windows, windows_back_to_back_lose_nothing);
    tcase_add_test(windows, a_window_on_request);
    tcase_add_test(windows, nothing_wakes_between_windows);
    tcase_add_test(windows, a_late_task_is_caught_between_windows);
    tcase_add_test(windows, it_can_be_started_again);
    tcase_add_loop_test(say, switched_off_it_leaves_no_trace, 0, G_N_ELEMENTS(off_switches));
    tcase_add_test(say, a_fraction_takes_part);
    tcase_add_test(say, nothing_from_before_consent_is_kept);
    tcase_add_loop_test(say, revoking_empties_the_spool, 0, 2);
    tcase_add_test(say, nothing_is_sent_until_consent_is_given_again);
    tcase_add_loop_test(say, the_collector_can_lower_but_never_raise, 0, G_N_ELEMENTS(ceilings));
    tcase_add_test(say, a_bad_setting_is_explained_only_on_request);
    tcase_add_test(processes, a_forked_child_reports_only_its_own);
    tcase_add_test(processes, a_child_takes_part_by_its_kind);
    tcase_add_test(processes, a_sandboxed_child_reports_through_its_parent_in_the_same_windows);
    return suite;
}
