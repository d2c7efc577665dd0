/* Whole collectors on ClickHouse: beside one on SQLite, and beside each other. */
#include "tests/clickhouse/fixture.h"
#include "tests/fronts/support.h"
#include "tests/store/fixture.h"
#include "tests/store/model.h"

#include <signal.h>

/* The reporter can't live with ThreadSanitizer's signals. */
#ifdef __SANITIZE_THREAD__
#define EDITOR_RUNS false
#else
#define EDITOR_RUNS true
#endif
#define EDITOR TOP_BUILD_DIR "/examples/editor-1.0"
#define RECORD_EDITOR                                                                              \
    "FIELDPROF_SPOOL=spool FIELDPROF_HZ=250 FIELDPROF_DUTY=1 " EDITOR                              \
    " && fieldprof import spool/*/*/*.fpu"
/* A statement runs at low priority, and on a busy machine gets little time. */
#define PATIENT_SQL "sql?timeout=600"
#define POLL_US (100 * G_TIME_SPAN_MILLISECOND)

static struct collector *start_shipping(const char *options)
{
    g_autofree char *all = g_strconcat(options, shared_servers->options, NULL);

    return collector_start(all);
}

/* With a query string, or with " " and then a statement for `POST sql`. */
static struct response *ask(const struct collector *collector, const char *question)
{
    return *question == ' ' ? post(collector, PATIENT_SQL, question)
                            : get(collector, question, NULL);
}

static void assert_same_answer(const struct collector *one, const struct collector *other,
                               const char *question)
{
    g_autoptr(Response) expected = ask(one, question);
    g_autoptr(Response) actual = ask(other, question);
    const char *want = expected->body->str;
    const char *have = actual->body->str;
    size_t same = 0;

    ck_assert_msg(expected->status == 200 && !strstr(want, "\"rows\":[]"), "%s: %.500s", question,
                  want);
    while (want[same] && want[same] == have[same])
        same++;
    same -= MIN(same, 100);
    ck_assert_msg(strcmp(want, have) == 0 || json_equal(expected->json, actual->json),
                  "%s:\n%.600s\n%.600s", question, want + same, have + same);
}

/* Polls until the answer holds the part, which is what another collector has ten seconds for. */
static void await_answer(const struct collector *collector, const char *question, const char *part)
{
    for (;; g_usleep(POLL_US)) {
        g_autoptr(Response) response = ask(collector, question);

        if (strstr(response->body->str, part))
            return;
    }
}

static void add_model_profiles(uint32_t seed)
{
    g_autoptr(Model) model = model_new(seed);
    g_autoptr(Store) store = fixture_open((struct store_options){0});
    g_autoptr(GError) error = NULL;

    for (int i = 0; i < 40; i++) {
        struct profile *profile = model_make_profile(model);

        /* Equal times would leave the order of profiles open. */
        profile->start_ns += i * NS_PER_MS;
        profile->probability = i % 2 ? 0.25 : 1;
        for (guint j = 0; j < profile->metrics->len; j++) {
            struct metric *metric = &g_array_index(profile->metrics, struct metric, j);

            if (strcmp(metric->name, "idle") == 0)
                *metric = (struct metric){"resident", "bytes", .gauge = true};
        }
        g_ptr_array_add(model->profiles, profile);
    }
    assert_ok(store_add(store, (struct profile **)model->profiles->pdata, model->profiles->len, 0,
                        &(struct add_counts){0}, &error),
              error);
}

static char *first_value(const struct collector *collector, const char *statement)
{
    json_auto_t *reply = collector_post(collector, PATIENT_SQL, statement, strlen(statement));
    json_t *row = json_array_get(json_object_get(reply, "rows"), 0);

    ck_assert_ptr_nonnull(row);
    return g_strdup(json_string_value(json_array_get(row, 0)));
}

static void assert_same_answers(const struct collector *one, const struct collector *other)
{
    static const char *const questions[] = {
        "summary",
        "functions?limit=0",
        "functions?metric=wall&scale=fleet&q=thread=main",
        "timeseries?step=1d&metric=resident&until=2025-01-01",
        "functions?marker=frame",
        "export?format=folded&q=install!=a",
        "timeseries?step=1d&function=parse&until=2025-01-01",
        "timeseries?step=1h&until=2025-01-01",
        "labels",
        "labels/thread",
        "labels/install",
        "profiles?limit=7",
        "markers",
        "spread?function=parse&q=trigger=startup",
        "symbols/missing",
        "sampling",
        " SELECT * FROM callstacks ORDER BY 1, 2, 3, 4, 5, 6, 7, 8",
        " SELECT * FROM functions WHERE metric = 'cpu' AND thread = 'main' ORDER BY 1,2,3,4,6,8",
        " SELECT * FROM profiles WHERE version = '1.0' OR install = 'a' ORDER BY id",
        " SELECT * FROM markers ORDER BY profile, thread_id, start, name",
        " SELECT name FROM pragma_table_info('functions')",
    };
    g_autofree char *flow =
        first_value(one, "SELECT flows_in ->> 0 FROM markers WHERE flows_in != '[]'");
    g_autofree char *id = first_value(one, "SELECT profile FROM markers");
    g_auto(GStrv) particular = g_new0(char *, 4);

    particular[0] = g_strconcat("flows/", flow, NULL);
    particular[1] = g_strconcat("profiles/", id, NULL);
    particular[2] = g_strconcat("functions?limit=0&profile=", id, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++)
        assert_same_answer(one, other, questions[i]);
    for (char **question = particular; *question; question++)
        assert_same_answer(one, other, *question);
}

