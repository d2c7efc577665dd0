#include "server/api/api.h"
#include "server/web/assets.h"
#include "tests/fronts/support.h"

START_TEST(mistakes_get_a_json_error_that_names_them)
{
    g_autoptr(Collector) collector = collector_start("");

    expect(get(collector, "nothing", NULL), 404, "{\"error\":\"there is no operation nothing");
    expect(get(collector, "/../../etc/passwd", NULL), 404, "{\"error\":");
    expect(post(collector, "summary", ""), 405, "Allow: GET\r\n");
    expect(collector_request(collector, "PUT", "tokens", NULL, "", 0), 405, "Allow: GET, POST\r\n");
    expect(post(collector, "/healthz", "x"), 405, "takes GET");
    expect(get(collector, "summary?metrik=cpu", NULL), 400, "metrik");
    expect(get(collector, "summary?q=a=1&q=b=2", NULL), 400, "q is given twice");
    expect(get(collector, "summary?q=a=%ff", NULL), 400, "not UTF-8");
    expect(get(collector, "summary?q=a=b%00c", NULL), 400, "not UTF-8");
    expect(get(collector, "labels/%ff", NULL), 400, "not UTF-8");
    expect(post(collector, "profiles", ""), 400, "empty");
    expect(get(collector, "summary?&q=&", NULL), 200, "\"profiles\":0");
}
END_TEST

START_TEST(users_text_cannot_run_in_the_collectors_origin)
{
    g_autoptr(Collector) collector = collector_start("");
    const char *paths[] = {"functions", "export?format=svg", "export?format=html",
                           "export?format=folded", "<script>"};

    expect(post(collector, "profiles", "main;<script>alert(1)</script> 1\n"), 200, "stored");
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(Response) response = get(collector, paths[i], NULL);

        assert_contains(response->headers->str, "X-Content-Type-Options: nosniff");
        assert_contains(response->headers->str,
                        "Content-Security-Policy: sandbox; default-src 'none'");
        assert_contains(response->headers->str, g_str_has_prefix(paths[i], "export")
                                                    ? "Content-Disposition: attachment"
                                                    : "Content-Type: application/json");
    }
    expect(get(collector, "%1b[2J%0aforged", NULL), 404, "error");
    expect_command(0, "\\x1b[2J\\x0aforged", "cat collector.log");
}
END_TEST

START_TEST(the_dashboard_is_served_with_its_policy_and_revalidated)
{
    g_autoptr(Collector) collector = collector_start("");

    for (const struct web_asset *asset = web_assets; asset->path; asset++) {
        g_autoptr(Response) response = get(collector, asset->path, NULL);
        g_autofree char *condition = g_strconcat("If-None-Match: ", asset->etag, NULL);

        ck_assert_uint_eq(response->body->len, asset->size);
        assert_contains(response->headers->str, WEB_CONTENT_SECURITY_POLICY);
        expect(get(collector, asset->path, condition), 304, asset->etag);
    }
    expect_command(0, "200 OK", CURL "-I %s/", collector->url);
}
END_TEST

START_TEST(replies_are_compressed_only_for_distant_clients)
{
    g_autofree char *token = add_token("--role admin");
    g_autoptr(Collector) collector = collector_start("");
    const char *path = "openapi.json";

    collector->token = token;
    expect(get(collector, path, "Accept-Encoding: gzip"), 200, "{\"openapi\"");
    expect(get(collector, path, "Accept-Encoding: gzip;q=0\nVia: proxy"), 200, "{\"openapi\"");
    expect_command(0, "{\"openapi\"",
                   CURL "--oauth2-bearer %s -H 'Via: proxy' -H 'Accept-Encoding: br, gzip' "
                        "%s/api/v1/%s | gunzip",
                   token, collector->url, path);
}
END_TEST

START_TEST(a_body_arrives_whole_by_every_route)
{
    g_autoptr(Collector) collector = collector_start("");
    const char *routes[] = {"cat", "gzip"};

    /* Past the size that is held in memory, and past what the quick threads may unpack. */
    shell_ok("head -900000 <(yes 'main;work 1') >large");
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        expect_command(0, "\"stored\":1", "%s <large | " CURL "--data-binary @- %s/api/v1/profiles",
                       routes[i], collector->url);
        expect_command(0, "\"stored\":1", "%s <large | " CURL "-X POST -T - %s/api/v1/profiles",
                       routes[i], collector->url);
    }
    expect(get(collector, "functions", NULL), 200, "\"total\":3600000");
    ck_assert_double_eq(metric_value(collector, "fieldprof_body_memory_bytes"), 0);
    ck_assert_double_eq(metric_value(collector, "fieldprof_body_disk_bytes"), 0);
    expect_command(1, "", "ls -A | grep '^\\.'");
}
END_TEST

