#include "tests/analysis/support.h"

/* Tests number their profiles from 1. */
#define FIRST_ID "00000000000000000000000000000001"

static double sum_of(const json_t *rows, const char *member)
{
    double sum = 0;

    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += member_number(json_array_get(rows, i), member);
    return sum;
}

START_TEST(profiles_without_the_function_count_as_zero)
{
    for (int i = 1; i <= 70; i++)
        add_profile("", "main;f;f %d,main;f;g 10", 10 * i);
    add_runs(30, "", "main 500");

    const json_t *reply = ask("spread f");

    assert_member(reply, "profiles", "100");
    assert_member(reply, "present", "70");
    assert_member(reply, "min", "0");
    assert_member(reply, "p25", "0");
    assert_member(reply, "p50", "210000000");
    assert_member(reply, "p95", "660000000");
    assert_member(reply, "max", "710000000");
    assert_member(reply, "outliers", "[]");
    ck_assert_double_eq(sum_of(at(reply, "histogram"), "profiles"), 100);
    assert_member(ask("spread f --self"), "max", "700000000");
    assert_member(ask("spread ''"), "min", "20000000");
    expect_command(0, "No selected profile has a function", "fieldprof spread F");
}
END_TEST

START_TEST(outliers_share_a_label)
{
    add_runs(9, "disk=hdd,os=linux", "main;load;wait_for_disk 500,main;draw 300");
    add_runs(1, "disk=ssd,os=linux", "main;load;wait_for_disk 900,main;draw 300");
    for (int i = 0; i < 100; i++) {
        add_profile(i < 8 ? "disk=hdd,os=linux" : "disk=ssd,os=linux",
                    "main;load;wait_for_disk %d,main;draw 300", 80 + i % 5 * 10);
    }

    const json_t *reply = ask("spread wait_for_disk");

    assert_member(reply, "outlier_count", "10");
    assert_member(reply, "outliers/0/id", "'0000000000000000000000000000000a'");
    assert_member(reply, "outliers/0/value", "900000000");
    assert_member(reply, "shared_labels",
                  "[{'label':'disk','value':'hdd','outliers':0.9,'rest':0.08}]");
    expect_command(0, "disk=hdd: 90% of outliers, 8% of the rest",
                   "fieldprof spread wait_for_disk");

    reply = ask("peers " FIRST_ID);
    assert_member(reply, "profiles", "109");
    assert_member(reply, "differences/0/kind", "'cause'");
    assert_member(row_named(reply, "differences", "load"), "kind", "'inherited'");
    expect_command(0, "+400 ms in wait_for_disk", "fieldprof peers " FIRST_ID);
    expect_command(0, "No function stands out", "fieldprof peers 00000000000000000000000000000020");
    expect_command(1, "there is no profile", "fieldprof peers nothing");
}
END_TEST

START_TEST(a_few_samples_more_are_noise)
{
    add_runs(1, "", "main;rare 20,main 500");
    add_runs(5, "", "main;rare 10,main 500");
    add_runs(94, "", "main 500");
    assert_member(ask("spread rare"), "outliers", "[]");
    add_runs(1, "", "main;rare 300,main 500");
    assert_member(ask("spread rare"), "outlier_count", "1");
}
END_TEST

START_TEST(one_odd_machine_says_nothing_of_its_labels)
{
    add_runs(20, "install=odd,gpu=rare", "main 5000");
    add_runs(40, "gpu=rare", "main 100");
    add_runs(160, "gpu=usual", "main 100");

    const json_t *reply = ask("spread main");

    assert_member(reply, "outlier_count", "20");
    assert_member(reply, "shared_labels", "[]");
}
END_TEST

START_TEST(each_trigger_has_its_own_norm)
{
    add_runs(6, "trigger=startup", "main 5000");
    add_runs(50, "trigger=periodic", "main 100");
    add_profile("trigger=periodic", "main 1000")->duration_ns = 10 * WINDOW_NS;
    assert_member(ask("spread main"), "outliers", "[]");
}
END_TEST

START_TEST(varied_machines_are_not_outliers)
{
    g_autoptr(Program) program = small_program();

    add_population(&(struct population){.profiles = 1000, .installs = 500, .samples = 100}, program,
                   1);
    ck_assert_int_le(member_integer(ask("spread wait_for_disk"), "outlier_count"), 1);
}
END_TEST

START_TEST(too_little_data_is_called_that)
{
    add_runs(1, "", "main 9000");
    add_runs(2, "", "main 100");

    const json_t *reply = ask("spread main");

    assert_member(reply, "enough_data", "false");
    assert_member(reply, "max", "9000000000");
    assert_member(reply, "outliers", "[]");
    assert_member(ask("peers " FIRST_ID), "differences/0/significant", "false");
    expect_command(0, "Not enough data", "fieldprof peers " FIRST_ID " version=none");

    g_autoptr(Collector) collector = collector_start("");
    json_auto_t *empty = collector_get(collector, "spread?function=main&q=version=none");

    assert_member(empty, "profiles", "0");
    assert_member(empty, "p95", "0");
    assert_member(empty, "histogram", "[]");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("spread");
    TCase *tests = suite_add_case(suite, "spread");

    tcase_add_test(tests, profiles_without_the_function_count_as_zero);
    tcase_add_test(tests, outliers_share_a_label);
    tcase_add_test(tests, a_few_samples_more_are_noise);
    tcase_add_test(tests, one_odd_machine_says_nothing_of_its_labels);
    tcase_add_test(tests, each_trigger_has_its_own_norm);
    tcase_add_test(tests, varied_machines_are_not_outliers);
    tcase_add_test(tests, too_little_data_is_called_that);
    return suite;
}
