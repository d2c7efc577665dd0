#include "tests/analysis/support.h"

#define USUAL "main;load;parse;lex 120,main;load;parse 40,main;draw;layout 200,main;draw;paint 140"
#define SLOW_LEX                                                                                   \
    "main;load;parse;lex 156,main;load;parse 40,main;draw;layout 200,main;draw;paint 140"
#define DIFF "diff version=1 version=2"

static const json_t *compare(const char *base, const char *candidate)
{
    add_runs(12, "version=1,install=ci", base);
    add_runs(12, "version=2,install=ci", candidate);
    return ask(DIFF);
}

static size_t count_kind(const json_t *reply, const char *kind)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(at(reply, "changes")); i++)
        count += g_str_equal(member_text(json_array_get(at(reply, "changes"), i), "kind"), kind);
    return count;
}

START_TEST(the_cause_comes_before_its_callers)
{
    const json_t *reply = compare(USUAL, SLOW_LEX);

    assert_member(reply, "profiles", "24");
    assert_member(reply, "clustered_by", "'run'");
    assert_member(reply, "notes", "['Each side comes from one install, so the run is the unit.']");
    assert_member(reply, "changes/0/name", "'lex'");
    assert_member(reply, "changes/0/delta", "36000000");
    assert_member(reply, "changes/0/percent", "30");
    assert_member(reply, "changes/0/significant", "true");
    assert_near(reply, "changes/0/low", 32e6, 2e6);
    assert_near(reply, "changes/0/high", 40e6, 2e6);
    assert_member(reply, "changes/1/name", "'parse'");
    assert_member(row_named(reply, "changes", "main"), "kind", "'inherited'");
    assert_member(row_named(reply, "changes", "paint"), "significant", "false");
    assert_member(reply, "paths/0/frames", "['main','load','parse','lex']");
    assert_member(reply, "paths/1/significant", "false");
    ck_assert_uint_eq(count_kind(reply, "cause"), 1);
    assert_member(ask("diff version=2 version=1"), "changes/0/delta", "-36000000");
}
END_TEST

static const struct {
    const char *base;
    const char *candidate;
    const char *first;
    const char *second; /* or NULL if there is one cause */
} blames[] = {
    /* Called more often: all of its parts grow alike. */
    {"main;a;b 100,main;a;c 100,main;d 300", "main;a;b 200,main;a;c 200,main;d 300", "a", NULL},
    /* Two causes under one caller. */
    {"main;a;b 100,main;a;c 100,main;a 100", "main;a;b 200,main;a;c 170,main;a 100", "b", "c"},
    /* A helper that grew under every caller, */
    {"main;a;copy 50,main;b;copy 50,main;a 99,main;b 99",
     "main;a;copy 90,main;b;copy 90,main;a 99,main;b 99", "copy", NULL},
    /* and one that grew under one caller only. */
    {"main;a;copy 50,main;b;copy 500", "main;a;copy 150,main;b;copy 500", "a", NULL},
    /* Recursion counts once. */
    {"main;f;f;f 100,main;g 100", "main;f;f;f 200,main;g 100", "f", NULL},
    {"main;a 100", "main;a 100,main;fresh 80", "fresh", NULL},
    /* One got slower by as much as another got quicker. */
    {"main;a 100,main;b 300", "main;a 200,main;b 200", "a", "b"},
};

START_TEST(blame_goes_where_it_belongs)
{
    const json_t *reply = compare(blames[_i].base, blames[_i].candidate);

    ck_assert_uint_eq(count_kind(reply, "cause"), blames[_i].second ? 2 : 1);
    assert_member(row_named(reply, "changes", blames[_i].first), "kind", "'cause'");
    assert_member(row_named(reply, "changes", blames[_i].second ?: blames[_i].first), "kind",
                  "'cause'");
}
END_TEST

static const struct {
    const char *candidate;
    const char *function;
    const char *moved;
} moves[] = {
    {"main;load;parse;scan 120,main;load;parse 40,main;draw;layout 200,main;draw;paint 140", "lex",
     "{'how':'renamed_to','other':'scan'}"},
    {"main;load;read;lex 120,main;load;read 40,main;draw;layout 200,main;draw;paint 140", "read",
     "{'how':'renamed_from','other':'parse'}"},
    {"main;load;parse 160,main;draw;layout 200,main;draw;paint 140", "lex",
     "{'how':'inlined_into','other':'parse'}"},
    {"main;load;parse;lex 120,main;load;parse 40,main;draw;layout;fit 150,main;draw;layout 50,"
     "main;draw;paint 140",
     "fit", "{'how':'split_from','other':'layout'}"},
};

START_TEST(an_unsteady_callee_takes_the_blame_from_its_caller)
{
    for (int i = 0; i < 6; i++) {
        add_profile("version=1,install=ci", "main;load 200,main;draw 300");
        add_profile("version=2,install=ci", "main;load %d,main;load;merge %d,main;draw 300",
                    i % 2 ? 160 : 240, i % 2 ? 140 : 60);
    }

    const json_t *reply = ask(DIFF);

    assert_member(reply, "changes/0/name", "'merge'");
    ck_assert_uint_eq(count_kind(reply, "cause"), 1);
    expect_command(1, "merge regressed by 200.0% of a tenth of the total",
                   "fieldprof " DIFF " --fail-over 50");
}
END_TEST