START_TEST(metrics_and_the_log_count_what_happened)
{
    g_autoptr(Collector) collector = collector_start("");

    for (int i = 0; i < 3; i++)
        expect(post(collector, "profiles?id=same", FOLDED), 200, "stored");
    for (int i = 0; i < 40; i++)
        expect(get(collector, "summary?q=%7b", NULL), 400, "error");
    ck_assert_double_eq(metric_value(collector, "fieldprof_profiles_stored_total"), 1);
    ck_assert_double_eq(metric_value(collector, "fieldprof_profiles_duplicate_total"), 2);
    ck_assert_double_eq(metric_value(collector, "fieldprof_upload_bytes_total"),
                        3 * strlen(FOLDED));
    ck_assert_double_eq(
        metric_value(collector,
                     "fieldprof_requests_total{operation=\"GET summary\",status=\"400\"}"),
        40);
    ck_assert_double_eq(metric_value(collector, "fieldprof_request_duration_seconds_count{"
                                                "operation=\"POST profiles\"}"),
                        3);
    ck_assert_double_gt(metric_value(collector, "process_resident_memory_bytes"), 0);
    collector_stop(g_steal_pointer(&collector));
    expect_command(0, "refused=40 stored=1 duplicates=2", "cat collector.log");
    shell_ok("[ $(grep -c '400 GET /api/v1/summary from 127.0.0.1' collector.log) = 5 ]");
}
END_TEST

/* The unit's own command, with the options that its comment suggests. */
START_TEST(the_systemd_unit_starts_a_collector)
{
    shell_ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
             "-subj /CN=test -keyout key -out chain");

    g_autofree char *options =
        shell_output("sed -n -e 's|/var/lib/fieldprof/||; s|:443|127.0.0.1:0|; s|%%d/||g' "
                     "-e 's|^#.*FIELDPROF_OPTIONS=\\(.*\\)\"$|\\1|p' "
                     "-e 's|^ExecStart=/.*/fieldprof serve\\(.*\\)$FIELDPROF_OPTIONS$|\\1|p' "
                     "'" TOP_BUILD_DIR "/server/http/fieldprof.service'");
    g_autoptr(Collector) collector = collector_start(options);

    assert_contains(options, "--db fieldprof.db");
    assert_contains(collector->url, "https://127.0.0.1:");
}
END_TEST

/* The documented role gets past the gate, a lesser one does not, and each documented parameter is
 * one that the operation takes. */
static void check_described_operation(struct collector *collector, json_t *tokens, const char *path,
                                      const char *method, json_t *description)
{
    const char *role = member_text(description, "x-role");
    g_autofree char *verb = g_ascii_strup(method, -1);
    g_autoptr(GString) url = g_string_new(path);
    json_t *parameter = NULL;
    size_t i = 0;

    g_strdelimit(url->str, "{}", 'x');
    g_string_append_c(url, '?');
    json_array_foreach (json_object_get(description, "parameters"), i, parameter)
        if (strcmp(member_text(parameter, "in"), "query") == 0)
            g_string_append_printf(url, "%s=&", member_text(parameter, "name"));
    collector->token = NULL;
    expect(collector_request(collector, verb, url->str, NULL, NULL, 0), 401, "{\"error\":");
    if (strcmp(role, "any") != 0) {
        collector->token = member_text(tokens, strcmp(role, "read") == 0 ? "upload" : "read");
        expect(collector_request(collector, verb, url->str, NULL, NULL, 0), 403, "{\"error\":");
    }
    collector->token = member_text(tokens, strcmp(role, "any") == 0 ? "upload" : role);

    g_autoptr(Response) response = collector_request(collector, verb, url->str, NULL, NULL, 0);
    const char *error = member_text(response->json, "error");

    ck_assert_msg(response->status == 200 ||
                      ((response->status == 400 || response->status == 404) && *error &&
                       !strstr(error, "has no parameter") && !strstr(error, "no operation")),
                  "%s %s: %ld %s", verb, url->str, response->status, error);
}

START_TEST(the_openapi_description_matches_the_server)
{
    g_autofree char *upload = add_token("--role upload");
    g_autofree char *read = add_token("--role read");
    g_autofree char *admin = add_token("--role admin");
    json_auto_t *tokens = json_pack("{ssssss}", "upload", upload, "read", read, "admin", admin);
    g_autoptr(Collector) collector = collector_start("");
    const char *path = NULL;
    const char *method = NULL;
    json_t *methods = NULL;
    json_t *description = NULL;
    int undescribed = 0;

    collector->token = read;

    json_auto_t *document = collector_get(collector, "openapi.json");

    for (const struct operation *const *list = all_operations; *list; list++)
        for (const struct operation *operation = *list; operation->path; operation++)
            undescribed++;
    json_object_foreach (json_object_get(document, "paths"), path, methods) {
        json_object_foreach (methods, method, description) {
            check_described_operation(collector, tokens, path, method, description);
            undescribed--;
        }
    }
    ck_assert_int_eq(undescribed, 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http");
    TCase *tests = suite_add_case(suite, "http");

    tcase_add_test(tests, mistakes_get_a_json_error_that_names_them);
    tcase_add_test(tests, users_text_cannot_run_in_the_collectors_origin);
    tcase_add_test(tests, the_dashboard_is_served_with_its_policy_and_revalidated);
    tcase_add_test(tests, replies_are_compressed_only_for_distant_clients);
    tcase_add_test(tests, a_body_arrives_whole_by_every_route);
    tcase_add_test(tests, metrics_and_the_log_count_what_happened);
    tcase_add_test(tests, the_systemd_unit_starts_a_collector);
    tcase_add_test(tests, the_openapi_description_matches_the_server);
    return suite;
}
