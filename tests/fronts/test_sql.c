#include "server/store/store.h"
#include "tests/fronts/support.h"

#define MARCH_FIRST_NS (INT64_C(1709251200) * NS_PER_SECOND)
#define SAMPLE_NS (10 * NS_PER_MS)

static void add_samples(struct profile *profile, uint32_t thread, const char *metric_name,
                        const char *label, const char *value, const char *leaf, int count)
{
    uint32_t metric =
        profile_metric(profile, &(struct metric){metric_name, UNIT_TIME, .in_wall = true});
    uint32_t node = call_tree_named_child(
        profile->tree, call_tree_named_child(profile->tree, ROOT_NODE, "main"), leaf);
    g_auto(Labels) labels = {0};

    labels_set(&labels, label, value);
    for (int i = 0; i < count; i++)
        lane_append(profile_lane(profile, thread, &labels, &metric, 1, true), node, i * SAMPLE_NS,
                    &(int64_t){SAMPLE_NS});
}

static uint32_t add_thread(struct profile *profile, uint32_t id, const char *kind)
{
    g_auto(Labels) labels = {0};

    labels_set(&labels, "thread", kind);
    return profile_add_thread(profile, id, &labels);
}

static void add_markers(struct profile *profile)
{
    struct marker_site site = {"ui", "frame"};
    struct marker markers[] = {
        {.duration_ns = 15 * NS_PER_MS, .budget_ns = SAMPLE_NS, .node = NO_NODE, .weight = 1},
        {.start_ns = 20 * NS_PER_MS, .duration_ns = NS_PER_MS, .node = NO_NODE, .weight = 1},
        {.thread = 1, .instant = true, .node = NO_NODE, .weight = 1},
    };
    struct marker_value value = {1, MARKER_VALUE_INTEGER, "bytes", .integer = 42};
    struct flow_end ends[] = {{0xabc, 1, true}, {0xabc, 2, false}};

    g_array_append_val(profile->marker_sites, site);
    g_array_append_vals(profile->markers, markers, G_N_ELEMENTS(markers));
    g_array_append_val(profile->marker_values, value);
    g_array_append_vals(profile->flow_ends, ends, G_N_ELEMENTS(ends));
}

/* A profile on each of three days, each with 3 + 2 samples of cpu and 4 of blocked. */
static void store_profiles(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(&(struct store_options){.path = "fieldprof.db"}, &error);

    assert_ok(store, error);
    for (int day = 0; day < 3; day++) {
        g_autoptr(Profile) profile = profile_new(NULL);
        uint32_t main_thread = add_thread(profile, 100, "main");
        uint32_t io_thread = add_thread(profile, 101, "io");

        profile->start_ns = MARCH_FIRST_NS + day * NS_PER_DAY + 1500 * NS_PER_MS;
        profile->duration_ns = profile->startup_ns = NS_PER_SECOND;
        labels_set(&profile->labels, "product", "editor");
        labels_set(&profile->labels, "version", day ? "2.0" : "1.0");
        labels_set(&profile->labels, "trigger", "startup");
        add_samples(profile, main_thread, "cpu", "scene", "forest", "draw", 3);
        add_samples(profile, main_thread, "cpu", "scene", "cave", "parse", 2);
        add_samples(profile, io_thread, "blocked", "wait", "io", "read", 4);
        add_markers(profile);
        assert_ok(store_add(store, &profile, 1, 0, &(struct add_counts){0}, &error), error);
    }
}

static void expect_rows(const struct collector *collector, const char *sql, const char *rows)
{
    json_auto_t *reply = collector_post(collector, "sql", sql, strlen(sql));
    g_autofree char *text = json_dumps(json_object_get(reply, "rows"), JSON_COMPACT);

    ck_assert_msg(strcmp(g_strdelimit(text, "\"", '\''), rows) == 0, "%s: %.1000s", sql, text);
}

