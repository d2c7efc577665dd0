/* Pyroscope's endpoints, with its real agent for Node and with what its others send. */
#include "server/formats/compression.h"
#include "server/formats/protobuf.h"
#include "tests/formats/support.h"
#include "tests/formats/write_as.h"
#include "tests/support/collector.h"

#include <string.h>

#define PUSH "/push.v1.PusherService/Push"

static void assert_status(struct response *taken, long status, const char *text)
{
    g_autoptr(Response) response = taken;

    ck_assert_msg(response->status == status, "status %ld: %s", response->status,
                  response->body->str);
    assert_holds(response->body->str, text);
}

static struct response *ingest(const struct collector *collector, const char *query,
                               const char *body)
{
    g_autofree char *path = g_strconcat("/ingest?", query, NULL);

    return collector_request(collector, "POST", path, NULL, body, strlen(body));
}

static GBytes *small_pprof(void)
{
    g_autoptr(Profile) profile = cpu_profile_new(NULL);

    add_sample(profile, call_tree_named_child(profile->tree, ROOT_NODE, "work"));
    return write_as("pprof", profile);
}

START_TEST(the_agent_for_node_reports_with_an_upload_key)
{
    g_autofree char *key = g_strchomp(shell_output("fieldprof token add --role upload"));
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("node " READERS "/agent.mjs %s wrong", collector->url);
    ck_assert_int_eq(stored_total("", "samples"), 0);
    shell_ok("node " READERS "/agent.mjs %s %s", collector->url, key);
    shell_ok("fieldprof export --format folded --metric wall product=shop.web,region=north | "
             "grep knownHotFunction");
    ck_assert_int_gt(stored_total("product=shop.web", "cpu"), 0);
}

START_TEST(folded_stacks_are_described_by_the_parameters)
{
    g_autoptr(Collector) collector = collector_start("");

    assert_status(ingest(collector,
                         "name=app.cpu{env=test, zone = a b}&sampleRate=50"
                         "&from=1700000000000&until=1700000010000",
                         "a;b 3\n"),
                  200, "\"stored\"");
    assert_status(ingest(collector, "name=app.alloc_space&units=bytes", "a;c 4096\n"), 200, "");
    assert_status(ingest(collector, "name=lines&format=lines", "a;b\na;b\n"), 200, "");
    assert_status(ingest(collector, "name=quiet", ""), 200, "");
    assert_same_text(stored_stacks("--from 1700000000 --until 1700000001 "
                                   "'product=app,env=test,zone=\"a b\"'"),
                     g_strdup("a;b 60000000\n"));
    ck_assert_int_eq(stored_total("product=app", "samples"), 3 + 1);
    ck_assert_int_eq(stored_total("product=app", "alloc_space"), 4096);
    ck_assert_int_eq(stored_total("product=lines", "samples"), 2);
}

START_TEST(a_form_holds_a_profile_and_its_types)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(GBytes) pprof = small_pprof();

    save_file("pprof", pprof);
    shell_ok("curl -sSf --noproxy '*' -g -F profile=@pprof "
             "-F 'sample_type_config={\"cpu\":{\"display-name\":\"mutex_duration\"}}' "
             "'%s/ingest?name=app{service_name=shop,__session_id__=7}&from=1700000000000000000'",
             collector->url);
    assert_same_text(stored_stacks("--metric mutex_duration --until 1700000001 product=shop,run=7"),
                     g_strdup("work 10000000\n"));
    shell_ok("curl -sS --noproxy '*' -F profile=@pprof -F prev_profile=@pprof "
             "'%s/ingest?name=app' | grep prev_profile",
             collector->url);
}

START_TEST(what_cannot_be_read_is_refused)
{
    g_autoptr(Collector) collector = collector_start("");

    assert_status(ingest(collector, "from=now", "a 1\n"), 400, "name must give");
    assert_status(ingest(collector, "name=app{env}", "a 1\n"), 400, "has no value");
    assert_status(ingest(collector, "name=app&format=jfr", "FLR"), 422, "jfr");
    assert_status(ingest(collector, "name=app", "a 1\nb;c\n"), 400, "line 2");
    assert_status(collector_request(collector, "POST", "/ingest?name=app",
                                    "Content-Type: multipart/form-data; boundary=x", "--x\r\n", 5),
                  400, "cut short");
    ck_assert_int_eq(stored_total("", "samples"), 0);
}

static void put_pair(GString *out, uint32_t field, const void *first, size_t size,
                     const char *second)
{
    size_t pair = protobuf_begin(out, field);

    protobuf_put_bytes(out, 1, first, size);
    protobuf_put_bytes(out, 2, second, strlen(second));
    protobuf_end(out, pair);
}

/* As the agents for Rust and Python send it: gzip over the whole request. */
static struct response *push(const struct collector *collector, const char *id, size_t bytes_cut)
{
    g_autoptr(GBytes) pprof = small_pprof();
    g_autoptr(GString) request = g_string_new(NULL);
    size_t series = protobuf_begin(request, 1);
    gsize size = 0;
    const void *data = g_bytes_get_data(pprof, &size);

    put_pair(request, 1, "service_name", strlen("service_name"), "shop");
    put_pair(request, 2, data, size, id);
    put_pair(request, 2, data, size - bytes_cut, "second");
    put_pair(request, 1, "__name__", strlen("__name__"), "process_cpu");
    protobuf_end(request, series);

    g_autoptr(GBytes) body = pack_gzip(request->str, request->len);

    return collector_request(collector, "POST", PUSH,
                             "Content-Type: application/proto\nContent-Encoding: gzip",
                             g_bytes_get_data(body, NULL), g_bytes_get_size(body));
}

START_TEST(a_push_is_stored_whole_and_once)
{
    g_autoptr(Collector) collector = collector_start("");

    assert_status(push(collector, "lost", 1), 400, "profile 2: ");
    assert_status(push(collector, "first", 0), 200, "");
    assert_status(push(collector, "first", 0), 200, "");
    assert_same_text(stored_stacks("product=shop,profile_type=process_cpu"),
                     g_strdup("work 20000000\n"));
}

START_TEST(a_push_may_be_json)
{
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(GBytes) pprof = small_pprof();
    g_autofree char *text = g_base64_encode(g_bytes_get_data(pprof, NULL), g_bytes_get_size(pprof));
    g_autofree char *body =
        g_strdup_printf("{\"series\":[{\"labels\":[{\"name\":\"service_name\",\"value\":\"shop\"}],"
                        "\"samples\":[{\"rawProfile\":\"%s\"}]}]}",
                        text);

    assert_status(collector_request(collector, "POST", PUSH, "Content-Type: application/json", body,
                                    strlen(body)),
                  200, "{}");
    assert_same_text(stored_stacks("product=shop"), g_strdup("work 10000000\n"));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("agents");
    TCase *tests = suite_add_case(suite, "agents");

    tcase_add_test(tests, the_agent_for_node_reports_with_an_upload_key);
    tcase_add_test(tests, folded_stacks_are_described_by_the_parameters);
    tcase_add_test(tests, a_form_holds_a_profile_and_its_types);
    tcase_add_test(tests, what_cannot_be_read_is_refused);
    tcase_add_test(tests, a_push_is_stored_whole_and_once);
    tcase_add_test(tests, a_push_may_be_json);
    return suite;
}
