#include "server/formats/writers.h"
#include "server/http/address.h"
#include "server/http/gate.h"
#include "tests/formats/write_as.h"
#include "tests/fronts/support.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/stat.h>

static const char *const foreign_headers[] = {
    "Host: profiles.example.com",
    "Host: localhost.example.com",
    "Host: 127.0.0.1.example.com:7171",
    "Host: localhost:80@example.com",
    "Host: [::1].example.com",
    "Origin: https://example.com",
    "Origin: http://127.0.0.1:1",
    "Origin: null",
    "Sec-Fetch-Site: cross-site",
    "X-Forwarded-For: 192.0.2.1",
    "x-forwarded-host: example.com",
    "Forwarded: for=192.0.2.1",
    "X-Real-IP: 192.0.2.1",
    "Via: 1.1 proxy",
};

START_TEST(with_no_tokens_only_this_machine_is_served)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *own_origin = g_strconcat("Origin: ", collector->url, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(foreign_headers); i++) {
        expect(get(collector, "summary", foreign_headers[i]), 403, "no tokens");
        expect(collector_request(collector, "POST", "profiles", foreign_headers[i], FOLDED,
                                 strlen(FOLDED)),
               403, "no tokens");
    }
    ck_assert_int_eq(stored_profiles(collector), 0);
    expect(get(collector, "session", own_origin), 200, "\"open\":true");
    expect(get(collector, "summary", "Host: LOCALHOST:9000"), 200, "profiles");
    expect(get(collector, "summary", "Host: [::1]:9000"), 200, "profiles");
    expect(get(collector, "/healthz", "Host: profiles.example.com"), 200, "ok");
}
END_TEST

START_TEST(loopback_addresses_are_told_from_others)
{
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};

    inet_pton(AF_INET, "127.8.0.1", &four.sin_addr);
    ck_assert(address_is_loopback((struct sockaddr *)&four));
    inet_pton(AF_INET, "192.0.2.127", &four.sin_addr);
    ck_assert(!address_is_loopback((struct sockaddr *)&four));
    inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
    ck_assert(address_is_loopback((struct sockaddr *)&six));
    inet_pton(AF_INET6, "::ffff:192.0.2.1", &six.sin6_addr);
    ck_assert(!address_is_loopback((struct sockaddr *)&six));
    inet_pton(AF_INET6, "2001:db8::7f00:1", &six.sin6_addr);
    ck_assert(!address_is_loopback((struct sockaddr *)&six));
}
END_TEST

START_TEST(with_no_tokens_another_machine_is_refused)
{
    g_autoptr(Store) store = store_open(&(struct store_options){.path = "fieldprof.db"}, NULL);
    struct server server = {.keyring = keyring_new(store, NULL)};
    struct sockaddr_in peer = {.sin_family = AF_INET};
    struct exchange exchange = {.server = &server, .peer = (struct sockaddr *)&peer};
    g_autoptr(GError) error = NULL;

    inet_pton(AF_INET, "127.0.0.1", &peer.sin_addr);
    ck_assert(gate_check_origin(&exchange, NULL));
    inet_pton(AF_INET, "192.0.2.1", &peer.sin_addr);
    ck_assert(!gate_check_origin(&exchange, &error));
    assert_contains(error->message, "its own machine only");
    keyring_free(server.keyring);
}
END_TEST

START_TEST(each_role_allows_its_own_operations)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *upload = add_token("--role upload");
    g_autofree char *read = add_token("--role read");
    g_autofree char *admin = add_token("--role admin");

    expect(get(collector, "summary", NULL), 401, "WWW-Authenticate: Bearer");
    expect(get(collector, "/metrics", NULL), 401, "needs a token");
    expect(post(collector, "profiles", FOLDED), 401, "needs a token");
    expect(get(collector, "/healthz", NULL), 200, "ok");
    expect(get(collector, "/", NULL), 200, "text/html");
    collector->token = "fp_admin_0";
    expect(get(collector, "summary", NULL), 401, "unknown");

    collector->token = upload;
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    expect(get(collector, "summary", NULL), 403, "role read");
    expect(get(collector, "/metrics", NULL), 403, "role read");
    expect(post(collector, "sql", "SELECT 1"), 403, "role read");
    expect(post(collector, "tokens?role=admin", ""), 403, "role admin");

    collector->token = read;
    expect(get(collector, "summary", "Host: example.com\nVia: 1.1 proxy"), 200, "\"profiles\":1");
    expect(get(collector, "session", NULL), 200, "\"role\":\"read\",\"open\":false");
    expect(post(collector, "profiles", FOLDED), 403, "role upload");
    expect(get(collector, "tokens", NULL), 403, "role admin");

    collector->token = admin;
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    expect(post(collector, "tokens?role=read", ""), 200, "fp_read_");
    ck_assert_int_eq(stored_profiles(collector), 2);
}
END_TEST