START_TEST(samples_and_markers_have_a_row_each)
{
    g_autoptr(Collector) collector = collector_start("");

    expect_rows(collector,
                "SELECT metric, count(*), sum(value), sum(count) FROM samples GROUP BY 1",
                "[['blocked',12,120000000,12],['cpu',15,150000000,15]]");
    expect_rows(
        collector,
        "SELECT time, thread, thread_id, wait, start, stack, function, channel FROM samples "
        "WHERE version = '1.0' AND metric = 'blocked' ORDER BY start DESC LIMIT 1",
        "[['2024-03-01T00:00:01.500Z','io',101,'io',30000000,'main;read','read','']]");
    expect_rows(collector,
                "SELECT DISTINCT labels ->> 'scene', function FROM samples('scene=cave')",
                "[['cave','parse']]");
    expect_rows(
        collector,
        "SELECT count(*) FROM profiles p JOIN samples s ON s.profile = p.id AND s.time = p.time",
        "[[27]]");
    expect_rows(collector,
                "SELECT stack, sum(value) FROM samples GROUP BY 1 EXCEPT "
                "SELECT stack, sum(value) FROM callstacks WHERE metric != 'samples' GROUP BY 1",
                "[]");
    expect_rows(
        collector,
        "SELECT count(*) FROM (SELECT * FROM callstacks INTERSECT SELECT * FROM main.callstacks)",
        "[[12]]");
    expect_rows(collector,
                "SELECT name, thread, duration, budget, data ->> 'bytes', flows_in ->> 0, "
                "flows_out ->> 0 FROM markers('version=1.0')",
                "[['frame','main',15000000,10000000,null,null,null],"
                "['frame','main',1000000,null,42,null,'0000000000000abc'],"
                "['frame','io',null,null,null,'0000000000000abc',null]]");
    expect(post(collector, "sql", "SELECT * FROM samples('a=~(')"), 400, "error");
    expect(post(collector, "profiles?product=new", FOLDED), 200, "stored");
    expect_rows(collector, "SELECT metric, sum(value), max(start) FROM samples('product=new')",
                "[['samples',10,null]]");
    expect_rows(collector, "SELECT sum(self) FROM functions WHERE product = 'new'", "[[10]]");
    expect(get(collector, "sql/schema", NULL), 200, "\"flows_out\"]");
}
END_TEST

START_TEST(narrowing_a_scan_does_not_change_its_result)
{
    static const char *const conditions[] = {
        "version = '2.0'",
        "version = 2.0",
        "thread = 'IO' COLLATE NOCASE",
        "thread IN ('io', 'gpu')",
        "version = '1.0' OR thread = 'io'",
        "thread = 'main' OR profile = (SELECT min(id) FROM profiles)",
        "time > '2024-03-02T00:00:01.499Z'",
        "time >= '2024-03-02' AND time <= '2024-03-02 23:59:59' OR time < '2024-03-02'",
        "time < '2024-03-02T00:00:01.501Z'",
        "time = '2024-03-03T00:00:01.500Z'",
        "time > '2024'",
        "time < 'tomorrow'",
    };
    g_autoptr(Collector) collector = collector_start("");

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(conditions); i++) {
        const char *table = i % 2 ? "markers" : "samples";
        g_autofree char *sql = g_strdup_printf(
            "SELECT count(*) > 0 AND count(*) = (SELECT count(CASE WHEN %s THEN 1 END) FROM %s) "
            "FROM %s WHERE %s",
            conditions[i / 2], table, table, conditions[i / 2]);

        expect_rows(collector, sql, "[[1]]");
    }
}
END_TEST

START_TEST(only_profile_data_can_be_read)
{
    static const char *const cases[][2] = {
        {"SELECT * FROM records", "private"},
        {"SELECT count(*) FROM main.records", "private"},
        {"WITH profiles AS (SELECT value FROM records) SELECT * FROM profiles", "private"},
        {"SELECT value FROM (SELECT '' AS value) FULL JOIN records USING (value)", "private"},
        {"SELECT secret FROM state", "private"},
        {"SELECT build_id FROM symbols", "private"},
        {"SELECT * FROM dbstat", "no such table"},
        {"SELECT * FROM pragma_database_list", "error"},
        {"SELECT load_extension('./nothing')", "not authorized"},
        {"SELECT fts3_tokenizer('simple')", "not authorized"},
        {"ATTACH 'made' AS other", "only SELECT"},
        {"VACUUM INTO 'made'", "only SELECT"},
        {"PRAGMA journal_mode = off", "only SELECT"},
        {"DELETE FROM profile_heads", "only SELECT"},
        {"CREATE TEMP TABLE t (a)", "only SELECT"},
        {"COMMIT", "only SELECT"},
        {"SELECT 1; SELECT * FROM records", "only one"},
        {"SELECT 1; DROP VIEW profiles", "only one"},
        {" -- nothing", "no statement"},
        {"SELECT '\xff'", "UTF-8"},
        {"SELEKT 1", "syntax error"},
    };
    g_autofree char *token = add_token("--role admin");
    g_autoptr(Collector) collector = collector_start("");

    collector->token = token;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(post(collector, "sql", cases[i][0]), 400, cases[i][1]);
    ck_assert(!g_file_test("made", G_FILE_TEST_EXISTS));
    ck_assert_int_eq(stored_profiles(collector), 3);
}
END_TEST

