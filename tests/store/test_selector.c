/* Selectors, times and durations as people type them. */
#include "server/profile/profile.h"
#include "server/profile/selector.h"
#include "server/profile/time_text.h"
#include "tests/support/suite.h"

#include <string.h>

static const struct {
    const char *selector;
    const char *value;
    bool matches;
} matches[] = {
    {"version=1.4", "1.4", true},
    {"version=1.4", "1x4", false},
    {" { version = \"1.4\" , } ", "1.4", true},
    {"version=='1.4'", "1.4", true},
    {"version=two words", "two words", true},
    {"version!=\"\"", "", false},
    {"version=~\"1\\\\..*\"", "1.4", true},
    {"version=~\"1\\..*\"", "14", false},
    {"version=~1|2", "12", false},
    {"version!~`a.c`", "a\nc", false},
    {"version=\"a,\\\"b\\\"}\"", "a,\"b\"}", true},
};

START_TEST(a_matcher_means_what_it_does_in_prometheus)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Selector) selector = selector_parse(matches[_i].selector, &error);

    assert_ok(selector, error);
    ck_assert_uint_eq(selector->count, 1);
    ck_assert_str_eq(selector->matchers[0].name, "version");
    ck_assert_int_eq(matcher_matches(&selector->matchers[0], matches[_i].value),
                     matches[_i].matches);
}
END_TEST

static const struct {
    const char *selector;
    const char *complaint;
} mistakes[] = {
    {"editor", "expected =, !=, =~ or !~ at character 7"},
    {"product=a version=1", "expected a comma or the end"},
    {"product=\"a", "a closing quote"},
    {"{product=a", "a comma or }"},
    {"=a", "a label's name"},
    {"product=~\"(\"", "bad regular expression"},
};

START_TEST(a_mistake_is_named)
{
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(selector_parse(mistakes[_i].selector, &error));
    ck_assert_msg(strstr(error->message, mistakes[_i].complaint), "%s", error->message);
}
END_TEST

START_TEST(a_costly_pattern_is_an_error_and_not_a_miss)
{
    g_autoptr(Selector) selector = selector_parse("name=~\"(a|aa)+[bc]\"", NULL);
    g_autofree char *text = g_strnfill(200, 'a');
    g_autoptr(GError) error = NULL;

    ck_assert(!matcher_matches(&selector->matchers[0], text));
    ck_assert(!selector_check(selector, &error));
    ck_assert_int_eq(error->code, ERROR_UNPROCESSABLE);
}
END_TEST

#define MARCH_FIRST_NS (INT64_C(1709251200) * NS_PER_SECOND)

static const struct {
    const char *text;
    int64_t after_march_first_ms;
} times[] = {
    {"2024-03-01", 0},
    {" 2024-03-01t00:00:01.5z ", 1500},
    {"2024-03-01 02:00:00+02:00", 0},
    {"2024-03-01T02:00:00 02:00", 0},
    {"2024-02-29T19:00:00-05:00", 0},
    {"1709251200.25", 250},
};

START_TEST(a_time_is_read_in_each_form)
{
    g_autoptr(GError) error = NULL;
    int64_t time_ns = 0;

    assert_ok(time_parse(times[_i].text, &time_ns, &error), error);
    ck_assert_int_eq(time_ns, MARCH_FIRST_NS + times[_i].after_march_first_ms * NS_PER_MS);
}
END_TEST

START_TEST(relative_times_count_back_from_now)
{
    int64_t before_ns = time_now_ns();
    int64_t time_ns = 0;

    ck_assert(time_parse("now-1d12h", &time_ns, NULL));
    ck_assert_int_ge(time_ns, before_ns - 3 * NS_PER_DAY / 2);
    ck_assert_int_le(time_ns, time_now_ns() - 3 * NS_PER_DAY / 2);
}
END_TEST

static const char *const bad_times[] = {
    "", "yesterday", "now-7", "now-1e30d", "2024-02-30", "01/03/2024", "1709251200000",
};

START_TEST(anything_else_is_no_time)
{
    int64_t time_ns = 0;

    ck_assert(!time_parse(bad_times[_i], &time_ns, NULL));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("selectors and times");
    TCase *tests = suite_add_case(suite, "parsing");

    tcase_add_loop_test(tests, a_matcher_means_what_it_does_in_prometheus, 0,
                        G_N_ELEMENTS(matches));
    tcase_add_loop_test(tests, a_mistake_is_named, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, a_costly_pattern_is_an_error_and_not_a_miss);
    tcase_add_loop_test(tests, a_time_is_read_in_each_form, 0, G_N_ELEMENTS(times));
    tcase_add_test(tests, relative_times_count_back_from_now);
    tcase_add_loop_test(tests, anything_else_is_no_time, 0, G_N_ELEMENTS(bad_times));
    return suite;
}
