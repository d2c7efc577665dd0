/* What was acknowledged is there, the rest is wholly absent, and resending counts once. */
#include "server/formats/writers.h"
#include "server/profile/time_text.h"
#include "tests/store/faults.h"
#include "tests/store/fixture.h"
#include "tests/store/model.h"
#include "tests/support/collector.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#define KILLS 8
#define SENDERS 4
#define PROFILES_PER_UPLOAD 3

/* A copy of the same small store for each point of a sweep, so that each is the same point. */
static struct store *open_copy_of_start(const char *bytes, size_t size)
{
    ck_assert(g_file_set_contents_full(FIXTURE_DATABASE, bytes, size, G_FILE_SET_CONTENTS_NONE,
                                       0644, NULL));
    return fixture_open((struct store_options){0});
}

static char *make_start(struct model *model, size_t *size)
{
    struct store *store = fixture_open((struct store_options){0});
    char *bytes = NULL;

    model_add(model, store, 2, 0);
    store_close(store);
    ck_assert(g_file_get_contents(FIXTURE_DATABASE, &bytes, size, NULL));
    return bytes;
}

/* Preparing statements takes thousands of allocations, too many for a sanitized build. */
static int next_call(enum fault fault, int call)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    if (fault == FAULT_MEMORY)
        return call + 1 + call / 100;
#endif
    (void)fault;
    return call + 1;
}

/* Covers the upload, and then its rolling up and publishing. */
START_TEST(a_fault_at_any_point_loses_and_doubles_nothing)
{
    g_autoptr(Model) model = model_new(5);
    size_t size = 0;
    int refusals = 0;
    bool reached = true;

    faults_install();

    g_autofree char *start = make_start(model, &size);
    g_autoptr(Profile) profile = model_make_profile(model);

    for (int call = 1; reached; call = next_call(_i, call)) {
        g_autoptr(Store) store = open_copy_of_start(start, size);
        g_autoptr(GError) error = NULL;
        struct add_counts counts;

        fault_arm(_i, call);

        bool acknowledged = store_add(store, &profile, 1, 0, &counts, &error);

        store_refresh_views(store, NULL);
        reached = fault_disarm();
        if (!acknowledged) {
            ck_assert_msg(error->code == ERROR_UNAVAILABLE, "%s", error->message);
            assert_store_holds(model, store);
            refusals++;
        }
        g_clear_error(&error);
        assert_ok(store_add(store, &profile, 1, 0, &counts, &error), error);
        ck_assert_uint_eq(counts.duplicates, acknowledged);
        assert_ok(store_refresh_views(store, &error), error);
        g_ptr_array_add(model->profiles, profile);
        assert_store_holds(model, store);
        g_ptr_array_steal_index(model->profiles, model->profiles->len - 1);
    }
    ck_assert_int_gt(refusals, 10);
}
END_TEST

struct sender {
    const struct collector *collector;
    struct model *model;
    GBytes *unacknowledged;
    long last_status;
};

/* Returns whether the collector acknowledged it. */
static bool send_one(struct sender *sender)
{
    GPtrArray *profiles = sender->model->profiles;

    if (!sender->unacknowledged) {
        for (int i = 0; i < PROFILES_PER_UPLOAD; i++)
            g_ptr_array_add(profiles, model_make_profile(sender->model));
        sender->unacknowledged =
            wire_write((struct profile **)profiles->pdata + profiles->len - PROFILES_PER_UPLOAD,
                       PROFILES_PER_UPLOAD, time_now_ns(), NULL);
    }

    g_autoptr(Response) response = collector_request(sender->collector, "POST", "profiles", NULL,
                                                     g_bytes_get_data(sender->unacknowledged, NULL),
                                                     g_bytes_get_size(sender->unacknowledged));
    json_int_t stored = json_integer_value(json_object_get(response->json, "stored"));

    sender->last_status = response->status;
    if (response->status == 503)
        ck_assert_ptr_nonnull(strcasestr(response->headers->str, "retry-after:"));
    if (response->status != 200)
        return false;
    ck_assert(stored == 0 || stored == PROFILES_PER_UPLOAD);
    g_clear_pointer(&sender->unacknowledged, g_bytes_unref);
    return true;
}

