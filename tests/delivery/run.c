/* The whole pipeline: real programs, the real reporter, a real collector. */
#include <signal.h>

#include "tests/support/collector.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define KNOWN_SHARES TOP_BUILD_DIR "/tests/delivery/known_shares"
#define PRELOAD "LD_PRELOAD=" TOP_BUILD_DIR "/.libs/libfieldprof-preload.so"
#define FLUSH TOP_BUILD_DIR "/fieldprof-flush"

static double number_at(const json_t *json, const char *first, const char *second,
                        const char *third)
{
    json = json_object_get(json, first);
    json = second ? json_object_get(json, second) : json;
    json = third ? json_object_get(json, third) : json;
    ck_assert(json_is_number(json));
    return json_number_value(json);
}

static double profiles_in(const char *place_and_selector)
{
    json_auto_t *summary = shell_json("fieldprof summary --json %s", place_and_selector);

    return number_at(summary, "profiles", NULL, NULL);
}

static const struct {
    const char *preparation;
    const char *command;
} real_programs[] = {
    {"true", "sqlite3 :memory: \"with recursive n(i) as (select 1 union all select i + 1 from n "
             "where i < 800000) "
             "select count(distinct hex(i * 7919 % 1000003)) from n\""},
    {"true", "perl -e \"my %h; \\$h{\\$_ * 7919 % 200003} .= chr(65 + \\$_ % 26) for 1..4000000; "
             "print scalar sort values %h\""},
    {"seq 700000 > numbers", "xz -T2 --block-size=1MiB -k numbers"},
    {"printf '#include <regex>\\nbool f(const char *s) { return std::regex_match(s, "
     "std::regex(s)); }' > a.cc",
     "/usr/bin/g++ -c a.cc"},
};

START_TEST(debians_programs_have_whole_stacks_and_true_totals)
{
    shell_ok("%s", real_programs[_i].preparation);
    /* The shell's own `times` is the kernel's figure, taken apart from anything of ours. It
     * includes the reporter's watch on waiting threads, which grows with the machine's load. */
    shell_ok("FIELDPROF_BLOCKED=0 fieldprof run --quiet -- bash -c '%s > /dev/null; times > times'",
             real_programs[_i].command);

    g_autofree char *kernel_s = shell_output(
        "tr ms '  ' < times | awk '{ s += $1 * 60 + $2 + $3 * 60 + $4 } END { print s }'");
    json_auto_t *summary = shell_json("fieldprof summary --json");

    ck_assert_double_ge(number_at(summary, "quality", "complete", NULL), 0.99);
    ck_assert_double_eq_tol(number_at(summary, "metrics", "cpu", "total") / 1e9 /
                                g_ascii_strtod(kernel_s, NULL),
                            1, 0.05);
}
END_TEST

static double total_time(const json_t *reply, const char *name)
{
    const json_t *functions = json_object_get(reply, "functions");

    for (size_t i = 0; i < json_array_size(functions); i++)
        if (g_strcmp0(json_string_value(json_object_get(json_array_get(functions, i), "name")),
                      name) == 0)
            return number_at(json_array_get(functions, i), "total", NULL, NULL);
    return 0;
}

START_TEST(known_shares_agree_by_rest_command_line_and_sql)
{
    static const char *const names[] = {"six_tenths", "three_tenths", "one_tenth"};
    static const double shares[] = {0.6, 0.3, 0.1};
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("fieldprof run --url %s -- " KNOWN_SHARES " 200", collector->url);

    json_auto_t *by_rest = collector_get(collector, "functions?metric=cpu");
    json_auto_t *by_command = shell_json("fieldprof top --json --url %s", collector->url);

    collector_end(collector, SIGTERM);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *by_sql =
            shell_output("sqlite3 fieldprof.db \"select sum(total) from functions where metric = "
                         "'cpu' and function = '%s'\"",
                         names[i]);
        double total = total_time(by_rest, names[i]);

        ck_assert_double_eq_tol(total / number_at(by_rest, "total", NULL, NULL), shares[i], 0.03);
        ck_assert_double_eq(total_time(by_command, names[i]), total);
        ck_assert_double_eq(g_ascii_strtod(by_sql, NULL), total);
    }
}
END_TEST

/* Leaves the port free, and returns its URL. */
static char *url_of_a_stopped_collector(void)
{
    g_autoptr(Collector) collector = collector_start("");

    return g_strdup(collector->url);
}

static struct collector *start_at(const char *url)
{
    g_autofree char *options = g_strconcat("--listen ", url + strlen("http://"), NULL);

    return collector_start(options);
}

START_TEST(an_offline_profile_arrives_later_and_counts_once)
{
    g_autofree char *url = url_of_a_stopped_collector();

    g_setenv("FIELDPROF_SPOOL", "spool", TRUE);
    g_setenv("FIELDPROF_URL", url, TRUE);
    shell_ok("FIELDPROF_VERSION=offline " PRELOAD " " KNOWN_SHARES " 10; cp -a spool copy");

    g_autoptr(Collector) collector = start_at(url);

    shell_ok("FIELDPROF_VERSION=later FIELDPROF_PRODUCT=known_shares " PRELOAD
             " perl -e 'select undef, undef, undef, 0.05 while @{[glob q(spool/*/*/*.fpu)]}'");
    ck_assert_double_eq(profiles_in("version=offline"), 1);

    g_autofree char *said = shell_output(FLUSH " --spool copy --url %s", collector->url);

    ck_assert(g_str_has_prefix(said, "1 delivered"));
    ck_assert_double_eq(profiles_in("version=offline"), 1);
}
END_TEST

