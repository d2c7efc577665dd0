#include "server/analysis/flow_graph.h"
#include "server/analysis/marker_summary.h"
#include "tests/analysis/support.h"

/* The result is valid until the next is added. */
static struct marker *add_marker(struct profile *profile, const char *name, double start_ms,
                                 double duration_ms)
{
    GArray *sites = profile->marker_sites;
    struct marker marker = {.start_ns = (int64_t)(start_ms * NS_PER_MS),
                            .duration_ns = (int64_t)(duration_ms * NS_PER_MS),
                            .node = NO_NODE,
                            .weight = 1};

    while (marker.site < sites->len &&
           !g_str_equal(g_array_index(sites, struct marker_site, marker.site).name, name))
        marker.site++;
    if (marker.site == sites->len)
        g_array_append_vals(sites, &(struct marker_site){"test", name}, 1);
    g_array_append_val(profile->markers, marker);
    return &g_array_index(profile->markers, struct marker, profile->markers->len - 1);
}

enum direction {
    IN,
    OUT
};

/* To the last marker. */
static void add_end(struct profile *profile, enum direction direction, uint64_t flow)
{
    struct flow_end end = {flow, profile->markers->len - 1, direction == OUT};

    g_array_append_val(profile->flow_ends, end);
}

static struct profile *add_process(const char *labels, int64_t clock_ms)
{
    struct profile *profile = add_profile(labels, "main 10");

    profile->clock_id = 5;
    profile->start_clock_ns = clock_ms * NS_PER_MS;
    return profile;
}

START_TEST(markers_are_counted_by_name)
{
    struct profile *halves[] = {add_process("version=1", 0), add_process("version=2", 0)};

    for (int i = 1; i <= 100; i++)
        add_marker(halves[i % 2], "frame", 200 * i, i)->budget_ns = 90 * NS_PER_MS;
    add_marker(halves[0], "inner", 20010, 1);
    add_end(halves[0], OUT, 0xabc);
    add_marker(halves[0], "miss", 25000, 0)->instant = true;

    const json_t *reply = ask("markers");
    const json_t *frame = at(reply, "markers/0");

    assert_member(reply, "profiles", "2");
    assert_member(frame, "category", "'test'");
    assert_member(frame, "count", "100");
    assert_member(frame, "p50", "50000000");
    assert_member(frame, "p95", "95000000");
    assert_member(frame, "max", "100000000");
    assert_member(frame, "max_is_lower_bound", "false");
    assert_member(frame, "over_budget", "10");
    assert_member(frame, "slowest/flow", "'0000000000000abc'");
    assert_member(reply, "markers/2/instant", "true");
    assert_member(ask("markers version=2"), "markers/0/max", "99000000");
    assert_member(ask("markers version=3"), "markers", "[]");
    expect_command(0, "50.0 ms  95.0 ms   100 ms    10", "fieldprof markers");
}
END_TEST

START_TEST(thinned_markers_keep_their_count_and_weight)
{
    struct profile *profile = add_process("", 0);

    for (int i = 0; i < 10; i++)
        add_marker(profile, "log", 10 * i, 8);
    add_marker(profile, "log", 200, 1)->weight = 100;
    add_marker(profile, "stuck", 300, 2);
    add_marker(profile, "stuck", 400, 900)->unfinished = true;
    g_array_append_vals(profile->marker_tallies, &(struct marker_tally){.count = 117}, 1);

    const json_t *reply = ask("markers");
    const json_t *log = row_named(reply, "markers", "log");

    assert_member(log, "count", "117");
    assert_member(log, "p50", "1000000");
    assert_member(log, "p95", "8000000");
    assert_member(log, "thinned", "true");
    assert_member(log, "max_is_lower_bound", "true");
    assert_member(row_named(reply, "markers", "stuck"), "p95", "2000000");
    expect_command(0, "~1.00 ms  ~8.00 ms  >=8.00 ms", "fieldprof markers");
    expect_command(0, ">=900 ms", "fieldprof markers");
}
END_TEST

START_TEST(millions_of_durations_are_rounded_a_little)
{
    g_autoptr(MarkerSummary) summary = marker_summary_new();
    struct profile *profile = add_process("", 0);

    for (int i = 1; i <= 100000; i++)
        add_marker(profile, "call", i, i / 1000.0);
    for (int i = 0; i < 15; i++)
        marker_summary_add(summary, profile);
    marker_summary_finish(summary);

    const struct marker_row *row = summary->rows->pdata[0];

    ck_assert_uint_gt(summary->precision, 0);
    ck_assert_uint_eq(row->count, 1500000);
    ck_assert_int_eq(row->max_ns, 100 * NS_PER_MS);
    ck_assert_double_eq_tol(marker_percentile(row, 0.95), 95e6, 95e6 * 0.0005);
}
END_TEST

