/* What leaves the spool and when, against a scripted collector. */
#include <errno.h>
#include <math.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/delivery/mock.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define PATIENCE_MS 60000

static void spool_without_url(uint32_t count, size_t size)
{
    start_delivery(NULL);
    for (uint32_t number = 0; number < count; number++)
        ck_assert_int_eq(submit(number, 1, size), 0);
}

static int flush_to(const char *url)
{
    start_delivery(url);
    return delivery_stop(PATIENCE_MS);
}

START_TEST(sends_at_once_with_key_time_and_install)
{
    g_autoptr(Mock) mock = mock_start();
    g_autofree char *url = g_strconcat(mock->url + strlen("http://"), "/\r\n", NULL);
    struct delivery_options options = options_for(url);

    options.key = " secret\r\n";
    ck_assert_int_eq(delivery_start(&options), 0);
    delivery_launch();
    submit(1, 5, 100);
    await(mock->requests == 1 && spooled() == 0);

    g_autofree char *install = wire_label(mock->profiles->pdata[0], "install");

    ck_assert_uint_eq(strlen(install), 32);
    ck_assert_str_eq(mock->authorization, "Bearer secret");
    ck_assert_int_lt(llabs(mock->send_ns / 1000 - g_get_real_time()), 60 * G_USEC_PER_SEC);
}
END_TEST

START_TEST(refuses_other_schemes_and_a_key_of_two_lines)
{
    struct delivery_options options = options_for("file:///dev/null");

    ck_assert_int_eq(delivery_start(&options), -EINVAL);
    options.url = NULL;
    options.key = "one\nTwo: 2";
    ck_assert_int_eq(delivery_start(&options), -EINVAL);
}
END_TEST

static const struct {
    unsigned status;
    const char *body;
} unconvincing[] = {
    {200, "<html>Welcome to the hotel</html>"},
    {200, ""},
    {200, "{\"stored\": 0, \"duplicates\": 0}"},
    {200, "{\"stored\": 2, \"duplicates\": -1}"},
    {200, "{\"stored\": \"1\", \"duplicates\": 0}"},
    {202, "{\"stored\": 1, \"duplicates\": 0}"},
    {302, ""},
    {400, "Bad Request"},
    {400, "{\"error\": {\"code\": 7}}"},
    {401, "{\"error\": \"unknown key\"}"},
    {403, "{\"error\": \"another product's key\"}"},
    {404, "{\"error\": \"no such path\"}"},
    {413, "<html>Too large</html>"},
    {429, "{\"error\": \"too many\"}"},
    {500, "{\"error\": \"the disk is full\"}"},
};

START_TEST(keeps_what_was_not_acknowledged)
{
    g_autoptr(Mock) mock = mock_start();

    mock->status = unconvincing[_i].status;
    mock->body = unconvincing[_i].body;
    spool_without_url(1, 10);
    ck_assert_int_eq(flush_to(mock->url), -EAGAIN);
    ck_assert_uint_eq(mock->requests, 1);
    ck_assert_uint_eq(spooled(), 1);

    mock->status = 0;
    ck_assert_int_eq(flush_to(mock->url), 0);
    ck_assert_uint_eq(mock->stored, 1);
    ck_assert_uint_eq(spooled(), 0);
}
END_TEST

START_TEST(drops_and_counts_what_is_refused_for_good)
{
    static const unsigned statuses[] = {400, 413, 422};
    g_autoptr(Mock) mock = mock_start();

    mock->status = statuses[_i];
    mock->body = "{\"error\": \"no\"}";
    spool_without_url(3, 10);
    ck_assert_int_eq(flush_to(mock->url), 0);
    ck_assert_uint_eq(spooled(), 0);

    mock->status = 0;
    start_delivery(mock->url);
    submit(9, 1, 10);
    delivery_stop(PATIENCE_MS);
    ck_assert_uint_eq(mock_losses(mock, "refused"), 3);
}
END_TEST