START_TEST(basic_authentication_only_uploads)
{
    g_autofree char *upload = add_token("--role upload");
    g_autofree char *admin = add_token("--role admin");
    g_autoptr(Collector) collector = collector_start("");
    const char *url = collector->url;

    expect_command(0, "\"stored\":1", CURL "-u app:%s -d 'a;b 1' %s/api/v1/profiles", upload, url);
    expect_command(0, "\"stored\":1", CURL "-u %s: -d 'a;b 1' %s/api/v1/profiles", upload, url);
    expect_command(0, "unknown", CURL "-u app:wrong -d 'a;b 1' %s/api/v1/profiles", url);
    expect_command(0, "only uploads", CURL "-u app:%s %s/api/v1/summary", admin, url);
    expect(get(collector, "summary", "Authorization: Basic ===="), 401, "unknown");
}
END_TEST

START_TEST(revoking_works_at_once_and_keeps_the_collector_closed)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *token = add_token("--role read --name laptop");

    collector->token = token;
    expect(get(collector, "summary", NULL), 200, "profiles");
    expect_command(0, "laptop", "fieldprof token list");
    expect_command(1, "no token has the id", "fieldprof token revoke 000000000000");
    expect_command(0, "Revoked the read token", "fieldprof token revoke %s", token);
    expect(get(collector, "summary", NULL), 401, "revoked");
    ck_assert_int_eq(collector_end(collector, SIGKILL), 128 + SIGKILL);

    g_autoptr(Collector) restarted = collector_start("--log-requests");

    expect(get(restarted, "summary", NULL), 401, "needs a token");
    restarted->token = token;
    expect(get(restarted, "summary", NULL), 401, "revoked");
    /* Neither the database nor the log nor the list holds the secret. */
    expect_command(1, "", "fieldprof token list --json | grep -raD skip %s - .",
                   strrchr(token, '_') + 1);
}
END_TEST

START_TEST(a_key_keeps_to_its_product_and_marks_its_profiles)
{
    g_autofree char *key = add_token("--role upload --product editor");
    g_autoptr(Collector) collector = collector_start("");

    collector->token = key;
    expect(post(collector, "profiles?product=game", FOLDED), 403, "editor");
    expect(post(collector, "profiles?upload_key=another", FOLDED), 200, "\"stored\":1");

    json_auto_t *session = collector_get(collector, "session");

    expect_command(0, "10 in 1 profile", "fieldprof top product=editor,upload_key=%s",
                   member_text(session, "id"));
}
END_TEST

START_TEST(each_key_has_its_own_rate_and_body_limit)
{
    g_autofree char *slow = add_token("--role upload --rate 0.001");
    g_autofree char *small = add_token("--role upload --max-body 1K");
    g_autofree char *name = g_strnfill(2000, 'a');
    g_autofree char *large = g_strconcat(name, " 1\n", NULL);
    g_autoptr(Collector) collector = collector_start("");

    collector->token = slow;
    expect(get(collector, "session", NULL), 200, "upload");
    expect(post(collector, "profiles", large), 200, "\"stored\":1");
    expect(post(collector, "profiles", FOLDED), 429, "Retry-After: ");
    collector->token = small;
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    expect(post(collector, "profiles", large), 413, "limit of 1024 bytes");
    expect_command(0, "413",
                   "head -20000 <(yes 'a;b 1') | gzip | " CURL
                   "-w '%%{http_code}' --oauth2-bearer %s "
                   "--data-binary @- %s/api/v1/profiles",
                   small, collector->url);
    expect_command(0, "in 2 profiles", "fieldprof summary");
}
END_TEST

START_TEST(each_profile_of_a_batch_counts_against_the_rate)
{
    g_autofree char *key = add_token("--role upload --rate 1");
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(Profile) profile = cpu_profile_new(NULL);
    struct profile *copies[500];

    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++)
        copies[i] = profile;

    g_autoptr(GBytes) batch = wire_write(copies, G_N_ELEMENTS(copies), 0, NULL);

    collector->token = key;
    expect(collector_request(collector, "POST", "profiles", NULL, g_bytes_get_data(batch, NULL),
                             g_bytes_get_size(batch)),
           200, "\"stored\":500");
    /* It is 490 in debt, which takes as many seconds to earn. */
    expect(post(collector, "profiles", FOLDED), 429, "Retry-After: 4");
}
END_TEST

START_TEST(a_flood_of_label_values_bypasses_the_rollups_and_can_be_deleted)
{
    g_autofree char *honest = add_token("--role upload");
    g_autofree char *flooding = add_token("--role upload --label-quota 3");
    g_autoptr(Collector) collector = collector_start("");

    collector->token = flooding;

    json_auto_t *session = collector_get(collector, "session");
    const char *id = member_text(session, "id");

    for (int i = 0; i < 20; i++) {
        g_autofree char *path = g_strdup_printf("profiles?version=%d", i);

        expect(post(collector, path, FOLDED), 200, "\"stored\":1");
    }
    collector->token = honest;
    expect(post(collector, "profiles?version=real", FOLDED), 200, "\"stored\":1");
    collector_stop(g_steal_pointer(&collector));
    expect_command(0, "0|4\n1|1\n",
                   "sqlite3 fieldprof.db 'SELECT for_views, count(*) FROM series GROUP BY 1'");
    expect_command(0, "0|10\n1|10\n2|10\n[past the label quota]|170\nreal|10\n",
                   "sqlite3 fieldprof.db 'SELECT version, sum(value) FROM callstacks GROUP BY 1'");
    expect_command(0, "210 in 21 profiles", "fieldprof top");
    expect_command(0, "10 in 1 profile", "fieldprof top version=19");
    shell_ok("fieldprof delete upload_key=%s && fieldprof check", id);
    expect_command(0, "10 in 1 profile", "fieldprof top");
}
END_TEST

