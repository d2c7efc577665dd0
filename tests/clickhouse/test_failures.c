/* Collectors and shards that die, and command lines that are wrong. */
#include "tests/clickhouse/servers.h"
#include "tests/fronts/support.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define COLLECTORS 2
#define FOLDED_TOTAL 10
#define UPLOADS_PER_STAGE 25
#define POLL_US (20 * G_TIME_SPAN_MILLISECOND)
#define TIME_LIMIT_S 900

struct fleet {
    struct servers *servers;
    pthread_mutex_t lock; /* guards the addresses */
    struct collector *collectors[COLLECTORS];
    char addresses[COLLECTORS][64];
    atomic_int acknowledged;
    atomic_bool stopping;
};

static void start_collector(struct fleet *fleet, int index)
{
    g_autofree char *options = g_strdup_printf("--db %d.db %s", index, fleet->servers->options);

    g_clear_pointer(&fleet->collectors[index], collector_stop);
    fleet->collectors[index] = collector_start(options);
    pthread_mutex_lock(&fleet->lock);
    g_strlcpy(fleet->addresses[index], fleet->collectors[index]->url, sizeof *fleet->addresses);
    pthread_mutex_unlock(&fleet->lock);
}

static bool upload(struct fleet *fleet, int index, int id)
{
    pthread_mutex_lock(&fleet->lock);
    g_autofree char *url = g_strdup(fleet->addresses[index]);
    pthread_mutex_unlock(&fleet->lock);

    g_autofree char *path = g_strdup_printf("profiles?id=%d&version=%d", id, id % 3);
    g_autoptr(Response) response = post(&(struct collector){.url = url}, path, FOLDED);

    return response->status == 200;
}

/* Every profile goes to both collectors, and is sent again until one acknowledges it. */
static void *keep_uploading(void *context)
{
    struct fleet *fleet = context;

    for (bool done = true; !done || !fleet->stopping; g_usleep(POLL_US)) {
        done = upload(fleet, 0, fleet->acknowledged);
        done |= upload(fleet, 1, fleet->acknowledged);
        fleet->acknowledged += done;
    }
    return NULL;
}

/* A query makes its collector ship, so that batches are under way when something dies. */
static void let_uploads_come(struct fleet *fleet)
{
    for (int goal = fleet->acknowledged + UPLOADS_PER_STAGE; fleet->acknowledged < goal;) {
        for (int i = 0; i < COLLECTORS; i++) {
            g_autoptr(Response) response =
                fleet->collectors[i]->pid ? get(fleet->collectors[i], "functions", NULL) : NULL;

            if (response && response->status == 200)
                ck_assert_int_le(member_integer(response->json, "total"),
                                 (int64_t)(fleet->acknowledged + 1) * FOLDED_TOTAL);
        }
    }
}

static void assert_exact(struct fleet *fleet)
{
    for (int i = 0; i < COLLECTORS; i++)
        json_decref(collector_get(fleet->collectors[i], "summary"));
    for (int i = 0; i < COLLECTORS; i++) {
        json_auto_t *functions = collector_get(fleet->collectors[i], "functions");

        ck_assert_int_eq(stored_profiles(fleet->collectors[i]), fleet->acknowledged);
        ck_assert_int_eq(member_integer(functions, "total"),
                         (int64_t)fleet->acknowledged * FOLDED_TOTAL);
    }
}

START_TEST(totals_are_exact_after_each_part_is_killed_in_turn)
{
    g_autoptr(Servers) servers = servers_start(TWO_SHARDS);
    struct fleet fleet = {servers, PTHREAD_MUTEX_INITIALIZER};
    pthread_t uploader;

    for (int i = 0; i < COLLECTORS; i++)
        start_collector(&fleet, i);
    ck_assert_int_eq(pthread_create(&uploader, NULL, keep_uploading, &fleet), 0);
    for (int i = 0; i < COLLECTORS; i++) {
        let_uploads_come(&fleet);
        collector_end(fleet.collectors[i], SIGKILL);
        let_uploads_come(&fleet);
        start_collector(&fleet, i);
        let_uploads_come(&fleet);
        server_kill(servers, i);
        let_uploads_come(&fleet);
        expect(get(fleet.collectors[0], "functions", NULL), 503, "a shard of ClickHouse is down");
        expect(post(fleet.collectors[1], "sql", "SELECT * FROM functions"), 503, "is down");
        collector_end(fleet.collectors[1 - i], SIGKILL);
        start_collector(&fleet, 1 - i);
        server_revive(servers, i);
    }
    let_uploads_come(&fleet);
    fleet.stopping = true;
    pthread_join(uploader, NULL);
    assert_exact(&fleet);
    shell_ok("fieldprof rebuild --db 0.db && fieldprof check --db 1.db");
    assert_exact(&fleet);
    for (int i = 0; i < COLLECTORS; i++) {
        ck_assert_int_gt(server_number(servers, i, "SELECT count() FROM profiles_local"), 0);
        collector_stop(fleet.collectors[i]);
    }
}
END_TEST