START_TEST(a_run_with_no_state_folder_says_how_to_deliver_it)
{
    g_autofree char *url = url_of_a_stopped_collector();
    g_autoptr(Outcome) offline = shell("XDG_STATE_HOME=/dev/null/none TMPDIR=$PWD fieldprof run "
                                       "--url %s --version offline -- " KNOWN_SHARES " 20",
                                       url);

    ck_assert_ptr_nonnull(strstr(offline->err, "`fieldprof import` can store them"));
    shell_ok("fieldprof import run-*/*/");
    ck_assert_double_eq(profiles_in("version=offline"), 1);
}
END_TEST

START_TEST(a_run_whose_destination_is_down_is_delivered_by_the_next)
{
    g_autofree char *url = url_of_a_stopped_collector();
    g_autoptr(Outcome) offline =
        shell("fieldprof run --url %s --version offline -- " KNOWN_SHARES " 20", url);

    ck_assert_int_eq(offline->status, 0);
    ck_assert_ptr_nonnull(strstr(offline->err, "the profiles are kept in"));
    shell_ok("fieldprof run --db other.db -- true");
    ck_assert_double_eq(profiles_in("--db other.db version=offline"), 0);

    g_autoptr(Collector) collector = start_at(url);

    shell_ok("fieldprof run --url %s -- true", url);

    json_auto_t *functions = collector_get(collector, "functions?q=version=offline");
    g_autofree char *left = shell_output("find fieldprof -type f");

    ck_assert_double_gt(total_time(functions, "six_tenths"), 0);
    ck_assert_str_eq(left, "");
}
END_TEST

static const struct {
    const char *command;
    int status;
} endings[] = {
    {"sh -c 'exit 7'", 7},
    {"sh -c 'kill -TERM $$'", 128 + SIGTERM},
    {"sh -c 'trap \"exit 9\" TERM; kill $PPID; while :; do sleep 0.05; done'", 9},
    {"no-such-program", 127},
    {"/", 126},
};

START_TEST(exits_as_the_program_did)
{
    g_autoptr(Outcome) outcome = shell("fieldprof run -- %s", endings[_i].command);

    ck_assert_int_eq(outcome->status, endings[_i].status);
}
END_TEST

START_TEST(leaves_the_programs_streams_and_descriptors_alone)
{
    g_autofree char *alone = shell_output("echo in | sh -c 'cat; ls /proc/self/fd'");
    g_autoptr(Outcome) profiled =
        shell("echo in | fieldprof run --quiet -- sh -c 'cat; ls /proc/self/fd'");

    ck_assert_str_eq(profiled->out, alone);
    ck_assert_str_eq(profiled->err, "");
}
END_TEST

START_TEST(labels_and_waits_for_children_that_outlive_the_program)
{
    g_autoptr(Outcome) outcome =
        shell("DO_NOT_TRACK=1 fieldprof run --product P --version 2 --label 'team=a b=c' -- sh -c "
              "'(sleep 0.2; " KNOWN_SHARES " 20) > /dev/null 2>&1 &'");
    json_auto_t *functions =
        shell_json("fieldprof top --json 'product=P,version=2,team=\"a b=c\"'");

    ck_assert_double_gt(total_time(functions, "six_tenths"), 0);
    ck_assert_ptr_nonnull(strstr(outcome->err, "six_tenths"));
}
END_TEST

START_TEST(a_killed_program_yields_all_but_its_last_second)
{
    g_autoptr(Outcome) outcome =
        shell("fieldprof run -- perl -e '1 while (times)[0] < 1.6; kill 9, $$'");
    json_auto_t *summary = shell_json("fieldprof summary --json");

    ck_assert_int_eq(outcome->status, 128 + SIGKILL);
    ck_assert_double_gt(number_at(summary, "metrics", "cpu", "total"), 0.4e9);
}
END_TEST

START_TEST(the_manuals_first_upload_is_accepted)
{
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("sed -n '/^```protobuf/,/^```$/p' " TOP_SOURCE_DIR
             "/docs/wire-format.md | grep -v '^```' | "
             "protoc-c --encode=fieldprof.wire.Upload -I" TOP_SOURCE_DIR " proto/fieldprof.proto | "
             "curl -sf --noproxy '*' --data-binary @- %s/api/v1/profiles",
             collector->url);

    json_auto_t *functions = collector_get(collector, "functions?q=product=mine");

    ck_assert_double_eq(total_time(functions, "mine+0x1188"), 30e6);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("run");
    TCase *tests = suite_add_case(suite, "run");

    tcase_add_loop_test(tests, debians_programs_have_whole_stacks_and_true_totals, 0,
                        G_N_ELEMENTS(real_programs));
    tcase_add_test(tests, known_shares_agree_by_rest_command_line_and_sql);
    tcase_add_test(tests, an_offline_profile_arrives_later_and_counts_once);
    tcase_add_test(tests, a_run_whose_destination_is_down_is_delivered_by_the_next);
    tcase_add_test(tests, a_run_with_no_state_folder_says_how_to_deliver_it);
    tcase_add_loop_test(tests, exits_as_the_program_did, 0, G_N_ELEMENTS(endings));
    tcase_add_test(tests, leaves_the_programs_streams_and_descriptors_alone);
    tcase_add_test(tests, labels_and_waits_for_children_that_outlive_the_program);
    tcase_add_test(tests, a_killed_program_yields_all_but_its_last_second);
    tcase_add_test(tests, the_manuals_first_upload_is_accepted);
    return suite;
}
