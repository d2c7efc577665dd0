/* Races, lost parts and late inserts, staged one by one: none may change a sum. */
#include "server/profile/time_text.h"
#include "server/query/sum.h"
#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/deletion.h"
#include "server/store/clickhouse/editions.h"
#include "server/store/clickhouse/erase.h"
#include "server/store/clickhouse/instance.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/instance.h"
#include "tests/clickhouse/fixture.h"
#include "tests/store/fixture.h"
#include "tests/store/model.h"

#define FIRST_DAY (MODEL_START_NS / NS_PER_DAY)

static int64_t number(const char *statement)
{
    return server_number(shared_servers, 0, "%s", statement);
}

static void alter(const char *table, const char *change)
{
    for (size_t i = 0; i < shared_servers->count; i++)
        server_number(shared_servers, i, "ALTER TABLE %s%s %s", table,
                      shared_servers->cluster ? "_local" : "", change);
}

static struct session session_of(struct store *store)
{
    return clickhouse_writing(store->clickhouse, 0);
}

static void assert_went_well(struct session *session)
{
    assert_ok(!session->failure, session->failure);
}

/* All on the first day, which is one partition. */
static void make_profiles(struct model *model, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct profile *profile = model_make_profile(model);

        profile->start_ns = MODEL_START_NS + profile->start_ns % NS_PER_DAY;
        g_ptr_array_add(model->profiles, profile);
    }
}

static void ship(struct store *store, const struct model *model, size_t first, size_t count)
{
    g_autoptr(GError) error = NULL;
    struct add_counts counts;

    assert_ok(store_add(store, (struct profile **)model->profiles->pdata + first, count, 0, &counts,
                        &error) &&
                  store_refresh_views(store, &error),
              error);
    ck_assert_uint_eq(counts.stored, count);
}

static void ship_from_another(const char *path, const struct model *model, size_t first,
                              size_t count)
{
    g_autoptr(Store) store = open_shipping(path);

    ship(store, model, first, count);
}

static void rebuild(struct store *store)
{
    g_autoptr(GError) error = NULL;

    assert_ok(store_rebuild(store, &error), error);
}

static void assert_exact(const struct model *model, struct store *store)
{
    assert_store_agrees(model, store, &(struct selection){.metric = "wall"}, NS_PER_DAY);
}

/* Hiding the partition makes the first copies look like inserts that are still under way. */
START_TEST(copies_that_race_count_once_before_and_after_settling)
{
    g_autoptr(Model) model = model_new(1);
    g_autoptr(Store) store = open_shipping("a.db");
    struct session session = session_of(store);

    make_profiles(model, 30);
    ship(store, model, 0, 20);
    alter("profiles", "DETACH PARTITION 19783");
    ship_from_another("b.db", model, 10, 20);
    alter("profiles", "DETACH PARTITION 19783");
    ship_from_another("c.db", model, 15, 15);
    alter("profiles", "ATTACH PARTITION 19783");
    ck_assert_int_eq(number("SELECT count() FROM profiles WHERE series = 0"), 55);
    assert_exact(model, store);
    rebuild(store);
    assert_exact(model, store);
    ship_from_another("d.db", model, 0, 30);
    copies_settle(&session, time_now_ns());
    assert_went_well(&session);
    ck_assert_int_eq(number("SELECT count() FROM profiles WHERE series = 0"), 30);
    assert_exact(model, store);
    assert_store_is_sound(store);
}
END_TEST

START_TEST(where_the_first_claimant_never_delivers_the_next_copy_counts)
{
    g_autoptr(Model) model = model_new(2);
    g_autoptr(Store) store = open_shipping("a.db");
    struct session session = session_of(store);

    make_profiles(model, 11);
    ship(store, model, 0, 10);
    alter("profiles", "DROP PARTITION 19783");
    ship_from_another("b.db", model, 0, 1);
    alter("profiles", "DETACH PARTITION 19783");
    ship_from_another("c.db", model, 0, 11);
    alter("profiles", "ATTACH PARTITION 19783");
    ck_assert_int_eq(number("SELECT sum(contested) FROM profiles WHERE series = 0"), 11);
    rebuild(store);
    assert_exact(model, store);
    copies_settle(&session, time_now_ns() + 2 * SETTLED_AFTER_NS);
    assert_went_well(&session);
    ck_assert_int_eq(number("SELECT sum(contested) FROM profiles"), 0);
    assert_exact(model, store);
}
END_TEST

START_TEST(a_repeat_is_known_by_its_id_whatever_its_time)
{
    g_autoptr(Model) model = model_new(3);
    g_autoptr(Model) repeats = model_new(4);
    g_autoptr(Store) store = open_shipping("a.db");

    make_profiles(model, 1);
    ship(store, model, 0, 1);

    const struct profile *first = model->profiles->pdata[0];
    struct profile *repeat = model_make_profile(repeats);

    repeat->id = first->id;
    repeat->start_ns = first->start_ns + 40 * NS_PER_DAY;
    labels_set(&repeat->labels, "product", labels_get(&first->labels, "product"));
    g_ptr_array_add(repeats->profiles, repeat);
    ship_from_another("b.db", repeats, 0, 1);
    assert_exact(model, store);
}
END_TEST