START_TEST(a_bad_profile_takes_no_good_one_along)
{
    g_autoptr(Mock) mock = mock_start();

    start_delivery(NULL);
    for (uint32_t number = 0; number < 100; number++)
        submit(number, number == 37 ? MOCK_BAD_DURATION : 1, 10);
    ck_assert_int_eq(flush_to(mock->url), 0);
    ck_assert_uint_eq(mock->stored, 99);
    ck_assert_uint_le(mock->requests, 15);
}
END_TEST

START_TEST(a_proxys_size_limit_holds_back_only_what_cannot_pass)
{
    g_autoptr(Mock) mock = mock_start();

    mock->size_limit = 5000;
    start_delivery(NULL);
    for (uint32_t number = 0; number < 20; number++)
        submit(number, 1, number == 0 ? 9000 : 1000);
    ck_assert_int_eq(flush_to(mock->url), -EAGAIN);
    ck_assert_uint_eq(mock->stored, 19);
    ck_assert_uint_eq(spooled(), 1);
}
END_TEST

START_TEST(a_backlog_goes_in_bounded_batches)
{
    g_autoptr(Mock) mock = mock_start();

    mock->size_limit = 1100000;
    spool_without_url(300, 20000);
    ck_assert_int_eq(flush_to(mock->url), 0);
    ck_assert_uint_eq(mock->stored, 300);
    ck_assert_uint_eq(mock->requests, 6);
}
END_TEST

START_TEST(retries_by_itself_but_not_before_retry_after)
{
    g_autoptr(Mock) mock = mock_start();
    int64_t start_us = g_get_monotonic_time();

    mock->status = 503;
    mock->body = "";
    mock->retry_after = "3";
    start_delivery(mock->url);
    submit(1, 1, 10);
    await(mock->requests == 1);
    mock->status = 0;
    g_usleep(G_USEC_PER_SEC / 2);
    /* As a new process would, which has only the spool to go by. */
    start_delivery(mock->url);
    submit(2, 1, 10);
    await(mock->stored == 2);
    ck_assert_int_ge(g_get_monotonic_time() - start_us, 3 * G_USEC_PER_SEC);
}
END_TEST

START_TEST(backs_off_after_a_failure)
{
    g_autoptr(Mock) mock = mock_start();
    int64_t start_us = g_get_monotonic_time();

    mock->status = 500;
    mock->body = "";
    start_delivery(mock->url);
    for (uint32_t number = 0; mock->requests < 2; number++) {
        submit(number, 1, 10);
        g_usleep(G_USEC_PER_SEC / 20);
    }
    ck_assert_int_ge(g_get_monotonic_time() - start_us, G_USEC_PER_SEC);
    delivery_stop(PATIENCE_MS);
}
END_TEST

START_TEST(stop_does_not_outwait_its_limit)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int silent = socket(AF_INET, SOCK_STREAM, 0);

    ck_assert(bind(silent, &address, size) == 0 && listen(silent, 4) == 0 &&
              getsockname(silent, &address, &size) == 0);

    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", ntohs(address.sin_port));
    int64_t start_us = g_get_monotonic_time();

    start_delivery(url);
    submit(1, 1, 10);
    ck_assert_int_eq(delivery_stop(200), -ETIMEDOUT);
    ck_assert_int_lt(g_get_monotonic_time() - start_us, 10 * G_USEC_PER_SEC);
    ck_assert_uint_eq(spooled(), 1);
}
END_TEST

START_TEST(verifies_the_certificate)
{
    g_autoptr(Mock) mock = mock_start_secure();
    struct delivery_options options = options_for(mock->url);
    g_autofree char *other_name = g_strdup_printf("https://127.0.0.1%s", strrchr(mock->url, ':'));

    spool_without_url(1, 10);
    ck_assert_int_eq(flush_to(mock->url), -EAGAIN);
    options.ca_file = "certificate.pem";
    options.url = other_name;
    delivery_start(&options);
    submit(2, 1, 10);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), -EAGAIN);
    ck_assert_uint_eq(mock->requests, 0);

    options.url = mock->url;
    delivery_start(&options);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), 0);
    ck_assert_uint_eq(mock->stored, 1);
}
END_TEST

