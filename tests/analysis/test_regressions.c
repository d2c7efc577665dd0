#include "server/analysis/version_order.h"
#include "tests/analysis/support.h"

START_TEST(versions_have_an_order)
{
    static const char *const ordered[] = {
        "0.9",        "1.2",         "v1.9",     "1.10-alpha",
        "1.10-beta2", "1.10-beta10", "1.10-rc1", "1.10",
        "1.10-2",     "1.10.1",      "1.10.1b",  "2.0~git1",
        "2.0",        "2024.01.31",  "2024.2",   "99999999999999999999999"};

    for (size_t i = 0; i < G_N_ELEMENTS(ordered); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(ordered); j++) {
            int order = version_compare(ordered[i], ordered[j]);

            ck_assert_msg((order < 0) == (i < j) && (order > 0) == (i > j), "%s and %s give %d",
                          ordered[i], ordered[j], order);
        }
    }
}
END_TEST

START_TEST(each_version_meets_the_one_before)
{
    /* Stored out of order. */
    add_runs(6, "product=app,trigger=startup,version=1.11", "main;load 300,main;draw 150");
    add_runs(6, "product=app,trigger=startup,version=1.9", "main;load 100,main;draw 100");
    add_runs(6, "product=app,trigger=startup,version=1.10", "main;load 100,main;draw 150");
    /* Neither a version with too few profiles, nor another trigger or product, comes between. */
    add_runs(1, "product=app,trigger=startup,version=1.10.5", "main;load 900");
    add_runs(6, "product=app,trigger=jank,version=1.9.5", "main;load 900");
    add_runs(6, "product=other,trigger=startup,version=1", "main;load 900");
    add_runs(6, "product=other,trigger=startup,version=2", "main;load 500");

    const json_t *reply = ask("regressions");

    assert_member(reply, "profiles", "37");
    assert_member(reply, "count", "2");
    assert_member(reply, "regressions/0/name", "'load'");
    assert_member(reply, "regressions/0/cost", "200000000");
    assert_member(reply, "regressions/0/base_version", "'1.10'");
    assert_member(reply, "regressions/0/version", "'1.11'");
    assert_member(reply, "regressions/1/name", "'draw'");
    assert_member(reply, "regressions/1/base_version", "'1.9'");
    expect_command(0, "1.10 -> 1.11  load", "fieldprof regressions");
}
END_TEST

START_TEST(commits_go_by_their_first_profile)
{
    add_runs(4, "version=f00dfac", "main 100");
    add_runs(4, "version=0a1b2c3", "main 200");
    assert_member(ask("regressions"), "regressions/0/version", "'0a1b2c3'");
}
END_TEST

START_TEST(a_step_is_dated_and_opens_in_diff)
{
    g_autoptr(Program) program = small_program();
    struct population week = {.profiles = 150, .installs = 50, .samples = 100, .version = "1"};

    add_population(&week, program, 1);
    program_scale(program, call_tree_frame(program->tree, &(struct frame){.name = "lex"}),
                  MEASURE_SELF, 3);
    week.day = 7;
    add_population(&week, program, 2);

    const json_t *reply = ask("regressions");
    const json_t *link = at(reply, "regressions/0/diff");
    double cost = json_number_value(at(reply, "regressions/0/cost"));

    assert_member(reply, "count", "1");
    assert_member(reply, "regressions/0/name", "'lex'");
    assert_member(reply, "regressions/0/type", "'step'");
    /* The second week starts on 2024-10-11. */
    assert_contains(json_string_value(at(reply, "regressions/0/time")), "2024-10-1");

    g_autofree char *command = g_strdup_printf(
        "diff '%s' '%s' --base-until %s --from %s", member_text(link, "base"),
        member_text(link, "q"), member_text(link, "base_until"), member_text(link, "from"));

    assert_near(ask(command), "changes/0/delta", cost, 1);
}
END_TEST

START_TEST(startups_are_listed_by_version)
{
    for (int i = 1; i <= 100; i++)
        add_profile("product=app,version=1.10", "main 10")->startup_ns = i * NS_PER_MS;
    add_profile("product=app,version=1.9", "main 10")->startup_ns = NS_PER_SECOND;
    add_profile("product=app,version=1.9", "main 10");
    assert_member(ask("regressions"), "startup",
                  "[{'product':'app','version':'1.9','profiles':1,'p50':1000000000,"
                  "'p95':1000000000,'enough_data':false},"
                  "{'product':'app','version':'1.10','profiles':100,'p50':50000000,"
                  "'p95':95000000,'enough_data':true}]");
    expect_command(0, "50.0 ms  95.0 ms", "fieldprof regressions");
}
END_TEST

START_TEST(imported_files_are_surveyed_beside_reporters)
{
    add_runs(3, "product=native,version=1", "main 100");
    save_profiles();
    shell_ok(
        "for i in 1 2 3 4; do for v in 1 2; do echo \"main;slow ${v}0$i\" >$v.$i.folded; done; "
        "done; fieldprof import --product script --version 1 1.*.folded && "
        "fieldprof import --product script --version 2 2.*.folded");

    const json_t *reply = ask("regressions");

    assert_member(reply, "profiles", "11");
    assert_member(reply, "regressions/0/metric", "'samples'");
    assert_member(reply, "regressions/0/cost", "100");
    shell_ok("fieldprof import --product native 1.1.folded");
    expect_command(0, "Profiles that lack cpu were left out", "fieldprof regressions");
}
END_TEST

START_TEST(too_little_data_is_called_that)
{
    add_runs(2, "version=1", "main 100");
    add_runs(2, "version=2", "main 900");

    save_profiles();

    g_autoptr(Collector) collector = collector_start("");
    json_auto_t *reply = collector_get(collector, "regressions");

    assert_member(reply, "enough_data", "false");
    assert_member(reply, "regressions", "[]");
    expect_command(0, "Not enough data", "fieldprof regressions product=none");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("regressions");
    TCase *tests = suite_add_case(suite, "regressions");

    tcase_add_test(tests, versions_have_an_order);
    tcase_add_test(tests, each_version_meets_the_one_before);
    tcase_add_test(tests, commits_go_by_their_first_profile);
    tcase_add_test(tests, a_step_is_dated_and_opens_in_diff);
    tcase_add_test(tests, startups_are_listed_by_version);
    tcase_add_test(tests, imported_files_are_surveyed_beside_reporters);
    tcase_add_test(tests, too_little_data_is_called_that);
    return suite;
}
