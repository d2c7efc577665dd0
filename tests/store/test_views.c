/* The SQL views hold each stack and function once, with the samples' sums. */
#include "server/store/maintenance.h"
#include "server/store/publish.h"
#include "server/store/roll.h"
#include "server/store/series.h"
#include "tests/store/fixture.h"
#include "tests/store/model.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <string.h>

#define LABELS "product, version, channel, process, thread, \\\"trigger\\\", metric"

/* Small budgets make sheets loose, and the smallest also runs out in the middle of a part. */
static const struct {
    size_t memory_budget;
    const char *loose;
} settings[] = {{0, "0\n"}, {(size_t)256 << 10, "1\n"}, {(size_t)80 << 10, "1\n"}};

static void assert_shell_prints(const char *sql, const char *expected)
{
    g_autofree char *rows = shell_output("sqlite3 -readonly " FIXTURE_DATABASE " \"%s\"", sql);

    ck_assert_msg(strcmp(rows, expected) == 0, "%s gave %.500s", sql, rows);
}

static void assert_views_agree(const struct model *model)
{
    g_autoptr(Selector) selector = selector_parse("version=1.1,thread=main", NULL);
    g_autofree char *expected =
        model_sums(model, &(struct selection){.selector = selector, .metric = "cpu"}, WHOLE_RANGE);

    ck_assert_uint_gt(strlen(expected), 1000);
    assert_shell_prints("SELECT '0 ' || stack || ' ' || sum(value) FROM callstacks "
                        "WHERE version = '1.1' AND thread = 'main' AND metric = 'cpu' "
                        "GROUP BY stack ORDER BY stack",
                        expected);
    assert_shell_prints("SELECT 1 FROM callstacks WHERE version = '1.1' GROUP BY " LABELS
                        ", stack HAVING count(*) > 1",
                        "");
    assert_shell_prints(
        "WITH stacks AS MATERIALIZED (SELECT * FROM callstacks WHERE version = '1.1'),"
        "expected AS (SELECT " LABELS ", function,"
        "  sum(value * (';' || stack GLOB '*;' || function)), sum(value)"
        "  FROM stacks JOIN (SELECT DISTINCT function FROM functions)"
        "  ON instr(';' || stack || ';', ';' || function || ';') GROUP BY " LABELS ", function),"
        "viewed AS (SELECT " LABELS ", function, self, total FROM functions WHERE version = '1.1')"
        "SELECT (SELECT count(*) FROM viewed) = (SELECT count(*) FROM expected),"
        "  (SELECT count(*) FROM (SELECT * FROM viewed EXCEPT SELECT * FROM expected))",
        "1|0\n");
}

START_TEST(the_stock_shell_sees_the_same_sums_through_any_history)
{
    g_autoptr(Model) model = model_new(4);
    g_autoptr(Store) store =
        fixture_open((struct store_options){.memory_budget = settings[_i].memory_budget});
    g_autoptr(Selector) leaving = selector_parse("install=a", NULL);
    g_autoptr(GError) error = NULL;
    size_t deleted = 0;

    for (int round = 0; round < 3; round++) {
        model_add(model, store, round ? 20 : 400, 0);
        assert_ok(store_refresh_views(store, &error), error);
    }
    assert_shell_prints("SELECT max(loose) FROM sheets", settings[_i].loose);
    assert_views_agree(model);
    assert_ok(store_delete(store, &(struct selection){.selector = leaving}, &deleted, &error),
              error);
    model_forget(model, &(struct selection){.selector = leaving});
    assert_views_agree(model);
}
END_TEST

/* Each upload's stacks are its own rows of the store where their lines differ. */
static void add_lines(struct store *store, uint32_t first_line, uint32_t count, int64_t value)
{
    g_autoptr(Profile) profile = profile_new(NULL);
    g_autoptr(GError) error = NULL;
    uint32_t metric = profile_metric(profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);

    for (uint32_t line = first_line; line < first_line + count; line++) {
        uint32_t frame = call_tree_frame(
            profile->tree, &(struct frame){.name = line % 2 ? "odd" : "even", .line = line});

        lane_append(lane, call_tree_child(profile->tree, ROOT_NODE, frame), 0, &value);
    }
    assert_ok(store_add(store, &profile, 1, 0, &(struct add_counts){0}, &error), error);
    assert_ok(store_refresh_views(store, &error), error);
}

START_TEST(stacks_with_the_same_names_are_one_row_across_parts)
{
    g_autoptr(Store) store =
        fixture_open((struct store_options){.memory_budget = settings[_i].memory_budget});

    add_lines(store, 1, 20000, 1);
    add_lines(store, 19999, 4, 1000000000007);
    assert_shell_prints("SELECT count(*) FROM rollups WHERE day < 0 GROUP BY series", "2\n2\n");
    assert_shell_prints("SELECT stack, value FROM callstacks WHERE metric = 'cpu' ORDER BY 1",
                        "even|2000000010014\nodd|2000000010014\n");
    assert_shell_prints(
        "SELECT function, self, total FROM functions WHERE metric = 'samples' ORDER BY 1",
        "even|10002|10002\nodd|10002|10002\n");
}
END_TEST