#define TIRING_TEXT "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa."

START_TEST(what_waits_in_a_file_obeys_deletions_and_is_shipped_by_any_command)
{
    g_autoptr(Servers) servers = servers_start(ONE_SERVER);
    g_autofree char *options = g_strconcat("--db other.db", servers->options, NULL);
    g_autoptr(Collector) other = collector_start(options);
    g_autoptr(Collector) collector = collector_start(servers->options);

    server_kill(servers, 0);
    expect(post(collector, "profiles?install=a", FOLDED), 200, "\"stored\":1");
    expect(post(collector, "profiles?install=b&note=" TIRING_TEXT, FOLDED), 200, "\"stored\":1");
    expect(get(collector, "summary", NULL), 503, "can't reach ClickHouse");
    collector_end(collector, SIGKILL);
    server_revive(servers, 0);
    expect_command(0, "Deleted 0", "fieldprof delete --db other.db 'install=~\"[ac]\"'");
    /* A pattern that gives up can't tell whether its negation holds. */
    expect_command(0, "Deleted 0", "fieldprof delete --db other.db 'note!~\"(a|aa)+\",note!=\"\"'");
    expect_command(0, "\"total\":10", "fieldprof top --json");
    expect(get(other, "labels/install", NULL), 200, "[\"b\"]");
}
END_TEST

#define SERVE "timeout 60 fieldprof serve --listen 127.0.0.1:0"

START_TEST(credentials_and_mistakes_get_clear_messages)
{
    g_autoptr(Servers) servers = servers_start(TWO_SHARDS);
    const char *first = servers->urls[0];
    g_autoptr(Outcome) leaky = shell(SERVE " --clickhouse http://me:hunter2@127.0.0.1:1");

    assert_contains(leaky->err, "FIELDPROF_CLICKHOUSE_PASSWORD");
    ck_assert_ptr_null(strstr(leaky->err, "hunter2"));
    expect_command(1, "HTTP address", SERVE " --clickhouse tcp://127.0.0.1:1");
    expect_command(1, "HTTP address", SERVE " --clickhouse ''");
    expect_command(1, "need --clickhouse-cluster", SERVE " --clickhouse %s --clickhouse %s", first,
                   servers->urls[1]);
    expect_command(1, "no cluster named", SERVE " --clickhouse %s --clickhouse-cluster nil", first);
    expect_command(1, "once for each", SERVE " --clickhouse %s --clickhouse-cluster " CLUSTER_NAME,
                   first);
    g_setenv("FIELDPROF_CLICKHOUSE_USER", GUARDED_USER, TRUE);
    expect_command(1, "refuses FIELDPROF_CLICKHOUSE_USER", SERVE " %s", servers->options);
    g_setenv("FIELDPROF_CLICKHOUSE_PASSWORD", GUARDED_PASSWORD, TRUE);

    struct collector *collector = collector_start(servers->options);

    expect(post(collector, "profiles", FOLDED), 200, "stored");
    expect(post(collector, "sql", "SELECT sum(self) FROM functions"), 200, "[[10]]");
    collector_stop(collector);
    expect_command(1, "", "grep -rF '" GUARDED_PASSWORD "' .");
    expect_command(1, "made for --clickhouse-cluster", SERVE " --db new.db --clickhouse %s", first);
    server_number(servers, 1, "INSERT INTO format VALUES (99, '" CLUSTER_NAME "')");
    expect_command(1, "newer release", "fieldprof top");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("ClickHouse's failures");
    TCase *tests = suite_add_case(suite, "failures");

    tcase_set_timeout(tests, TIME_LIMIT_S);
    tcase_add_test(tests, totals_are_exact_after_each_part_is_killed_in_turn);
    tcase_add_test(tests, what_waits_in_a_file_obeys_deletions_and_is_shipped_by_any_command);
    tcase_add_test(tests, credentials_and_mistakes_get_clear_messages);
    return suite;
}
