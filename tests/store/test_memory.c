/* More stacks than the memory budget holds. */
#include "server/query/sum.h"
#include "server/store/resolver.h"
#include "tests/store/fixture.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <string.h>

#define BUDGET ((size_t)2 << 20)
#define RARE_STACKS 30000
#define HOT_VALUE 50000
#define READERS 4

/* main;PRODUCT;... with many rare leaves, and last of all a hot one. */
static void add_product(struct store *store, const char *product)
{
    g_autoptr(Profile) profile = profile_new(NULL);
    g_autoptr(GError) error = NULL;
    struct call_tree *tree = profile->tree;
    uint32_t metric = profile_metric(profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);
    uint32_t caller =
        call_tree_named_child(tree, call_tree_named_child(tree, ROOT_NODE, "main"), product);

    labels_set(&profile->labels, "product", product);
    for (int i = 0; i < RARE_STACKS; i++) {
        g_autofree char *name = g_strdup_printf("rare %d", i);

        lane_append(lane, call_tree_named_child(tree, caller, name), 0, &(int64_t){1});
    }
    lane_append(lane, call_tree_named_child(tree, caller, "hot"), 0, &(int64_t){HOT_VALUE});
    assert_ok(store_add(store, &profile, 1, 0, &(struct add_counts){0}, &error), error);
    assert_ok(store_refresh_views(store, &error), error);
}

static int64_t total_of(const struct sum *sum, const char *function)
{
    g_autofree struct frame_value *values = call_tree_frame_values(sum->tree, sum->self);

    for (uint32_t frame = 0; frame < sum->tree->frame_count; frame++)
        if (strcmp(sum->tree->frames[frame].name, function) == 0)
            return values[frame].total;
    return 0;
}

static void *sum_everything(void *store)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, NULL);

    return query_sum(snapshot, &(struct selection){0}, NULL, NULL);
}

START_TEST(what_is_large_stays_exact_and_the_rest_is_marked)
{
    g_autoptr(Store) store =
        fixture_open((struct store_options){.memory_budget = BUDGET, .keep_warm = true});
    GThread *readers[READERS];

    add_product(store, "editor");
    add_product(store, "game");
    for (int i = 0; i < READERS; i++)
        readers[i] = g_thread_new("reader", sum_everything, store);
    for (int i = 0; i < READERS; i++) {
        g_autoptr(Sum) sum = g_thread_join(readers[i]);

        ck_assert_ptr_nonnull(sum);
        ck_assert_uint_lt(reader_bytes(sum->tree), BUDGET);
        ck_assert_int_eq(sum->total, INT64_C(2) * (RARE_STACKS + HOT_VALUE));
        ck_assert_int_eq(total_of(sum, "editor"), RARE_STACKS + HOT_VALUE);
        ck_assert_int_eq(total_of(sum, "game"), RARE_STACKS + HOT_VALUE);
        ck_assert_int_eq(total_of(sum, "hot"), INT64_C(2) * HOT_VALUE);
        ck_assert_int_gt(total_of(sum, FRAME_OVER_BUDGET), 0);
    }
}
END_TEST

START_TEST(a_stack_is_stored_once_though_the_index_is_on_disk)
{
    for (int opening = 0; opening < 2; opening++) {
        g_autoptr(Store) store = fixture_open((struct store_options){.memory_budget = 2 * BUDGET});

        add_product(store, opening ? "game" : "editor");
        add_product(store, "editor");
    }

    g_autofree char *counts =
        shell_output("sqlite3 " FIXTURE_DATABASE
                     " 'SELECT count(*), (SELECT count(*) > 0 FROM content_index) FROM stacks'");
    g_autofree char *expected = g_strdup_printf("%d|1\n", 2 * (RARE_STACKS + 1));

    ck_assert_str_eq(counts, expected);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *tests = suite_add_case(suite, "memory");

    tcase_add_test(tests, what_is_large_stays_exact_and_the_rest_is_marked);
    tcase_add_test(tests, a_stack_is_stored_once_though_the_index_is_on_disk);
    return suite;
}