START_TEST(a_moved_database_gives_the_same_answers)
{
    shell_ok(RECORD_EDITOR " && fieldprof sampling set editor --hz 7");
    /* Or the SQLite collector would find the system's debug files at a moment of its choosing. */
    shell_ok(
        "sqlite3 fieldprof.db \"UPDATE modules SET build_id = '' WHERE name NOT LIKE 'editor%%'\"");
    add_model_profiles(1);
    expect_command(0, "had 0 of them", "fieldprof move %s", shared_servers->options);

    g_autofree char *before = shell_output("fieldprof sql 'SELECT count(*) FROM profiles' --csv");
    g_autofree char *resumed = g_strdup_printf("had %d of them", atoi(strchr(before, '\n')));

    add_model_profiles(2);
    expect_command(0, resumed, "fieldprof move %s", shared_servers->options);
    expect_command(1, "`fieldprof move`", "fieldprof serve --listen 127.0.0.1:0 %s",
                   shared_servers->options);

    g_autoptr(Collector) sqlite = collector_start("");
    g_autoptr(Collector) clickhouse = start_shipping("--db outbox.db");

    assert_same_answer(sqlite, clickhouse, "functions?limit=0");
    shell_ok("fieldprof symbols add " EDITOR
             " && fieldprof move %s && fieldprof rebuild --db outbox.db",
             shared_servers->options);
    expect(get(clickhouse, "functions?limit=0", NULL), 200, "check_spelling");
    assert_same_answers(sqlite, clickhouse);
    expect(post(clickhouse, "sql", "SELECT * FROM records"), 400, "no such table");
    expect(post(clickhouse, "sql", "DROP VIEW profiles"), 400, "only SELECT");
    expect_command(0, "all is well", "fieldprof check --db outbox.db");
    expect_command(1, "its own tools", "fieldprof backup --db outbox.db copy.db");
}
END_TEST

START_TEST(tokens_and_settings_reach_every_collector)
{
    g_autofree char *admin = add_token("--db a.db --role admin");
    g_autoptr(Collector) a = start_shipping("--db a.db");
    g_autoptr(Collector) b = start_shipping("--db b.db");

    expect(get(b, "summary", NULL), 401, "token");
    a->token = b->token = admin;
    json_decref(collector_post(a, "sampling?product=editor&hz=7", "", 0));
    await_answer(b, "sampling", "editor");

    json_auto_t *reader = collector_post(b, "tokens?role=read", "", 0);
    g_autofree char *path =
        g_strconcat("tokens/", json_string_value(json_object_get(reader, "id")), NULL);

    a->token = json_string_value(json_object_get(reader, "token"));
    await_answer(a, "summary", "\"profiles\":0");
    expect(collector_request(b, "DELETE", path, NULL, NULL, 0), 200, "revoked");
    await_answer(a, "summary", "\"error\"");
}
END_TEST

START_TEST(deletion_and_retention_reach_every_collector)
{
    g_autoptr(Collector) a = start_shipping("--db a.db --retain 30d");
    g_autoptr(Collector) b = start_shipping("--db b.db");

    expect(post(b, "profiles?id=old&time=now-40d", FOLDED), 200, "stored");
    expect(post(b, "profiles?id=kept&install=other", FOLDED), 200, "stored");
    expect(post(b, "profiles?id=shipped&install=gone&secret=hush", FOLDED), 200, "stored");
    await_answer(b, "summary", "\"profiles\":2");
    /* It most likely dies before it ships this one. */
    expect(post(b, "profiles?id=waiting&install=gone", FOLDED), 200, "stored");
    collector_end(b, SIGKILL);
    expect_command(0, "Deleted", "fieldprof delete --db a.db install=gone");
    ck_assert_int_eq(
        server_number(shared_servers, 0,
                      "SELECT count() FROM profiles WHERE position(kind_data, 'hush') > 0"),
        0);

    g_autoptr(Collector) again = collector_start("--db b.db");

    ck_assert_int_eq(stored_profiles(again), 1);
    /* It is a repeat until the collector has heard of the deletion. */
    while (stored_profiles(again) == 1)
        expect(post(again, "profiles?id=shipped&install=gone", FOLDED), 200, "stored");
    ck_assert_int_eq(stored_profiles(a), 2);
}
END_TEST

START_TEST(retention_by_size_takes_the_oldest_days)
{
    g_autoptr(Collector) collector = start_shipping("--retain-size 1M");
    g_autoptr(GString) bulky = g_string_new(NULL);

    for (int i = 0; i < 30000; i++)
        g_string_append_printf(bulky, "main;f%d;g%d 1\n", i % 173, i);
    expect(post(collector, "profiles?time=2024-03-01&version=old", bulky->str), 200, "stored");
    expect(post(collector, "profiles?time=2024-03-02&version=new", FOLDED), 200, "stored");
    await_answer(collector, "labels/version", "[\"new\"]");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("collectors on ClickHouse");
    TCase *tests = suite_add_case(suite, "collectors");

    share_servers(tests);
    if (EDITOR_RUNS)
        tcase_add_test(tests, a_moved_database_gives_the_same_answers);
    tcase_add_test(tests, tokens_and_settings_reach_every_collector);
    tcase_add_test(tests, deletion_and_retention_reach_every_collector);
    tcase_add_test(tests, retention_by_size_takes_the_oldest_days);
    return suite;
}