START_TEST(an_edition_is_used_only_while_it_is_right)
{
    g_autoptr(Model) model = model_new(5);
    g_autoptr(Store) store = open_shipping("a.db");
    struct session session = session_of(store);

    make_profiles(model, 40);
    ship(store, model, 0, 10);
    alter("profiles", "DETACH PARTITION 19783");
    ship(store, model, 10, 30);
    rebuild(store);
    ck_assert_int_eq(number("SELECT sum(profiles) FROM census"), 30);
    alter("profiles", "ATTACH PARTITION 19783");
    assert_exact(model, store);
    for (const char *const *table = (const char *const[]){"rollups", "census", NULL}; *table;
         table++) {
        rebuild(store);
        tables_mutate(&session, *table, "DELETE WHERE cityHash64(%s) %% 2 = 0",
                      **table == 'r' ? "stack" : "kind");
        assert_went_well(&session);
        assert_exact(model, store);
    }
}
END_TEST

/* With the samples' rows gone, only the edition can give the sums. */
START_TEST(an_edition_grows_from_the_last_and_answers_alone)
{
    g_autoptr(Model) model = model_new(6);
    g_autoptr(Store) store = open_shipping("a.db");
    struct session session = session_of(store);
    g_autoptr(GError) error = NULL;
    size_t profiles = 0;

    make_profiles(model, 260);
    for (size_t first = 0; first < 260; first += 130) {
        ship(store, model, first, 130);
        editions_update(&session, stamp_at(time_now_ns()));
    }
    editions_update(&session, stamp_at(time_now_ns()));
    assert_went_well(&session);
    ck_assert_int_eq(number("SELECT sum(profiles) FROM census"), 260);
    assert_exact(model, store);
    assert_store_is_sound(store);
    tables_mutate(&session, "profiles", "DELETE WHERE series != 0");
    assert_went_well(&session);

    g_autoptr(Snapshot) snapshot = store_snapshot(store, &error);
    g_autoptr(Sum) sum = query_sum(snapshot, &(struct selection){.metric = "cpu"}, NULL, &error);

    assert_ok(sum, error);
    ck_assert_int_gt(sum->total, 0);
    ck_assert_int_eq(sum->total, sum->overview->metric->total);

    g_autoptr(GPtrArray) problems = snapshot_check(snapshot, &profiles);

    ck_assert_uint_gt(problems->len, 0);
}
END_TEST

START_TEST(retention_takes_old_profiles_and_their_rollups_and_unused_stacks)
{
    g_autoptr(Model) model = model_new(7);
    g_autoptr(Store) store = open_shipping("a.db");
    struct session session = session_of(store);
    int64_t cutoff_ns = MODEL_START_NS + 5 * NS_PER_DAY / 2;

    model_add(model, store, 60, 0);
    rebuild(store);
    number("INSERT INTO content VALUES ('left behind.', 1, 'stale')");
    ck_assert_uint_gt(tables_bytes(&session), 10000);
    erase_expired(&session, cutoff_ns);
    deletions_expire(&session);
    assert_went_well(&session);
    for (guint i = model->profiles->len; i-- > 0;)
        if (((struct profile *)model->profiles->pdata[i])->start_ns < cutoff_ns)
            g_ptr_array_remove_index(model->profiles, i);
    assert_exact(model, store);
    ck_assert_int_eq(number("SELECT min(day) FROM rollups"), FIRST_DAY + 3);
    ck_assert_int_eq(number("SELECT count() FROM content WHERE shipped = 1"), 0);
}
END_TEST

START_TEST(a_very_deep_stack_comes_back_whole)
{
    g_autoptr(Model) model = model_new(8);
    g_autoptr(Store) store = open_shipping("a.db");

    make_profiles(model, 1);

    struct profile *profile = model->profiles->pdata[0];
    uint32_t *node = &((struct lane *)profile->lanes->pdata[0])->nodes[0];

    for (int depth = 0; depth < 20000; depth++)
        *node =
            call_tree_named_child(profile->tree, *node, depth % 7 ? "it's\\deep" : "tief\xc3\xa4");
    ship(store, model, 0, 1);
    assert_store_holds(model, store);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ClickHouse's exactness");
    TCase *tests = suite_add_case(suite, "exactness");

    share_servers(tests);
    tcase_add_test(tests, copies_that_race_count_once_before_and_after_settling);
    tcase_add_test(tests, where_the_first_claimant_never_delivers_the_next_copy_counts);
    tcase_add_test(tests, a_repeat_is_known_by_its_id_whatever_its_time);
    tcase_add_test(tests, an_edition_is_used_only_while_it_is_right);
    tcase_add_test(tests, an_edition_grows_from_the_last_and_answers_alone);
    tcase_add_test(tests, retention_takes_old_profiles_and_their_rollups_and_unused_stacks);
    tcase_add_test(tests, a_very_deep_stack_comes_back_whole);
    return suite;
}