START_TEST(time_that_only_moved_is_no_regression)
{
    const json_t *reply = compare(USUAL, moves[_i].candidate);
    const json_t *row = row_named(reply, "changes", moves[_i].function);

    ck_assert_uint_eq(count_kind(reply, "cause"), 0);
    assert_member(row, "kind", "'moved'");
    assert_member(row, "moved", moves[_i].moved);
    assert_member(row, "significant", "false");
    expect_command(0, "PASS", "fieldprof " DIFF " --fail-over 0");
}
END_TEST

START_TEST(a_rename_hides_no_regression)
{
    const json_t *reply = compare("main;old 100,main;b 200", "main;new 150,main;b 200");

    assert_member(reply, "changes/0/kind", "'cause'");
    assert_member(reply, "changes/0/adjusted/delta", "50000000");
    expect_command(1, "regressed by 50.0%", "fieldprof " DIFF " --fail-over 5");
}
END_TEST

static const char *const unnamed_bases[] = {
    "main;app+0x10;app+0x20 100,main;app+0x18;app+0x30 200,main;app+0x18 30,main;draw 100",
    "main;load;parse 100,main;save;pack 200,main;save 30,main;draw 100",
};

START_TEST(addresses_of_other_builds_are_not_compared)
{
    const json_t *reply =
        compare(unnamed_bases[_i], "main;app+0x50;app+0x60 40,main;app+0x50;app+0x64 60,"
                                   "main;app+0x58;app+0x70 230,main;draw 160");

    ck_assert_uint_eq(count_kind(reply, "cause"), 1);
    assert_member(reply, "changes/0/name", "'draw'");
    expect_command(0, "Symbols are missing for app", "fieldprof " DIFF);
    expect_command(0, "Symbols are missing for app", "fieldprof regressions");
}
END_TEST

START_TEST(addresses_of_one_build_are_compared)
{
    const json_t *reply = compare("main;app+0x10 100,main;draw 100",
                                  "main;app+0x10 100,main;app+0x20 90,main;draw 100");

    assert_member(reply, "changes/0/name", "'app+0x20'");
    assert_member(reply, "changes/0/significant", "true");
}
END_TEST

START_TEST(one_busy_install_proves_nothing)
{
    for (int i = 0; i < 8; i++) {
        add_profile("version=1", "main;work %d", 100 + i);
        add_profile("version=2", "main;work %d", 100 + i);
    }
    add_runs(200, "version=2,install=slow", "main;work 300");

    const json_t *reply = ask(DIFF);

    assert_member(reply, "clustered_by", "'install'");
    assert_member(reply, "candidate/installs", "9");
    assert_member(reply, "total/significant", "false");
    assert_member(reply, "changes/0/significant", "false");
}
END_TEST

START_TEST(windows_compare_by_rate_and_startups_by_total)
{
    for (int i = 0; i < 6; i++) {
        add_profile("version=1,trigger=periodic", "main 300")->duration_ns = 10 * NS_PER_SECOND;
        add_profile("version=2,trigger=periodic", "main 900")->duration_ns = 30 * NS_PER_SECOND;
        add_profile("version=1,trigger=startup", "main 300")->duration_ns = 10 * NS_PER_SECOND;
        add_profile("version=2,trigger=startup", "main 900")->duration_ns = 30 * NS_PER_SECOND;
    }

    const json_t *reply = ask("diff version=1,trigger=periodic version=2,trigger=periodic");

    assert_member(reply, "per", "'window'");
    assert_member(reply, "window", "20000000000");
    assert_member(reply, "total/base", "600000000");
    assert_member(reply, "total/delta", "0");
    reply = ask("diff version=1,trigger=startup version=2,trigger=startup");
    assert_member(reply, "total/delta", "600000000");
    expect_command(0, "several triggers", "fieldprof " DIFF);
}
END_TEST

START_TEST(a_whole_run_counts_once)
{
    for (int i = 0; i < 15; i++) {
        g_autofree char *labels = g_strdup_printf("version=%d,install=ci,trigger=periodic,run=%d",
                                                  i < 5 ? 1 : 2, i < 5 ? i : 5 + i % 5);

        add_profile(labels, "main 500")->whole_run = true;
    }

    const json_t *reply = ask(DIFF);

    assert_member(reply, "per", "'run'");
    assert_member(reply, "candidate", "{'profiles':10,'used':10,'installs':1,'runs':5}");
    assert_member(reply, "changes/0/delta", "500000000");
}
END_TEST

