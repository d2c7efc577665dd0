/* Whatever mix of rollups and single profiles answers a query, it gives the raw samples' sums. */
#include "tests/store/fixture.h"
#include "tests/store/model.h"
#include "tests/support/suite.h"

#include <string.h>

#define SEEDS 4
#define ROUNDS 16
#define QUERIES_PER_ROUND 8

static void ask_at_random(struct model *model, struct store *store)
{
    static const int64_t steps[] = {WHOLE_RANGE, WHOLE_RANGE, NS_PER_DAY, 2 * NS_PER_DAY,
                                    3600 * NS_PER_SECOND};

    for (int i = 0; i < QUERIES_PER_ROUND; i++) {
        struct selection selection;
        g_autoptr(Selector) selector = model_make_selection(model, &selection);

        ck_assert_ptr_nonnull(selector);
        assert_store_agrees(model, store, &selection,
                            steps[g_rand_int_range(model->random, 0, G_N_ELEMENTS(steps))]);
    }
}

static void delete_at_random(struct model *model, struct store *store)
{
    struct selection selection;
    g_autoptr(Selector) selector = model_make_selection(model, &selection);
    g_autoptr(GError) error = NULL;
    size_t before = model->profiles->len;
    size_t deleted = 0;

    ck_assert_ptr_nonnull(selector);
    selection.metric = NULL;
    assert_ok(store_delete(store, &selection, &deleted, &error), error);
    model_forget(model, &selection);
    ck_assert_uint_eq(deleted, before - model->profiles->len);
}

/* Profiles come in any order of time, so most are late. Odd seeds overrun a quota of series. */
START_TEST(sums_equal_the_samples_through_any_history)
{
    g_autoptr(Model) model = model_new(_i);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;

    for (int round = 0; round < ROUNDS; round++) {
        model_add(model, store, g_rand_int_range(model->random, 1, 25), _i % 2 ? 60 : 0);
        switch (g_rand_int_range(model->random, 0, 8)) {
        case 0:
            store_close(store);
            store = fixture_open((struct store_options){0});
            break;
        case 1:
            delete_at_random(model, store);
            break;
        case 2:
            assert_ok(store_rebuild(store, &error), error);
            break;
        case 3:
        case 4:
        case 5:
            assert_ok(store_refresh_views(store, &error), error);
            break;
        default:
            break;
        }
        ask_at_random(model, store);
    }
    assert_store_holds(model, store);
    assert_store_is_sound(store);
}
END_TEST

START_TEST(a_repeat_counts_once_even_after_a_restart)
{
    g_autoptr(Model) model = model_new(1);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;
    struct add_counts counts;

    model_add(model, store, 5, 0);
    store_close(store);
    store = fixture_open((struct store_options){0});
    g_ptr_array_add(model->profiles, model_make_profile(model));

    struct profile **all = (struct profile **)model->profiles->pdata;

    assert_ok(store_add(store, (struct profile *[]){all[0], all[5], all[5], all[4]}, 4, 0, &counts,
                        &error),
              error);
    ck_assert_uint_eq(counts.stored, 1);
    ck_assert_uint_eq(counts.duplicates, 3);
    assert_store_holds(model, store);
}
END_TEST

START_TEST(an_id_is_scoped_by_product)
{
    g_autoptr(Model) model = model_new(2);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;
    struct profile *other = model_make_profile(model);
    struct add_counts counts;

    model_add(model, store, 1, 0);
    other->id = ((struct profile *)model->profiles->pdata[0])->id;
    labels_set(&other->labels, "product", "another");
    g_ptr_array_add(model->profiles, other);
    assert_ok(store_add(store, &other, 1, 0, &counts, &error), error);
    assert_store_holds(model, store);
}
END_TEST

START_TEST(one_bad_profile_keeps_its_whole_batch_out)
{
    g_autoptr(Model) model = model_new(3);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(Profile) good = model_make_profile(model);
    g_autoptr(Profile) bad = model_make_profile(model);
    g_autoptr(GError) error = NULL;
    struct add_counts counts;

    ((struct lane *)bad->lanes->pdata[0])->columns[0].values[0] = INT64_MAX;
    ck_assert(!store_add(store, (struct profile *[]){good, bad}, 2, 0, &counts, &error));
    ck_assert_ptr_nonnull(strstr(error->message, "profile 2"));
    assert_store_holds(model, store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("store sums");
    TCase *tests = suite_add_case(suite, "sums");

    tcase_add_loop_test(tests, sums_equal_the_samples_through_any_history, 0, SEEDS);
    tcase_add_test(tests, a_repeat_counts_once_even_after_a_restart);
    tcase_add_test(tests, an_id_is_scoped_by_product);
    tcase_add_test(tests, one_bad_profile_keeps_its_whole_batch_out);
    return suite;
}