START_TEST(uses_the_proxy_that_was_set_at_the_start)
{
    g_autoptr(Mock) collector = mock_start();
    g_autoptr(Mock) proxy = mock_start();
    /* This reaches the same machine, but isn't spelt as loopback, which never goes by proxy. */
    g_autofree char *url = g_strdup_printf("http://0.0.0.0%s", strrchr(collector->url, ':'));

    g_setenv("http_proxy", proxy->url, TRUE);
    g_unsetenv("NO_PROXY");
    g_setenv("no_proxy", _i == 1 ? "0.0.0.0" : "", TRUE);
    start_delivery(_i == 2 ? collector->url : url);
    g_unsetenv("http_proxy");
    submit(1, 1, 10);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), 0);
    ck_assert_uint_eq(proxy->stored, _i == 0);
    ck_assert_uint_eq(collector->stored, _i != 0);
}
END_TEST

START_TEST(obeys_limits_until_they_are_lifted)
{
    g_autoptr(Mock) mock = mock_start();

    mock->sampling = "{\"hz\": 20, \"duty\": 7, \"fraction\": 0.25, \"paused\": true}";
    spool_without_url(1, 10);
    flush_to(mock->url);
    start_delivery(mock->url);

    struct delivery_limits limits = delivery_limits();

    ck_assert(limits.hz == 20 && limits.duty == 1 && limits.fraction == 0.25 && limits.paused);

    mock->sampling = NULL;
    delivery_stop(PATIENCE_MS);
    ck_assert_str_eq(mock->product_parameter, "app");
    limits = delivery_limits();
    ck_assert(isinf(limits.hz) && limits.fraction == 1 && !limits.paused);
}
END_TEST

START_TEST(sends_from_memory_without_a_spool)
{
    g_autoptr(Mock) mock = mock_start();

    shell_ok("touch spool");
    start_delivery(mock->url);
    ck_assert_int_eq(submit(1, 1, 10), 0);
    ck_assert_int_eq(delivery_stop(PATIENCE_MS), 0);
    ck_assert_uint_eq(mock->stored, 1);
}
END_TEST

/* AddressSanitizer keeps what is freed, and its allocator stays locked in a child if another thread
 * was in it at the fork. */
#ifndef __SANITIZE_ADDRESS__
static long anonymous_kb(void)
{
    g_autofree char *status = NULL;

    g_file_get_contents("/proc/self/status", &status, NULL, NULL);
    return strtol(strstr(status, "RssAnon:") + strlen("RssAnon:"), NULL, 10);
}

static void send_backlog(const char *url, uint32_t count)
{
    spool_without_url(count, 2000);
    ck_assert_int_eq(flush_to(url), 0);
}