static void *send_until_refused(void *sender)
{
    for (int left = 2000; left > 0 && send_one(sender); left--)
        continue;
    return NULL;
}

static void assert_file_holds(const struct model *model)
{
    g_autoptr(Store) store = fixture_open((struct store_options){.read_only = true});

    assert_store_holds(model, store);
    assert_store_is_sound(store);
}

START_TEST(kills_at_random_moments_lose_and_double_nothing)
{
    g_autoptr(Model) all = model_new(0);
    struct sender senders[SENDERS] = {0};
    pthread_t threads[SENDERS];

    for (int round = 0; round <= KILLS; round++) {
        g_autoptr(Collector) collector = collector_start("");

        for (int i = 0; i < SENDERS; i++) {
            senders[i].collector = collector;
            senders[i].model = senders[i].model ?: model_new(100 + i);
            ck_assert(send_one(&senders[i]));
        }
        if (round == KILLS)
            break;
        for (int i = 0; i < SENDERS; i++)
            pthread_create(&threads[i], NULL, send_until_refused, &senders[i]);
        /* One life is long enough for the kill to land near the first rolling up. */
        g_usleep((round == 1 ? 950000 : 0) + g_rand_int_range(all->random, 0, 150000));
        collector_end(collector, SIGKILL);
        for (int i = 0; i < SENDERS; i++)
            pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < SENDERS; i++) {
        g_ptr_array_extend_and_steal(all->profiles, g_ptr_array_ref(senders[i].model->profiles));
        model_free(senders[i].model);
    }
    assert_file_holds(all);
}
END_TEST

START_TEST(a_full_disk_gets_503_until_there_is_room)
{
    g_autoptr(Model) model = model_new(6);
    struct collector *collector = collector_start("");
    struct sender sender = {.collector = collector, .model = model};
    struct rlimit limit = {1 << 20, RLIM_INFINITY};

    ck_assert_int_eq(prlimit(collector->pid, RLIMIT_FSIZE, &limit, NULL), 0);
    send_until_refused(&sender);
    ck_assert_int_eq(sender.last_status, 503);

    json_auto_t *summary = collector_get(collector, "summary");

    ck_assert_int_eq(json_integer_value(json_object_get(summary, "profiles")),
                     model->profiles->len - PROFILES_PER_UPLOAD);
    limit.rlim_cur = RLIM_INFINITY;
    ck_assert_int_eq(prlimit(collector->pid, RLIMIT_FSIZE, &limit, NULL), 0);
    ck_assert(send_one(&sender));
    collector_stop(collector);
    assert_file_holds(model);
}
END_TEST

static const struct {
    const char *change;
    const char *complaint;
} strangers[] = {
    {"sqlite3 fieldprof.db 'PRAGMA user_version = 999'", "newer release"},
    {"rm fieldprof.db && sqlite3 fieldprof.db 'CREATE TABLE t (x)'", "not a fieldprof database"},
    {"seq 1000 >fieldprof.db", "not a database"},
};

START_TEST(a_file_that_is_not_ours_to_write_is_refused_untouched)
{
    store_close(fixture_open((struct store_options){0}));
    shell_ok("%s && cp fieldprof.db before && echo 'main 1' >one.folded", strangers[_i].change);

    g_autoptr(Outcome) outcome = shell("fieldprof import one.folded");

    ck_assert_int_ne(outcome->status, 0);
    ck_assert_msg(strstr(outcome->err, strangers[_i].complaint), "%s", outcome->err);
    shell_ok("cmp fieldprof.db before");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("store faults");
    TCase *tests = suite_add_case(suite, "faults");

    tcase_add_loop_test(tests, a_fault_at_any_point_loses_and_doubles_nothing, 0, FAULT_KINDS);
    tcase_add_test(tests, kills_at_random_moments_lose_and_double_nothing);
    tcase_add_test(tests, a_full_disk_gets_503_until_there_is_room);
    tcase_add_loop_test(tests, a_file_that_is_not_ours_to_write_is_refused_untouched, 0,
                        G_N_ELEMENTS(strangers));
    return suite;
}
