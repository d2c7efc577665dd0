#include "server/http/body.h"
#include "tests/fronts/support.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define UPLOAD_HEAD "POST /api/v1/profiles HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
#define TRICKLE_US (100 * G_TIME_SPAN_MILLISECOND)
#define ENDLESS_SQL                                                                                \
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"

static void expect_raw(int connection, const char *part)
{
    g_autofree char *reply = read_to_end(connection);

    assert_contains(reply, part);
}

START_TEST(a_body_over_the_limit_is_refused_however_it_is_announced)
{
    g_autoptr(Collector) collector = collector_start("--max-body 16");
    g_autofree char *large = g_strnfill(20 << 20, 'a');

    expect_raw(connect_and_send(collector, UPLOAD_HEAD "Content-Length: 99999999999\r\n\r\n"),
               " 413 ");
    expect_raw(connect_and_send(collector, UPLOAD_HEAD "Content-Length: 17\r\n"
                                                       "Expect: 100-continue\r\n\r\n"),
               " 413 ");
    expect_raw(connect_and_send(collector,
                                UPLOAD_HEAD "Content-Length: 1\r\n"
                                            "Transfer-Encoding: chunked\r\n\r\n"
                                            "9\r\nmain;a 1\n\r\n9\r\nmain;b 1\n\r\n0\r\n\r\n"),
               " 413 ");
    expect_raw(connect_and_send(collector, UPLOAD_HEAD "Transfer-Encoding: gzip\r\n\r\n"), " 400 ");

    /* A client that sends everything before it reads still learns why. */
    int connection = connect_and_send(collector, UPLOAD_HEAD "Content-Length: 20971520\r\n\r\n");

    ck_assert(send_text(connection, large));
    expect_raw(connection, " 413 ");
    expect(post(collector, "profiles", "main;sixteen 16\n"), 200, "\"stored\":1");
    ck_assert_int_eq(stored_profiles(collector), 1);
}
END_TEST

START_TEST(a_body_that_is_cut_short_stores_nothing)
{
    g_autoptr(Collector) collector = collector_start("");
    int connection =
        connect_and_send(collector, UPLOAD_HEAD "Content-Length: 99\r\n\r\nmain;a 1\n");

    await_metric(collector, "fieldprof_body_memory_bytes", 1);
    close(connection);
    while (metric_value(collector, "fieldprof_body_memory_bytes") > 0)
        g_usleep(TRICKLE_US);
    ck_assert_int_eq(stored_profiles(collector), 0);
}
END_TEST

START_TEST(bodies_share_a_budget)
{
    static const char piece[SMALL_BODY_BYTES] = "piece";
    struct body_budget budget = {".", .memory_limit = 2 * sizeof piece,
                                 .disk_limit = 3 * sizeof piece};
    struct body first = {.budget = &budget};
    struct body second = {.budget = &budget};
    g_autoptr(GError) error = NULL;

    for (int i = 0; i < 2; i++)
        assert_ok(body_append(&first, piece, sizeof piece, &error), error);
    for (int i = 0; i < 3; i++)
        assert_ok(body_append(&second, piece, sizeof piece, &error), error);
    ck_assert_uint_eq(budget.memory_used, 2 * sizeof piece);
    ck_assert_uint_eq(budget.disk_used, 3 * sizeof piece);

    g_autoptr(GBytes) bytes = body_bytes(&second, &error);

    ck_assert_uint_eq(g_bytes_get_size(bytes), 3 * sizeof piece);
    ck_assert_str_eq((const char *)g_bytes_get_data(bytes, NULL) + 2 * sizeof piece, "piece");
    ck_assert(!body_append(&first, piece, 1, &error));
    ck_assert_int_eq(error->code, ERROR_UNAVAILABLE);
    body_clear(&first);
    body_clear(&second);
    ck_assert_uint_eq(budget.memory_used + budget.disk_used, 0);
}
END_TEST

START_TEST(idle_and_trickling_connections_are_closed)
{
    g_autoptr(Collector) collector = collector_start("--timeout 1");
    int idle = connect_and_send(collector, "");
    int headers = connect_and_send(collector, UPLOAD_HEAD "Padding: ");
    int body = connect_and_send(collector, UPLOAD_HEAD "Content-Length: 100000\r\n\r\n");

    for (bool open = true; open; g_usleep(TRICKLE_US)) {
        open = send_text(headers, "a");
        open = send_text(body, "a") || open;
    }

    g_autofree char *reply = read_to_end(idle);

    ck_assert_str_eq(reply, "");
    ck_assert_double_ge(metric_value(collector, "fieldprof_connections_cut_total"), 2);
}
END_TEST

START_TEST(stalled_connections_do_not_shut_others_out)
{
    g_autoptr(Collector) collector = collector_start("--connections 8 --timeout 1000");
    int oldest = connect_and_send(collector, "GET /");

    for (int i = 0; i < 200; i++)
        connect_and_send(collector, i % 2 ? "GET /" : UPLOAD_HEAD "Content-Length: 9\r\n\r\n");
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    ck_assert_double_le(metric_value(collector, "fieldprof_connections"), 8);
    g_free(read_to_end(oldest));
    collector_end(collector, SIGKILL);
}
END_TEST

