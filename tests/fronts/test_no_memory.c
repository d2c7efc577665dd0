/* A real collector whose allocations fail during an upload. It may refuse for now, or end. What it
 * acknowledged must be there, the rest whole or absent, and a resend must count once.
 *
 * FIELDPROF_FAILURE_POINTS=N tries more points than usual, up to every allocation. */
#include "server/formats/writers.h"
#include "server/profile/time_text.h"
#include "tests/formats/support.h"
#include "tests/fronts/failing_malloc.h"
#include "tests/fronts/support.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define ALLOCATOR TOP_BUILD_DIR "/tests/fronts/.libs/failing_malloc.so"
#define POINTS 24

static GBytes *reporters_batch(void)
{
    g_autoptr(Profile) first = random_profile(1);
    g_autoptr(Profile) second = random_profile(2);

    return wire_write((struct profile *[]){first, second}, 2, time_now_ns(), NULL);
}

static GBytes *gzipped_pprof(void)
{
    g_autoptr(Profile) profile = random_profile(0);

    return pprof_write(profile);
}

static GBytes *json_under_xz(void)
{
    shell_ok("xz -0 <" SEEDS "/cpuprofile/new.cpuprofile >packed");
    return load_file("packed");
}

static GBytes *json_push(void)
{
    g_autoptr(GBytes) pprof = gzipped_pprof();
    g_autofree char *encoded =
        g_base64_encode(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof));
    char *text =
        g_strdup_printf("{\"series\":[{\"labels\":[{\"name\":\"service_name\",\"value\":\"app\"}],"
                        "\"samples\":[{\"ID\":\"one\",\"rawProfile\":\"%s\"}]}]}",
                        encoded);

    return g_bytes_new_take(text, strlen(text));
}

static const struct upload {
    GBytes *(*make)(void);
    const char *path;
    const char *headers;
} uploads[] = {
    {reporters_batch, "profiles", NULL},
    {gzipped_pprof, "profiles?id=one&product=app", NULL},
    {json_under_xz, "profiles?id=one&product=app", NULL},
    {json_push, "/push.v1.PusherService/Push", "Content-Type: application/json"},
};

struct trial {
    const struct upload *upload;
    GBytes *body;
    struct malloc_plan *plan;
    char *before; /* what the store holds without the upload, and with it */
    char *after;
};

static struct malloc_plan *share_plan(void)
{
    int file = open(MALLOC_PLAN_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    ck_assert_int_eq(ftruncate(file, sizeof(struct malloc_plan)), 0);

    void *plan =
        mmap(NULL, sizeof(struct malloc_plan), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    ck_assert(plan != MAP_FAILED);
    close(file);
    return plan;
}

/* One that has acknowledged a profile, on a new database. */
static struct collector *start_fallible_collector(void)
{
    shell_ok("rm -f fieldprof.db* collector.log");
    g_setenv("LD_PRELOAD", ALLOCATOR, TRUE);

    struct collector *collector = collector_start("");

    g_unsetenv("LD_PRELOAD");
    expect(post(collector, "profiles?product=earlier", FOLDED), 200, "\"stored\":1");
    return collector;
}

static long send_upload(const struct trial *trial, const struct collector *collector)
{
    g_autoptr(Response) response =
        collector_request(collector, "POST", trial->upload->path, trial->upload->headers,
                          g_bytes_get_data(trial->body, NULL), g_bytes_get_size(trial->body));

    /* Any other refusal would make a reporter throw the profile away. */
    ck_assert_msg(response->status == 0 || response->status == 200 || response->status == 503,
                  "allocation %ld: %ld %.500s", (long)trial->plan->first_failure, response->status,
                  response->body->str);
    return response->status;
}

/* The caller frees it. */
static char *content(const struct collector *collector)
{
    json_auto_t *answers = json_pack("[ooo]", collector_get(collector, "labels/product"),
                                     collector_get(collector, "callstacks?metric=samples&limit=0"),
                                     collector_get(collector, "markers"));

    return json_dumps(answers, JSON_COMPACT);
}

/* Returns how many allocations the upload takes. */
static long rehearse(struct trial *trial)
{
    g_autoptr(Collector) collector = start_fallible_collector();

    trial->before = content(collector);

    long first = trial->plan->calls;

    ck_assert_int_eq(send_upload(trial, collector), 200);

    long count = trial->plan->calls - first;

    trial->after = content(collector);
    ck_assert_str_ne(trial->before, trial->after);
    return count;
}

static void assert_whole_or_absent(const struct trial *trial, const struct collector *collector,
                                   bool acknowledged, long point)
{
    g_autofree char *found = content(collector);

    ck_assert_msg(strcmp(found, trial->after) == 0 ||
                      (!acknowledged && strcmp(found, trial->before) == 0),
                  "allocation %ld: %.1500s", point, found);
}

/* Returns whether the upload was acknowledged. */
static bool fail_at(const struct trial *trial, long point, bool for_good)
{
    g_autoptr(Collector) failing = start_fallible_collector();

    trial->plan->first_failure = trial->plan->calls + point;
    trial->plan->last_failure = for_good ? LONG_MAX : trial->plan->first_failure;

    long status = send_upload(trial, failing);

    trial->plan->last_failure = 0;

    /* One that is still there must be able to go on. */
    bool acknowledged = status == 200 || (point % 2 && send_upload(trial, failing) == 200);

    collector_end(failing, SIGKILL);

    g_autoptr(Collector) restarted = collector_start("");

    assert_whole_or_absent(trial, restarted, acknowledged, point);
    ck_assert_int_eq(send_upload(trial, restarted), 200);
    assert_whole_or_absent(trial, restarted, true, point);
    collector_stop(g_steal_pointer(&restarted));
    shell_ok("fieldprof check");
    return status == 200;
}

START_TEST(a_failed_allocation_loses_and_doubles_nothing)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GBytes) body = uploads[_i].make();
    struct trial trial = {&uploads[_i], body, share_plan()};
    long count = rehearse(&trial);
    guint64 points = g_ascii_strtoull(g_getenv("FIELDPROF_FAILURE_POINTS") ?: "", NULL, 10);
    long stride = count / (long)MAX(points, POINTS) + 1;
    int failures = 0;

    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &(struct rlimit){0}), 0);
    for (long first = 1; first <= count; first += stride)
        failures += !fail_at(&trial, first + g_rand_int_range(random, 0, (int)stride),
                             g_rand_int_range(random, 0, 4) == 0);
    ck_assert_int_gt(failures, POINTS / 3);
    g_free(trial.before);
    g_free(trial.after);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("no memory");
    TCase *tests = suite_add_case(suite, "no memory");

    tcase_add_loop_test(tests, a_failed_allocation_loses_and_doubles_nothing, 0,
                        G_N_ELEMENTS(uploads));
    return suite;
}
