/* Deleting, retention, backup, check and sampling limits, as an operator uses them. */
#include "server/profile/time_text.h"
#include "tests/store/fixture.h"
#include "tests/store/model.h"
#include "tests/support/collector.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <glib/gstdio.h>
#include <string.h>

#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)
#define MEGABYTE ((size_t)1 << 20)

static int64_t member(const json_t *object, const char *name)
{
    ck_assert(json_is_integer(json_object_get(object, name)));
    return json_integer_value(json_object_get(object, name));
}

static int64_t profile_count(const struct collector *collector)
{
    json_auto_t *summary = collector_get(collector, "summary");

    return member(summary, "profiles");
}

static size_t file_size(const char *path)
{
    GStatBuf status;

    ck_assert_int_eq(g_stat(path, &status), 0);
    return status.st_size;
}

/* Returns how many profiles that stored. */
static int64_t post(const struct collector *collector, const char *parameters, const char *folded)
{
    g_autofree char *path = g_strconcat("profiles?", parameters, NULL);
    json_auto_t *reply = collector_post(collector, path, folded, strlen(folded));

    return member(reply, "stored");
}

START_TEST(deleting_an_install_leaves_no_byte_of_it)
{
    struct collector *collector = collector_start("");

    post(collector, "install=stays&product=app", "main;shared 3\n");
    post(collector, "install=leaves&product=app&mark=private_label", "main;private_function 5\n");
    shell_ok("fieldprof sql 'SELECT count(*) FROM functions'");

    json_auto_t *trial = shell_json("fieldprof delete install=leaves --dry-run --json");

    ck_assert_int_eq(member(trial, "selected"), 1);
    ck_assert_int_eq(profile_count(collector), 2);
    shell_ok("fieldprof delete install=leaves");
    collector_stop(collector);

    g_autofree char *stacks =
        shell_output("sqlite3 fieldprof.db 'SELECT stack, value FROM callstacks'");
    g_autoptr(Outcome) search = shell("cat fieldprof.db* | grep -ac -e private_ -e leaves");

    ck_assert_str_eq(stacks, "main;shared|3\n");
    ck_assert_str_eq(search->out, "0\n");
}
END_TEST

START_TEST(deleting_everything_takes_saying_so)
{
    shell_ok("echo 'main 1' >one.folded && fieldprof import one.folded");

    g_autoptr(Outcome) refused = shell("fieldprof delete");
    json_auto_t *reply = shell_json("fieldprof delete --all --json");

    ck_assert_int_ne(refused->status, 0);
    ck_assert_int_eq(member(reply, "deleted"), 1);
}
END_TEST

START_TEST(an_expired_profile_does_not_come_back)
{
    g_autoptr(Collector) collector = collector_start("--retain 30d");
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;

    post(collector, "id=new&time=now-29d", "main;new 1\n");
    post(collector, "id=old&time=now-40d", "main;old 1\n");
    while (profile_count(collector) > 1 && g_get_monotonic_time() < deadline_us)
        g_usleep(50000);
    ck_assert_int_eq(post(collector, "id=old", "main;old 1\n"), 0);

    g_autofree char *left = shell_output("fieldprof export --format folded");

    ck_assert_str_eq(left, "main;new 1\n");
}
END_TEST

static bool note_start(struct profile **profile, void *earliest_ns, GError **error)
{
    (void)error;
    *(int64_t *)earliest_ns = MIN(*(int64_t *)earliest_ns, (*profile)->start_ns);
    return true;
}