/* Asks for more than a socket's buffers hold, and reads only the start of it. */
static void leave_a_reply_unread(const struct collector *collector)
{
    int connection =
        connect_and_send(collector, "GET /api/v1/export?format=folded HTTP/1.1\r\n\r\n");

    ck_assert_int_eq(read(connection, &(char){0}, 1), 1);
}

START_TEST(unread_replies_do_not_shut_others_out)
{
    enum {
        ROOM = 3
    };
    g_autoptr(Collector) collector = collector_start("--connections 3 --timeout 1000");

    shell_ok("seq -f $(printf %%050000d 0)';f%%g 1' 300 | fieldprof import -");
    for (int i = 0; i < 2 * ROOM; i++)
        leave_a_reply_unread(collector);

    /* The next newcomer must displace one of those, and not this one. */
    int upload = connect_and_send(collector, UPLOAD_HEAD "Content-Length: 9\r\n\r\nmain;");

    ck_assert_double_le(metric_value(collector, "fieldprof_connections"), ROOM);
    ck_assert(send_text(upload, "a 7\n"));
    expect_raw(upload, "\"stored\":1");
    collector_end(collector, SIGKILL);
}
END_TEST

START_TEST(overload_gets_503_and_spares_other_work)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *request =
        g_strdup_printf("POST /api/v1/sql?timeout=170 HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%s",
                        strlen(ENDLESS_SQL), ENDLESS_SQL);

    for (int i = 0; i < 18; i++)
        connect_and_send(collector, request);
    await_metric(collector, "fieldprof_requests_in_progress{work=\"sql\",state=\"waiting\"}", 16);
    expect(post(collector, "sql", "SELECT 1"), 503, "Retry-After: 1\r\n");
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    ck_assert_int_eq(stored_profiles(collector), 1);
    collector_end(collector, SIGKILL);
}
END_TEST

START_TEST(sigterm_finishes_an_upload_under_way)
{
    g_autoptr(Collector) collector = collector_start("");
    int connection = connect_and_send(collector, UPLOAD_HEAD "Content-Length: 9\r\n\r\nmain;");

    await_metric(collector, "fieldprof_body_memory_bytes", 1);
    kill(collector->pid, SIGTERM);
    for (long status = 200; status == 200;) {
        g_autoptr(Response) response = get(collector, "/healthz", NULL);

        status = response->status;
    }
    expect(post(collector, "profiles", FOLDED), 503, "Retry-After");
    ck_assert(send_text(connection, "a 7\n"));
    expect_raw(connection, "\"stored\":1");
    ck_assert_int_eq(collector_end(collector, 0), 0);
    expect_command(0, "7 in 1 profile", "fieldprof summary");
}
END_TEST

struct sender {
    const struct collector *collector;
    int64_t acknowledged;
};

static void *send_until_refused(void *argument)
{
    struct sender *sender = argument;

    for (int i = 0; i < 10000; i++) {
        g_autoptr(Response) response = post(sender->collector, "profiles", FOLDED);

        if (response->status != 200)
            break;
        sender->acknowledged++;
    }
    return NULL;
}

START_TEST(sigterm_under_load_stores_exactly_what_was_acknowledged)
{
    enum {
        SENDERS = 32
    };
    g_autoptr(Collector) collector = collector_start("");
    struct sender senders[SENDERS] = {0};
    pthread_t threads[SENDERS];
    int64_t acknowledged = 0;

    for (int i = 0; i < SENDERS; i++) {
        senders[i].collector = collector;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, send_until_refused, &senders[i]), 0);
    }
    await_metric(collector, "fieldprof_profiles_stored_total", 300);
    ck_assert_int_eq(collector_end(collector, SIGTERM), 0);
    for (int i = 0; i < SENDERS; i++) {
        pthread_join(threads[i], NULL);
        acknowledged += senders[i].acknowledged;
    }

    json_auto_t *summary = shell_json("fieldprof summary --json");

    ck_assert_int_eq(member_integer(summary, "profiles"), acknowledged);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("limits");
    TCase *tests = suite_add_case(suite, "limits");

    tcase_add_test(tests, a_body_over_the_limit_is_refused_however_it_is_announced);
    tcase_add_test(tests, a_body_that_is_cut_short_stores_nothing);
    tcase_add_test(tests, bodies_share_a_budget);
    tcase_add_test(tests, idle_and_trickling_connections_are_closed);
    tcase_add_test(tests, stalled_connections_do_not_shut_others_out);
    tcase_add_test(tests, unread_replies_do_not_shut_others_out);
    tcase_add_test(tests, overload_gets_503_and_spares_other_work);
    tcase_add_test(tests, sigterm_finishes_an_upload_under_way);
    tcase_add_test(tests, sigterm_under_load_stores_exactly_what_was_acknowledged);
    return suite;
}
