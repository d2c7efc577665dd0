/* The preloaded reporter, under `fieldprof run`. */
#include <signal.h>

#include "tests/sampler/support.h"

#define RUN "FIELDPROF_HZ=250 fieldprof run --quiet -- "

static const char *const programs[] = {
    "sqlite3 :memory: 'WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT "
    "600000) "
    "SELECT count(DISTINCT hex(randomblob(8))) FROM n'",
    "perl -e '$h{$_ % 50000} .= sprintf \"%x\", $_ for 1..3000000; print scalar sort keys %h'",
    "xz -T2 -6 --block-size=1MiB -c data",
    "/usr/bin/g++ -O1 -c regex.cc",
};

static double complete_share(const char *selector)
{
    json_auto_t *summary = shell_json("fieldprof summary --json %s", selector);

    return json_number_value(json_object_get(json_object_get(summary, "quality"), "complete"));
}

/* The shell's `times` gives the kernel's figure, which includes the reporter's own thread. */
START_TEST(debians_programs_give_whole_stacks_and_the_kernels_total)
{
    shell_ok("head -c 3000000 $(g++ -print-prog-name=cc1plus) >data; printf '#include <regex>\\n"
             "bool f(const char *t) { return std::regex_match(t, std::regex(t)); }\\n' >regex.cc");

    g_autofree char *script = g_strconcat(programs[_i], " >/dev/null; times", NULL);
    g_autofree char *quoted = g_shell_quote(script);
    g_autofree char *output = shell_output("LC_ALL=C fieldprof run --quiet -- bash -c %s", quoted);
    double kernel_ms = 1000 * printed(output, "0m");
    double queued_ms = time_of("blocked", "wait = 'cpu'");

    /* On a loaded machine, each process's reporter also works while the program waits for a core.
     */
    ck_assert_double_eq_tol(time_of("cpu", ALL), kernel_ms, 0.05 * kernel_ms + 0.01 * queued_ms);
    ck_assert_double_lt(time_of("cpu", "stack = '[unsampled]'"), 0.2 * kernel_ms);
    ck_assert_double_ge(complete_share("--metric cpu"), 0.99);
    ck_assert_double_ge(complete_share("--metric wall"), 0.99);
}
END_TEST

START_TEST(nodes_javascript_and_native_frames_interleave)
{
    shell_ok(
        RUN
        "bash -c 'echo $$ >pid; exec node --perf-basic-prof -e \"$0\"' '"
        "function order(a, b) { return a.key < b.key ? -1 : 1; }"
        "function revive(key, value) { for (let i = 0; i < 50; i++) value + key; return value; }"
        "function work() { const rows = [];"
        "  for (let i = 0; i < 5000; i++) rows.push({key: String(Math.random())});"
        "  return JSON.parse(JSON.stringify(rows.sort(order)), revive); }"
        "while (process.cpuUsage().user < 1.5e6) work();'; rm /tmp/perf-$(cat pid).map");
    ck_assert_double_ge(complete_share("thread=main"), 0.99);
    ck_assert_double_gt(time_of("cpu", "stack GLOB '*node::Start*work *Json*revive *'"), 0);
    ck_assert_double_lt(time_of("cpu", "function = '[generated code]'"),
                        0.02 * time_of("cpu", ALL));
}
END_TEST

START_TEST(a_killed_program_yields_all_but_its_last_second)
{
    g_autoptr(Outcome) outcome = shell(RUN GUEST " alpha=300 asleep=2500 kill");

    ck_assert_int_eq(outcome->status, 128 + SIGKILL);
    assert_near(time_in("cpu", "alpha", ALL), 300, 0.1);
}
END_TEST

START_TEST(exec_and_exit_lose_and_double_nothing)
{
    shell_ok(RUN GUEST " alpha=300 exec beta=200 fork delta=100 exec _exit parent _exit");
    assert_near(time_in("cpu", "alpha", ALL), 300, 0.1);
    assert_near(time_in("cpu", "beta", ALL), 200, 0.1);
    assert_near(time_in("cpu", "delta", ALL), 100, 0.2);
    assert_near(time_of("cpu", ALL), 600, 0.1);
}
END_TEST

START_TEST(a_hosts_own_calls_join_the_preloaded_reporter)
{
    const char *host = _i ? GUEST "_static" : GUEST;
    g_autofree char *output = shell_output(
        "DO_NOT_TRACK=1 " RUN "%s alpha=200 version start beta=200 done delta=200", host);

    ck_assert_str_eq(output, "start 0\n");
    assert_near(time_in("cpu", "alpha", ALL), 200, 0.1);
    assert_near(time_in("cpu", "beta", "trigger = 'startup' AND version = 'from-options'"), 200,
                0.1);
    assert_near(time_in("cpu", "delta", "trigger = 'periodic'"), 200, 0.1);
    assert_near(time_of("cpu", ALL), 600, 0.1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("programs");
    TCase *real = suite_add_case(suite, "real");
    TCase *lives = suite_add_case(suite, "lives");

    tcase_add_loop_test(real, debians_programs_give_whole_stacks_and_the_kernels_total, 0,
                        G_N_ELEMENTS(programs));
    tcase_add_test(real, nodes_javascript_and_native_frames_interleave);
    tcase_add_test(lives, a_killed_program_yields_all_but_its_last_second);
    tcase_add_test(lives, exec_and_exit_lose_and_double_nothing);
    tcase_add_loop_test(lives, a_hosts_own_calls_join_the_preloaded_reporter, 0, 2);
    return suite;
}
