/* What names make possible: lines, identity across builds, and reshaped trees. */
#include "tests/symbols/support.h"

static struct collector *collector;

static void start_with_profiles(void)
{
    g_autoptr(Program) app = build("app", GCC C_APP);
    g_autoptr(Program) library = build("lib.so", GCC "-shared -fPIC " PLAIN " -o lib.so");
    struct profile *profile = profile_of_version("1");

    collector = collector_start("");
    add_marked_sample(profile, 1, app, "main", app, "outer", NULL);
    add_marked_sample(profile, 2, app, "main", app, "outer;middle;inner", NULL);
    add_marked_sample(profile, 4, app, "main", app, "helper", NULL);
    add_marked_sample(profile, 8, app, "main", app, "other_file", app, "helper*", NULL);
    add_marked_sample(profile, 16, app, "main", library, "other_file", library, "helper", NULL);
    upload(collector, profile);
    shell_ok("fieldprof symbols add app lib.so");
}

static void stop(void)
{
    collector_stop(collector);
}

static int64_t line_of(const char *text)
{
    g_autofree char *found = shell_output("grep -nF '%s' src/plain.c", text);

    return g_ascii_strtoll(found, NULL, 10);
}

static void expect_line(const json_t *row, const char *text, int64_t self_ms, int64_t total_ms)
{
    ck_assert(g_str_has_suffix(member_text(row, "file"), "/src/plain.c"));
    ck_assert_int_eq(member_integer(row, "line"), line_of(text));
    ck_assert_int_eq(member_integer(row, "self"), self_ms * NS_PER_MS);
    ck_assert_int_eq(member_integer(row, "total"), total_ms * NS_PER_MS);
}

START_TEST(a_function_has_time_by_line)
{
    json_auto_t *reply = collector_get(collector, "lines?function=outer");
    json_auto_t *printed = shell_json("fieldprof top --lines outer --json");
    const json_t *lines = json_object_get(reply, "lines");
    g_autofree char *place = g_strdup_printf("plain.c:%" G_GINT64_FORMAT, line_of(" inner();"));

    ck_assert_uint_eq(json_array_size(lines), 2);
    expect_line(json_array_get(lines, 0), " middle();", 0, 2);
    expect_line(json_array_get(lines, 1), "MARK(\"outer\")", 1, 1);
    ck_assert(json_equal(json_object_get(printed, "lines"), lines));
    expect_command(0, place, "fieldprof top --lines middle");
    expect_command(0, "No samples are in absent", "fieldprof top --lines absent");
}
END_TEST

/* The rows of `helper`, as "module file milliseconds". */
static void expect_helpers(const char *parameters, const char *expected)
{
    json_auto_t *reply = collector_get(collector, "functions?%s", parameters);
    g_autoptr(GString) found = g_string_new(NULL);
    const json_t *row = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(reply, "functions"), i, row)
        if (strcmp(member_text(row, "name"), "helper") == 0)
            g_string_append_printf(found, "%s %s %g\n", member_text(row, "module"),
                                   strrchr(member_text(row, "file"), '/') ?: "",
                                   member_number(row, "self") / NS_PER_MS);
    ck_assert_str_eq(found->str, expected);
}

START_TEST(namesakes_are_apart_on_request_and_one_function_across_builds)
{
    expect_helpers("", "  28\n");
    expect_helpers("by=function", "lib.so /plain.c 16\napp /other.c 8\napp /plain.c 4\n");
    expect_command(0, "other.c", "fieldprof top --by function");

    g_autoptr(Program) next = build("app", "sed -i '1i\\\\' src/plain.c && clang -O1 -g " C_APP);
    struct profile *profile = profile_of_version("2");

    add_marked_sample(profile, 32, next, "main", next, "helper", NULL);
    upload(collector, profile);
    shell_ok("fieldprof symbols add app");
    expect_helpers("", "  60\n");
    expect_helpers("by=function", "app /plain.c 36\nlib.so /plain.c 16\napp /other.c 8\n");
}
END_TEST

START_TEST(trees_can_be_reshaped)
{
    expect_stacks(collector, "focus=outer", "outer 1\nouter;middle;inner 2\n");
    expect_stacks(collector, "focus=middle", "middle;inner 2\n");
    expect_stacks(collector, "hide=outer|middle|other_.*",
                  "main 1\nmain;helper 28\nmain;inner 2\n");
    expect_stacks(collector, "hide=.*", "[hidden] 31\n");
    expect_stacks(collector, "hide_modules=lib.so",
                  "main 16\nmain;helper 4\nmain;other_file;helper 8\nmain;outer 1\n"
                  "main;outer;middle;inner 2\n");
    expect_stacks(collector, "by=module", "app 15\napp;lib.so 16\n");
    expect_stacks(collector, "by=module&invert", "app 15\nlib.so;app 16\n");
    expect_stacks(collector, "by=module&focus=other_file", "app 8\nlib.so 16\n");
    expect_stacks(collector, "invert&hide=middle",
                  "helper;main 4\nhelper;other_file;main 24\ninner;outer;main 2\nouter;main 1\n");
    expect_stacks(collector, "invert&focus=outer", "outer;main 3\n");
    expect_command(0, "other_file", "fieldprof tree --invert --focus helper");
    expect_command(0, "lib.so", "fieldprof top --by module");
}
END_TEST

START_TEST(a_long_name_is_shown_and_typed_as_its_outline)
{
    shell_ok("printf 'main;List<%%0100d>::sort;swap 2\\nmain;List<int>::sort 3\\nmain;List 9\\n' 0"
             " > stacks && fieldprof import --version 2 stacks");
    expect_command(0, " List<...>::sort\n", "fieldprof top version=2");
    expect_command(0, " List<...>::sort\n", "fieldprof tree version=2");
    expect_command(0, " List<int>::sort\n", "fieldprof top version=2");
    expect_command(0, "\"self\":3,\"total\":5",
                   "fieldprof top version=2 --json --lines 'List<...>::sort'");
    expect(get(collector, "functions?q=version=2&focus=List<int>::sort", NULL), 200, "\"total\":3");
    expect(get(collector, "timeseries?q=version=2&function=List<...>::sort", NULL), 200,
           "\"value\":5");
    expect(get(collector, "spread?q=version=2&function=List<...>::sort", NULL), 200, "\"max\":5");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("queries");
    TCase *test_case = suite_add_case(suite, "queries");

    tcase_add_checked_fixture(test_case, start_with_profiles, stop);
    tcase_add_test(test_case, a_function_has_time_by_line);
    tcase_add_test(test_case, namesakes_are_apart_on_request_and_one_function_across_builds);
    tcase_add_test(test_case, trees_can_be_reshaped);
    tcase_add_test(test_case, a_long_name_is_shown_and_typed_as_its_outline);
    return suite;
}