START_TEST(the_memory_for_a_backlog_is_given_back)
{
    g_autoptr(Mock) mock = mock_start();
    pid_t child = fork();
    int status;

    /* Apart from the mock, which keeps all that it gets. */
    if (child == 0) {
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
        send_backlog(mock->url, 1);

        long before_kb = anonymous_kb();

        for (uint32_t count = 16; count <= 256; count *= 2) {
            send_backlog(mock->url, count);
            send_backlog(mock->url, count);
        }
        /* The private heap begins as a megabyte, and what is touched of that stays. */
        ck_assert_int_lt(anonymous_kb() - before_kb, 800);
        _exit(0);
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}
END_TEST

START_TEST(a_forked_child_uploads_for_itself)
{
    g_autoptr(Mock) mock = mock_start();

    start_delivery(mock->url);
    /* The forks fall before, inside and after the parent's loading of libcurl. */
    for (uint32_t round = 0; round < 8; round++) {
        int status;

        submit(round, 1, 10);
        g_usleep(round * 3000);

        pid_t child = fork();

        if (child == 0)
            _exit(submit(100 + round, 1, 10) != 0 || delivery_stop(PATIENCE_MS) != 0);
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    delivery_stop(PATIENCE_MS);
    ck_assert_uint_ge(mock->stored, 16);
    ck_assert_uint_eq(spooled(), 0);
}
END_TEST
#endif

START_TEST(survives_a_host_that_churns_its_environment)
{
    g_autoptr(Mock) mock = mock_start_secure();
    struct delivery_options options = options_for(mock->url);
    int status;

    options.ca_file = "certificate.pem";
    delivery_start(&options);

    pid_t child = fork();

    if (child == 0) {
        /* Any getenv() by libcurl, OpenSSL or the resolver would now crash. */
        environ = (char **)8;
        _exit(submit(1, 1, 10) || delivery_stop(PATIENCE_MS));
    }
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ck_assert_uint_eq(mock->stored, 1);
}
END_TEST

START_TEST(flush_sends_each_product_to_its_own_collector)
{
    g_autoptr(Mock) mock = mock_start();
    g_autoptr(Mock) other = mock_start();
    const char *const products[] = {"app", "../tool", "meant for the other"};

    for (uint32_t i = 0; i < G_N_ELEMENTS(products); i++) {
        struct delivery_options options = options_for(i == 2 ? other->url : mock->url);

        options.product = products[i];
        delivery_start(&options);
        delivery_exiting();
        submit(i, 1, 10);
    }
    mock->status = 401;
    mock->body = "{\"error\": \"unknown \\u001b[31mkey\"}";

    g_autoptr(Outcome) failed =
        shell(TOP_BUILD_DIR "/fieldprof-flush --spool spool --url %s", mock->url);

    ck_assert_int_eq(failed->status, 1);
    ck_assert_ptr_nonnull(strstr(failed->err, "HTTP 401: unknown ?[31mkey"));

    mock->status = 0;

    g_autofree char *said =
        shell_output("DO_NOT_TRACK=false FIELDPROF_SPOOL=spool FIELDPROF_URL=%s " TOP_BUILD_DIR
                     "/fieldprof-flush",
                     mock->url);

    ck_assert_str_eq(said, "2 delivered, 0 refused or damaged, 0 still waiting\n");
    ck_assert_uint_eq(other->requests, 0);
    ck_assert_uint_eq(spooled(), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("upload");
    TCase *tests = suite_add_case(suite, "upload");

    tcase_add_test(tests, sends_at_once_with_key_time_and_install);
    tcase_add_test(tests, refuses_other_schemes_and_a_key_of_two_lines);
    tcase_add_loop_test(tests, keeps_what_was_not_acknowledged, 0, G_N_ELEMENTS(unconvincing));
    tcase_add_loop_test(tests, drops_and_counts_what_is_refused_for_good, 0, 3);
    tcase_add_test(tests, a_bad_profile_takes_no_good_one_along);
    tcase_add_test(tests, a_proxys_size_limit_holds_back_only_what_cannot_pass);
    tcase_add_test(tests, a_backlog_goes_in_bounded_batches);
    tcase_add_test(tests, retries_by_itself_but_not_before_retry_after);
    tcase_add_test(tests, backs_off_after_a_failure);
    tcase_add_test(tests, stop_does_not_outwait_its_limit);
    tcase_add_test(tests, verifies_the_certificate);
    tcase_add_loop_test(tests, uses_the_proxy_that_was_set_at_the_start, 0, 3);
    tcase_add_test(tests, obeys_limits_until_they_are_lifted);
    tcase_add_test(tests, sends_from_memory_without_a_spool);
#ifndef __SANITIZE_ADDRESS__
    tcase_add_test(tests, the_memory_for_a_backlog_is_given_back);
    tcase_add_test(tests, a_forked_child_uploads_for_itself);
#endif
    tcase_add_test(tests, survives_a_host_that_churns_its_environment);
    tcase_add_test(tests, flush_sends_each_product_to_its_own_collector);
    return suite;
}