/* Three edits cause a paint, which causes a composite in another process. The processes' wall
 * clocks are a second apart. */
static void add_frame(void)
{
    struct profile *editor = add_process("process=main,run=editor", 1000);
    struct profile *compositor = add_process("process=gpu,run=compositor", 1020);

    for (int i = 0; i < 3; i++) {
        add_marker(editor, "edit", 10 * i, i == 2 ? 9 : 2);
        add_end(editor, OUT, 1 + i);
    }
    add_marker(editor, "paint", 30, 20)->budget_ns = 16 * NS_PER_MS;
    for (int i = 0; i < 3; i++)
        add_end(editor, IN, 1 + i);
    add_end(editor, OUT, 4);
    add_marker(editor, "unrelated", 60, 1);
    add_end(editor, OUT, 9);
    add_marker(compositor, "composite", 35, 5);
    add_end(compositor, IN, 4);
}

START_TEST(a_flow_gives_its_whole_graph_on_one_clock)
{
    add_frame();
    save_profiles();

    g_autoptr(Collector) collector = collector_start("");
    json_auto_t *reply = collector_get(collector, "flows/%016x", _i);

    assert_member(reply, "profiles", "2");
    assert_member(reply, "edges", "[[0,3],[1,3],[2,3],[3,4]]");
    assert_member(reply, "markers/4/name", "'composite'");
    assert_member(reply, "markers/4/profile", "'00000000000000000000000000000002'");
    assert_member(reply, "markers/4/start", "55000000");
    assert_member(reply, "markers/4/end", "60000000");
    assert_member(reply, "latency", "60000000");
    assert_member(reply, "critical_path", "[2,3,4]");
    assert_member(reply, "missing", "[]");
    assert_member(reply, "notes", "[]");
    expect_command(0, "0, 1, 2  paint (over its budget)", "fieldprof flows 0x%x", _i);
    expect(get(collector, "flows/xyz", NULL), 400, "hexadecimal");
}
END_TEST

START_TEST(a_missing_end_is_named)
{
    add_frame();
    assert_member(ask("flows 9"), "missing",
                  "[{'flow':'0000000000000009','end':'effect','marker':0}]");
    expect_command(0, "Missing: the cause of marker 0", "fieldprof flows 4 --q process=gpu");
    expect_command(0, "no stored profile has this flow", "fieldprof flows ffffffffffffffff");
}
END_TEST

START_TEST(a_marker_in_two_profiles_is_one)
{
    struct profile *hang = add_process("trigger=hang,run=editor", 1030);

    add_frame();
    add_marker(hang, "paint", 0, 12)->unfinished = true;
    add_end(hang, IN, 3);

    const json_t *reply = ask("flows 3");

    ck_assert_uint_eq(json_array_size(at(reply, "markers")), 5);
    assert_member(reply, "markers/3/unfinished", "false");
}
END_TEST

START_TEST(cycles_and_endless_chains_end)
{
    struct profile *profile = add_process("", 0);

    for (int i = 0; i < MAX_GRAPH_MARKERS + 10; i++) {
        add_marker(profile, "tick", i, 0.5);
        add_end(profile, IN, i < 2 ? 0xa000 + i : i);
        add_end(profile, OUT, i < 2 ? 0xa001 - i : i + 1);
    }
    assert_member(ask("flows a000"), "critical_path", "[0,1]");

    const json_t *reply = ask("flows 10");

    assert_member(reply, "truncated", "true");
    ck_assert_uint_eq(json_array_size(at(reply, "markers")), MAX_GRAPH_MARKERS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("markers and flows");
    TCase *tests = suite_add_case(suite, "markers and flows");

    tcase_add_test(tests, markers_are_counted_by_name);
    tcase_add_test(tests, thinned_markers_keep_their_count_and_weight);
    tcase_add_test(tests, millions_of_durations_are_rounded_a_little);
    tcase_add_loop_test(tests, a_flow_gives_its_whole_graph_on_one_clock, 1, 5);
    tcase_add_test(tests, a_missing_end_is_named);
    tcase_add_test(tests, a_marker_in_two_profiles_is_one);
    tcase_add_test(tests, cycles_and_endless_chains_end);
    return suite;
}