START_TEST(a_token_is_refused_if_its_options_make_no_sense)
{
    expect_command(1, "needs a role", "fieldprof token add");
    expect_command(1, "needs a role", "fieldprof token add --role root");
    expect_command(1, "only an upload key", "fieldprof token add --role read --product editor");
    expect_command(1, "product is empty", "fieldprof token add --role upload --product ''");
    expect_command(1, "negative", "fieldprof token add --role upload --rate -1");
    expect_command(1, "a size such as", "fieldprof token add --role upload --max-body lots");
    expect_command(0, "no tokens", "fieldprof token list");
}
END_TEST

START_TEST(tls_is_verified_and_old_versions_are_refused)
{
    shell_ok("for name in ours other; do openssl req -x509 -newkey ec -pkeyopt "
             "ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext "
             "subjectAltName=IP:127.0.0.1 -keyout $name.key -out $name.pem; done");
    expect_command(1, "belong together",
                   "fieldprof serve --listen 0 --tls-cert ours.pem --tls-key other.key");

    g_autofree char *token = add_token("--role admin");
    g_autoptr(Collector) collector = collector_start("--tls-cert ours.pem --tls-key ours.key");

    assert_contains(collector->url, "https://");
    expect_command(0, "\"stored\":1",
                   "seq -f 'main;f%%g 1' 200000 | " CURL "--cacert ours.pem --oauth2-bearer %s "
                   "--data-binary @- %s/api/v1/profiles",
                   token, collector->url);
    expect_command(0, "200,000 in 1 profile",
                   "FIELDPROF_TOKEN=%s fieldprof top --url %s --ca-file ours.pem", token,
                   collector->url);
    expect_command(1, "certificate", "fieldprof top --url %s --token %s", collector->url, token);
#define HANDSHAKE "openssl s_client -connect 127.0.0.1:%u -cipher DEFAULT@SECLEVEL=0 </dev/null "
    expect_command(0, "TLSv1.2", HANDSHAKE "-tls1_2", collector->port);
    expect_command(1, "Cipher is (NONE)", HANDSHAKE "-tls1_1", collector->port);
}
END_TEST

START_TEST(the_local_socket_is_its_owners_alone)
{
    struct stat status;

    umask(0);

    g_autoptr(Collector) collector = collector_start("");

    ck_assert_int_eq(stat("fieldprof.db-socket", &status), 0);
    ck_assert_int_eq(status.st_mode, S_IFSOCK | S_IRUSR | S_IWUSR);
    ck_assert_int_eq(collector_end(collector, SIGINT), 0);
    ck_assert_int_ne(stat("fieldprof.db-socket", &status), 0);
}
END_TEST

START_TEST(a_database_that_root_makes_goes_to_its_folders_owner)
{
    shell_ok("mkdir state && chown 4242:4343 state && ln -s ../target state/link.db");
    shell_ok("for name in new link; do fieldprof token add --role read --db state/$name.db; done");
    expect_command(0, "4242:4343\n0:0\n", "stat -c %%u:%%g state/new.db target");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("access");
    TCase *tests = suite_add_case(suite, "access");

    tcase_add_test(tests, with_no_tokens_only_this_machine_is_served);
    tcase_add_test(tests, loopback_addresses_are_told_from_others);
    tcase_add_test(tests, with_no_tokens_another_machine_is_refused);
    tcase_add_test(tests, each_role_allows_its_own_operations);
    tcase_add_test(tests, basic_authentication_only_uploads);
    tcase_add_test(tests, revoking_works_at_once_and_keeps_the_collector_closed);
    tcase_add_test(tests, a_key_keeps_to_its_product_and_marks_its_profiles);
    tcase_add_test(tests, each_key_has_its_own_rate_and_body_limit);
    tcase_add_test(tests, each_profile_of_a_batch_counts_against_the_rate);
    tcase_add_test(tests, a_flood_of_label_values_bypasses_the_rollups_and_can_be_deleted);
    tcase_add_test(tests, a_token_is_refused_if_its_options_make_no_sense);
    tcase_add_test(tests, tls_is_verified_and_old_versions_are_refused);
    tcase_add_test(tests, the_local_socket_is_its_owners_alone);
    if (geteuid() == 0)
        tcase_add_test(tests, a_database_that_root_makes_goes_to_its_folders_owner);
    return suite;
}