START_TEST(retention_by_size_frees_space_from_the_oldest_on)
{
    g_autoptr(Model) model = model_new(7);
    struct store *store = fixture_open((struct store_options){0});
    int64_t deadline_us = g_get_monotonic_time() + PATIENCE_US;
    int64_t earliest_ns = INT64_MAX;
    /* The ids of expired profiles come on top of the limit. */
    size_t allowed = 2 * MEGABYTE + 100000;

    model_add(model, store, 2500, 0);
    store_close(store);
    ck_assert_uint_gt(file_size(FIXTURE_DATABASE), 3 * MEGABYTE);
    /* The file's size is settled only once the store is closed. */
    while (file_size(FIXTURE_DATABASE) > allowed && g_get_monotonic_time() < deadline_us) {
        store = fixture_open((struct store_options){.retain_bytes = 2 * MEGABYTE});
        g_usleep(1200000);
        store_close(store);
    }
    ck_assert_uint_le(file_size(FIXTURE_DATABASE), allowed);
    store = fixture_open((struct store_options){.read_only = true});

    struct snapshot *snapshot = store_snapshot(store, NULL);

    ck_assert(snapshot_visit(snapshot, &(struct selection){0},
                             &(struct visit){.on_profile = note_start, .context = &earliest_ns},
                             NULL));
    snapshot_free(snapshot);
    for (guint i = model->profiles->len; i-- > 0;)
        if (((struct profile *)model->profiles->pdata[i])->start_ns < earliest_ns)
            g_ptr_array_remove_index_fast(model->profiles, i);
    ck_assert_uint_gt(model->profiles->len, 100);
    assert_store_holds(model, store);
    assert_store_is_sound(store);
    store_close(store);
}
END_TEST

START_TEST(a_backup_while_serving_holds_what_was_acknowledged)
{
    g_autoptr(Collector) collector = collector_start("");

    post(collector, "product=app", "main;before 2\n");
    shell_ok("fieldprof backup copy.db");
    post(collector, "product=app", "main;after 1\n");

    g_autofree char *copied = shell_output("fieldprof export --db copy.db --format folded");
    g_autoptr(Outcome) again = shell("fieldprof backup copy.db");

    ck_assert_str_eq(copied, "main;before 2\n");
    ck_assert_int_ne(again->status, 0);
    shell_ok("fieldprof check --db copy.db");
}
END_TEST

static const struct {
    const char *damage;
    const char *finding;
    bool derived;
} damages[] = {
    {"DELETE FROM rollups WHERE day < 0", "rollups differ", true},
    {"UPDATE census SET profiles = profiles + 1", "rollups differ", true},
    {"DELETE FROM stacks", "a stack is missing", false},
    {"UPDATE profile_bodies SET samples = zeroblob(0)", "cut short", false},
};

START_TEST(check_finds_damage_and_rebuild_mends_what_is_derived)
{
    shell_ok("echo 'main;work 4' >one.folded && fieldprof import one.folded && fieldprof check");
    shell_ok("sqlite3 fieldprof.db '%s'", damages[_i].damage);

    g_autoptr(Outcome) outcome = shell("fieldprof check");

    ck_assert_int_eq(outcome->status, 1);
    ck_assert_msg(strstr(outcome->out, damages[_i].finding), "%s%s", outcome->out, outcome->err);
    if (damages[_i].derived)
        shell_ok("fieldprof rebuild && fieldprof check");
}
END_TEST

START_TEST(an_upload_is_told_its_products_limits)
{
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("fieldprof sampling set app --hz 20 --fraction 0.25");

    json_auto_t *limited = collector_post(collector, "profiles?product=app", "main 1", 6);
    json_auto_t *other = collector_post(collector, "profiles?product=other", "main 1", 6);
    json_auto_t *expected = json_pack("{si sf}", "hz", 20, "fraction", 0.25);

    shell_ok("fieldprof sampling set app");

    json_auto_t *lifted = collector_post(collector, "profiles?product=app", "main 1", 6);

    ck_assert(json_equal(json_object_get(limited, "sampling"), expected));
    ck_assert_ptr_null(json_object_get(other, "sampling"));
    ck_assert_ptr_null(json_object_get(lifted, "sampling"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("operation");
    TCase *tests = suite_add_case(suite, "operation");

    tcase_add_test(tests, deleting_an_install_leaves_no_byte_of_it);
    tcase_add_test(tests, deleting_everything_takes_saying_so);
    tcase_add_test(tests, an_expired_profile_does_not_come_back);
    tcase_add_test(tests, retention_by_size_frees_space_from_the_oldest_on);
    tcase_add_test(tests, a_backup_while_serving_holds_what_was_acknowledged);
    tcase_add_loop_test(tests, check_finds_damage_and_rebuild_mends_what_is_derived, 0,
                        G_N_ELEMENTS(damages));
    tcase_add_test(tests, an_upload_is_told_its_products_limits);
    return suite;
}