START_TEST(what_is_published_in_a_hurry_is_right_and_later_made_whole)
{
    g_autoptr(Model) model = model_new(5);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;
    bool unfinished = false;

    /* Or its thread could publish first. */
    maintenance_stop(g_steal_pointer(&store->maintenance));
    for (int round = 0; round < 3; round++) {
        model_add(model, store, 100, 0);
        assert_ok(roll_catch_up(store->writer, &error) &&
                      publish_catch_up(store, 0, &unfinished, &error),
                  error);
    }
    ck_assert(unfinished);
    assert_views_agree(model);
    unfinished = false;
    assert_ok(publish_catch_up(store, INT64_MAX, &unfinished, &error), error);
    ck_assert(!unfinished);
    assert_shell_prints("SELECT max(loose) FROM sheets", "0\n");
    assert_views_agree(model);
}
END_TEST

static void add_heap(struct store *store, const char *label, const char *value, int64_t bytes,
                     uint32_t series_quota)
{
    g_autoptr(Profile) profile = profile_new(NULL);
    g_autoptr(GError) error = NULL;
    uint32_t metric =
        profile_metric(profile, &(struct metric){.name = "heap", .unit = "bytes", .gauge = true});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);

    labels_set(&profile->labels, label, value);
    lane_append(lane, call_tree_named_child(profile->tree, ROOT_NODE, "grow"), 0, &bytes);
    assert_ok(store_add(store, &profile, 1, series_quota, &(struct add_counts){0}, &error), error);
    assert_ok(store_refresh_views(store, &error), error);
}

START_TEST(a_gauge_is_the_mean_of_its_profiles)
{
    g_autoptr(Store) store = fixture_open((struct store_options){0});

    add_heap(store, "os", "one", 100, 0);
    add_heap(store, "os", "one", 200, 0);
    add_heap(store, "os", "other", 600, 0);
    assert_shell_prints("SELECT value FROM callstacks WHERE metric = 'heap'", "300\n");
    assert_shell_prints("SELECT self, total FROM functions WHERE metric = 'heap'", "300|300\n");
}
END_TEST

START_TEST(a_rebuild_does_not_spend_earlier_days_quota_again)
{
    const uint32_t quota = 2;
    struct store *store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;

    add_heap(store, "os", "one", 100, quota);
    store_close(store);
    shell_ok("sqlite3 " FIXTURE_DATABASE " 'UPDATE series SET day = day - 1'");
    store = fixture_open((struct store_options){0});
    add_heap(store, "os", "other", 500, quota);
    assert_ok(store_rebuild(store, &error), error);
    store_close(store);
    assert_shell_prints("SELECT value FROM callstacks WHERE metric = 'heap'", "300\n");
    assert_shell_prints("SELECT count(*), sum(bypass) FROM profile_heads", "2|0\n");
}
END_TEST

static void assert_views_hold_all(const struct model *model)
{
    g_autofree char *expected =
        model_sums(model, &(struct selection){.metric = "cpu"}, WHOLE_RANGE);

    assert_shell_prints("SELECT '0 ' || stack || ' ' || sum(value) FROM callstacks "
                        "WHERE metric = 'cpu' GROUP BY stack ORDER BY stack",
                        expected);
}

START_TEST(profiles_past_the_quota_are_in_the_views_until_deleted)
{
    g_autoptr(Model) model = model_new(6);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(Selector) leaving = selector_parse("install=a", NULL);
    g_autoptr(GError) error = NULL;
    size_t deleted = 0;

    /* Each round makes sheets that the one before lacked. */
    for (uint32_t quota = 20; quota <= 100; quota += 40) {
        model_add(model, store, 60, quota);
        assert_ok(store_refresh_views(store, &error), error);
    }
    assert_shell_prints("SELECT count(DISTINCT bypass) > 2 FROM profile_heads", "1\n");
    assert_views_hold_all(model);
    assert_ok(store_delete(store, &(struct selection){.selector = leaving}, &deleted, &error),
              error);
    model_forget(model, &(struct selection){.selector = leaving});
    assert_views_hold_all(model);
    assert_store_holds(model, store);
}
END_TEST

START_TEST(past_the_quota_only_new_labels_of_the_views_are_marked)
{
    const uint32_t quota = 2;
    g_autoptr(Store) store = fixture_open((struct store_options){0});

    add_heap(store, "os", "one", 100, quota);
    add_heap(store, "os", "other", 500, quota);
    add_heap(store, "version", "2", 10, quota);
    add_heap(store, "version", "3", 30, quota);
    assert_shell_prints("SELECT version, value FROM callstacks WHERE metric = 'heap' ORDER BY 1",
                        "|300\n" LABEL_PAST_QUOTA "|20\n");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("views");
    TCase *tests = suite_add_case(suite, "views");

    tcase_add_loop_test(tests, the_stock_shell_sees_the_same_sums_through_any_history, 0,
                        G_N_ELEMENTS(settings));
    tcase_add_loop_test(tests, stacks_with_the_same_names_are_one_row_across_parts, 0,
                        G_N_ELEMENTS(settings));
    tcase_add_test(tests, what_is_published_in_a_hurry_is_right_and_later_made_whole);
    tcase_add_test(tests, a_gauge_is_the_mean_of_its_profiles);
    tcase_add_test(tests, a_rebuild_does_not_spend_earlier_days_quota_again);
    tcase_add_test(tests, profiles_past_the_quota_are_in_the_views_until_deleted);
    tcase_add_test(tests, past_the_quota_only_new_labels_of_the_views_are_marked);
    return suite;
}