START_TEST(a_change_of_machines_is_told_from_one_of_code)
{
    add_runs(36, "version=1,disk=ssd", "main;read 100,main;draw 100");
    add_runs(4, "version=1,disk=hdd", "main;read 500,main;draw 100");
    add_runs(10, "version=2,disk=ssd", "main;read 100,main;draw 130");
    add_runs(30, "version=2,disk=hdd", "main;read 500,main;draw 130");

    const json_t *reply = ask(DIFF);

    assert_member(reply, "changes/0/name", "'draw'");
    assert_member(row_named(reply, "changes", "read"), "kind", "'mix'");
    assert_member(row_named(reply, "changes", "read"), "delta", "260000000");
    assert_member(reply, "total/adjusted/delta", "30000000");
    expect_command(0, "disk=hdd is 10% of the base and 75% of the candidate", "fieldprof " DIFF);
    /* Unless the machines are what is compared. */
    assert_member(ask("diff disk=ssd disk=hdd"), "changes/0/name", "'read'");
}
END_TEST

START_TEST(the_gate_fails_only_for_a_large_significant_regression)
{
    compare(USUAL, SLOW_LEX);
    add_runs(12, "version=3,install=ci", USUAL);
    expect_command(1, "FAIL: lex regressed by 30.0%", "fieldprof " DIFF " --fail-over 5");
    expect_command(1, "\"failed\":true", "fieldprof " DIFF " --fail-over 29%% --json");
    expect_command(0, "PASS", "fieldprof " DIFF " --fail-over 31");
    expect_command(0, "PASS", "fieldprof diff version=2 version=1 --fail-over 5");
    expect_command(0, "worse", "fieldprof " DIFF);
    expect_command(0, "main;load;parse;lex", "fieldprof " DIFF " --paths");
    for (int i = 0; i < 4; i++)
        add_profile("version=4,install=ci", "main;load;parse;lex %d,main 380", i % 2 ? 60 : 900);
    save_profiles();
    expect_command(0, "No significant change", "fieldprof diff version=1 version=3");
    assert_member(ask("diff version=1 version=4"), "total/significant", "false");
    expect_command(1, "takes a percentage", "fieldprof " DIFF " --fail-over lots");
    expect_command(1, "fail_over is empty", "fieldprof " DIFF " --fail-over ''");
}
END_TEST

START_TEST(too_little_data_is_called_that)
{
    add_runs(2, "version=1", USUAL);
    add_runs(9, "version=2", SLOW_LEX);

    const json_t *reply = ask(DIFF);

    assert_member(reply, "enough_data", "false");
    assert_member(reply, "changes/0/name", "'lex'");
    assert_member(reply, "changes/0/low", "null");
    assert_member(reply, "changes/0/significant", "false");
    expect_command(0, "Not enough data: the base has 2 installs", "fieldprof " DIFF);
    expect_command(0, "NOT JUDGED", "fieldprof " DIFF " --fail-over 5");
    expect_command(0, "the candidate has no profiles", "fieldprof diff version=2 version=9");
    assert_member(ask("diff version=8 version=9 --nodes 10"), "changes", "[]");
}
END_TEST

START_TEST(rest_gives_the_flame_graph)
{
    compare(USUAL, SLOW_LEX);

    g_autoptr(Collector) collector = collector_start("");
    json_auto_t *reply = collector_get(collector, "diff?base=version=1&q=version=2&nodes=6");

    assert_member(reply, "flamegraph/names", "['all','main','draw','layout','load','parse']");
    assert_member(reply, "flamegraph/nodes/parent", "[-1,0,1,2,1,4]");
    assert_member(reply, "flamegraph/nodes/base/5", "160000000");
    assert_member(reply, "flamegraph/nodes/candidate/5", "196000000");
    assert_member(reply, "flamegraph/nodes/significant", "[1,1,0,0,1,1]");
    expect(get(collector, "diff?q=version=2", NULL), 400, "diff needs base");
    expect(get(collector, "diff?base=version~&q=", NULL), 400, "base: ");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("diff");
    TCase *tests = suite_add_case(suite, "diff");

    tcase_add_test(tests, the_cause_comes_before_its_callers);
    tcase_add_loop_test(tests, blame_goes_where_it_belongs, 0, G_N_ELEMENTS(blames));
    tcase_add_test(tests, an_unsteady_callee_takes_the_blame_from_its_caller);
    tcase_add_loop_test(tests, time_that_only_moved_is_no_regression, 0, G_N_ELEMENTS(moves));
    tcase_add_test(tests, a_rename_hides_no_regression);
    tcase_add_loop_test(tests, addresses_of_other_builds_are_not_compared, 0,
                        G_N_ELEMENTS(unnamed_bases));
    tcase_add_test(tests, addresses_of_one_build_are_compared);
    tcase_add_test(tests, one_busy_install_proves_nothing);
    tcase_add_test(tests, windows_compare_by_rate_and_startups_by_total);
    tcase_add_test(tests, a_whole_run_counts_once);
    tcase_add_test(tests, a_change_of_machines_is_told_from_one_of_code);
    tcase_add_test(tests, the_gate_fails_only_for_a_large_significant_regression);
    tcase_add_test(tests, too_little_data_is_called_that);
    tcase_add_test(tests, rest_gives_the_flame_graph);
    return suite;
}