#define COUNTING "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

START_TEST(time_memory_and_rows_are_limited)
{
    g_autofree char *token = add_token("--role read");
    g_autoptr(Collector) collector = collector_start("");

    collector->token = token;
    expect(post(collector, "sql?timeout=1", COUNTING "SELECT max(i) FROM n"), 422,
           "timeout of 1 s");
    expect(post(collector, "sql?timeout=1",
                "SELECT instr(hex(zeroblob(9000000)), hex(zeroblob(4000000)) || 'x')"),
           422, "timeout of 1 s");
    expect(post(collector, "sql?timeout=61", "SELECT 1"), 400, "from 1 to 60");
    expect(post(collector, "sql", "SELECT zeroblob(999999999)"), 422, "too big");
    expect(post(collector, "sql?timeout=60",
                "WITH b(v) AS (SELECT zeroblob(60000000) || '') "
                "SELECT length(max(v || 1, v || 2, v || 3, v || 4, v || 5, v || 6)) FROM b"),
           422, "more memory");
    expect(post(collector, "sql?timeout=60", COUNTING "SELECT i FROM n"), 422, "1000000 rows");
    expect(post(collector, "sql?timeout=60", COUNTING "SELECT zeroblob(1000000) FROM n"), 422,
           "128 MiB");
    expect(post(collector, "sql?limit=2", COUNTING "SELECT i FROM n"), 200,
           "[[1],[2]],\"truncated\":true");
    expect(post(collector, "sql?limit=1", "SELECT 1"), 200, "\"truncated\":false");
}
END_TEST

START_TEST(values_and_statements_come_as_people_write_them)
{
    g_autoptr(Collector) collector = collector_start("");

    expect_rows(collector, "\xef\xbb\xbf-- a title\r\n\r\nselect 1 ;; -- done\r\n", "[[1]]");
    expect_rows(collector, "SELECT 0.5, NULL, x'00ff', CAST(x'ff' AS TEXT), 9e999, '', 1 << 62",
                "[[0.5,null,'00ff','\xef\xbf\xbd','Inf','',4611686018427387904]]");
    expect_rows(collector,
                "SELECT median(value), percentile(value, 75), sum(value REGEXP '^[12]$') "
                "FROM json_each('[5, 1, null, 3, 2, 4]')",
                "[[3.0,4.0,2]]");
    expect(post(collector, "sql", "SELECT percentile(1, 101)"), 400, "0 to 100");
    expect(post(collector, "sql", "SELECT 'a' REGEXP '('"), 400, "error");
    expect_command(0, "'a'||'b'   n\nab        10\n",
                   "echo \"SELECT 'a'||'b', 10 AS n\" | fieldprof sql -");
    expect_command(0, "a,b,c\n'=1+1,-2,\"x,\"\"y\"\n",
                   "fieldprof sql --csv \"SELECT '=1+1' a, -2 b, 'x,\\\"y' c\"");
}
END_TEST

START_TEST(each_recipe_in_the_manual_finds_something)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *page = NULL;

    ck_assert(g_file_get_contents(TOP_SOURCE_DIR "/docs/sql.md", &page, NULL, NULL));

    g_auto(GStrv) blocks = g_strsplit(page, "```sql\n", 0);

    ck_assert_uint_gt(g_strv_length(blocks), 5);
    for (char **block = blocks + 1; *block; block++) {
        json_auto_t *reply = collector_post(collector, "sql", *block, strcspn(*block, "`"));

        ck_assert_msg(json_array_size(json_object_get(reply, "rows")) > 0, "%.300s", *block);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sql");
    TCase *tests = suite_add_case(suite, "sql");

    tcase_add_checked_fixture(tests, store_profiles, NULL);
    tcase_add_test(tests, samples_and_markers_have_a_row_each);
    tcase_add_test(tests, narrowing_a_scan_does_not_change_its_result);
    tcase_add_test(tests, only_profile_data_can_be_read);
    tcase_add_test(tests, time_memory_and_rows_are_limited);
    tcase_add_test(tests, values_and_statements_come_as_people_write_them);
    tcase_add_test(tests, each_recipe_in_the_manual_finds_something);
    return suite;
}
