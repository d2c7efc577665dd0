/* Each stated limit, at it and just past it, in a collector whose memory and CPU time are capped.
 * The kernel ends it if it passes either, and the test then fails for want of a reply. */
#include "server/formats/compression.h"
#include "server/formats/text.h"
#include "server/formats/writers.h"
#include "server/profile/validate.h"
#include "server/store/store.h"
#include "tests/formats/write_as.h"
#include "tests/fronts/support.h"

#include <signal.h>
#include <sys/resource.h>

#define CPU_SECONDS 20
#define KEY_BODY_BYTES ((size_t)8 << 20)
#define KEY_UNPACKED_BYTES (8 * KEY_BODY_BYTES)

static struct collector *start_capped(const char *options, size_t bytes)
{
    struct collector *collector = collector_start(options);
    struct rlimit memory = {bytes, bytes};
    struct rlimit time = {CPU_SECONDS, CPU_SECONDS};

    ck_assert_int_eq(prlimit(collector->pid, RLIMIT_DATA, &memory, NULL), 0);
    ck_assert_int_eq(prlimit(collector->pid, RLIMIT_CPU, &time, NULL), 0);
    return collector;
}

/* The caller frees it. */
static char *repeated(const char *head, const char *piece, size_t count, const char *tail)
{
    GString *text = g_string_new(head);

    for (size_t i = 0; i < count; i++)
        g_string_append(text, piece);
    return g_string_free(g_string_append(text, tail), FALSE);
}

static GBytes *text_bytes(char *text)
{
    return g_bytes_new_take(text, strlen(text));
}

/* One stack, and then blank lines. */
static GBytes *body_of(size_t bytes)
{
    char *text = g_strnfill(bytes, '\n');

    return text_bytes(memcpy(text, (char[]){'f', ' ', '1'}, 3));
}

static GBytes *unpacking_to(size_t bytes)
{
    g_autoptr(GBytes) plain = body_of(bytes);

    return pack_zstd(g_bytes_get_data(plain, NULL), bytes);
}

static struct profile *one_sample(void)
{
    struct profile *profile = cpu_profile_new(NULL);

    add_sample(profile, call_tree_named_child(profile->tree, ROOT_NODE, "f"));
    return profile;
}

/* Frees the profile. */
static GBytes *upload_of(struct profile *made)
{
    g_autoptr(Profile) profile = made;

    return wire_write(&profile, 1, 0, NULL);
}

static GBytes *stack_of(size_t frames)
{
    struct profile *profile = cpu_profile_new(NULL);
    uint32_t node = ROOT_NODE;

    for (size_t i = 0; i < frames; i++)
        node = call_tree_named_child(profile->tree, node, i % 2 ? "odd" : "even");
    add_sample(profile, node);
    return upload_of(profile);
}

static GBytes *name_of(size_t bytes)
{
    return text_bytes(repeated("", "f", bytes, " 1"));
}

/* The key's own label is one of them. */
static GBytes *labels_of(size_t count)
{
    struct profile *profile = one_sample();
    g_autofree char *value = g_strnfill(MAX_LABEL_VALUE_BYTES, 'v');
    char name[DECIMAL_TEXT_SIZE];

    for (size_t i = 1; i < count; i++)
        labels_set(&profile->labels, decimal_text((int64_t)i, 0, name), value);
    return upload_of(profile);
}

static GBytes *labelled(size_t name_bytes, size_t value_bytes)
{
    struct profile *profile = one_sample();
    g_autofree char *name = g_strnfill(name_bytes, 'n');
    g_autofree char *value = g_strnfill(value_bytes, 'v');

    labels_set(&profile->labels, name, value);
    return upload_of(profile);
}

static GBytes *label_name_of(size_t bytes)
{
    return labelled(bytes, 1);
}

static GBytes *label_value_of(size_t bytes)
{
    return labelled(1, bytes);
}

/* `samples` is one of them. */
static GBytes *metrics_of(size_t count)
{
    g_autoptr(Profile) profile = one_sample();
    char name[DECIMAL_TEXT_SIZE];

    for (int64_t i = 2; i < (int64_t)count; i++)
        profile_metric(profile, &(struct metric){decimal_text(i, 0, name), UNIT_COUNT});
    return pprof_write(profile);
}

static GBytes *total_of(size_t total)
{
    struct profile *profile = one_sample();
    struct lane *lane = profile->lanes->pdata[0];

    lane_append(lane, lane->nodes[0], 0, &(int64_t){(int64_t)total - profile->period_ns});
    return upload_of(profile);
}

static GBytes *lanes_of(size_t count)
{
    struct profile *profile = one_sample();
    uint32_t node = call_tree_named_child(profile->tree, ROOT_NODE, "f");
    uint32_t cpu = 0;
    char value[DECIMAL_TEXT_SIZE];

    for (int64_t i = 1; i < (int64_t)count; i++) {
        g_auto(Labels) labels = {0};

        labels_set(&labels, "request", decimal_text(i, 0, value));
        lane_append(profile_lane(profile, 0, &labels, &cpu, 1, true), node, 0, &profile->period_ns);
    }
    return upload_of(profile);
}

static const struct {
    GBytes *(*make)(size_t amount);
    size_t limit;
    const char *role;
    long status;
    const char *cause;
} limits[] = {
    {body_of, KEY_BODY_BYTES, "upload", 413, "the body is larger"},
    {unpacking_to, KEY_UNPACKED_BYTES, "upload", 413, "it unpacks to more"},
    {stack_of, MAX_STACK_DEPTH, "upload", 422, "deeper than 100000"},
    {name_of, MAX_NAME_BYTES, "upload", 422, "more than 65536 bytes"},
    {labels_of, MAX_LABELS, "upload", 422, "129 labels"},
    {label_name_of, MAX_LABEL_NAME_BYTES, "upload", 422, "257 bytes"},
    {label_value_of, MAX_LABEL_VALUE_BYTES, "upload", 422, "more than 4096 bytes"},
    {metrics_of, MAX_METRICS, "upload", 422, "sample types"},
    {total_of, MAX_TOTAL, "upload", 422, "cpu adds up to more"},
    /* So many need more memory than a key allows. */
    {lanes_of, MAX_LANES, "admin", 422, "more than 200000"},
};

static struct response *send_body(const struct collector *collector, GBytes *made)
{
    g_autoptr(GBytes) body = made;

    return collector_request(collector, "POST", "profiles", NULL, g_bytes_get_data(body, NULL),
                             g_bytes_get_size(body));
}

START_TEST(an_upload_at_a_limit_is_stored_and_one_past_it_is_refused)
{
    g_autofree char *options = g_strconcat("--role ", limits[_i].role, NULL);
    g_autofree char *token = add_token(options);
    g_autoptr(Collector) collector = start_capped("", DEFAULT_MEMORY_BUDGET);

    collector->token = token;
    expect(send_body(collector, limits[_i].make(limits[_i].limit + 1)), limits[_i].status,
           limits[_i].cause);
    expect(send_body(collector, limits[_i].make(limits[_i].limit)), 200, "\"stored\":1");
    expect_command(0, "in 1 profile", "fieldprof top -n1");
    shell_ok("fieldprof check");
}
END_TEST

static struct response *ask(const struct collector *collector, char *made)
{
    g_autofree char *path = made;

    return get(collector, path, NULL);
}

/* The caller frees it. */
static char *with_parameters(int count)
{
    GString *path = g_string_new("summary?");

    for (int i = 0; i < count; i++)
        g_string_append_printf(path, "p%d&", i);
    return g_string_free(path, FALSE);
}

START_TEST(a_request_is_bounded)
{
    g_autoptr(Collector) collector = start_capped("", DEFAULT_MEMORY_BUDGET);
    g_autofree char *header = repeated("Padding: ", "a", 64 << 10, "");
    g_autofree char *statement = repeated("SELECT 1", " ", 1 << 20, "");

    expect(ask(collector, repeated("summary?q=", "a=b,", MAX_MATCHERS, "")), 200, "profiles");
    expect(ask(collector, repeated("summary?q=", "a=b,", MAX_MATCHERS + 1, "")), 400, "matchers");
    expect(ask(collector, repeated("summary?q=a=", "%2f", MAX_SELECTOR_BYTES - 2, "")), 200,
           "profiles");
    expect(ask(collector, repeated("summary?q=a=", "b", MAX_SELECTOR_BYTES - 1, "")), 400,
           "at most 16384 bytes");
    expect(ask(collector, with_parameters(256)), 400, "has no parameter");
    expect(ask(collector, with_parameters(257)), 400, "more than 256 parameters");
    expect(ask(collector, repeated("summary?q=", "a", 64 << 10, "")), 414, "");
    expect(get(collector, "summary", header), 431, "");
    expect(post(collector, "sql", statement), 413, "limit of 1048576 bytes");
}
END_TEST

/* Stores profiles whose installs and functions have these long names, each with its own ending. */
static void store_long_names(const struct collector *collector, size_t length, int count)
{
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    char ending[DECIMAL_TEXT_SIZE];

    for (int i = 0; i < count; i++) {
        g_autofree char *name = repeated("", "a", length, decimal_text(i, 0, ending));
        struct profile *profile = cpu_profile_new(NULL);

        add_sample(profile, call_tree_named_child(profile->tree, ROOT_NODE, name));
        labels_set(&profile->labels, "install", name);
        g_ptr_array_add(profiles, profile);
    }
    expect(send_body(collector, wire_write((struct profile **)profiles->pdata, count, 0, NULL)),
           200, "stored");
}

static const struct {
    const char *piece; /* of the expression, which ends in something that no name has */
    size_t pieces;
    const char *rest;
} costly_expressions[] = {
    {"", 0, "(a|aa)*[xy]"},          /* backtracks without end */
    {"()", 5000, "(a|b)*[xy]"},      /* saves every group at each step */
    {"", 0, "(?:a*%2B[xy]|.)*[xy]"}, /* takes few steps, each of which is long */
};

START_TEST(a_costly_expression_is_refused)
{
    g_autoptr(Collector) collector = start_capped("", DEFAULT_MEMORY_BUDGET);
    const char *places[] = {"summary?q=install=~", "functions?hide="};

    store_long_names(collector, 4000, 1000);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        expect(ask(collector, repeated(places[i], costly_expressions[_i].piece,
                                       costly_expressions[_i].pieces, costly_expressions[_i].rest)),
               422, "simplify it");
    expect(get(collector, "summary?q=install=~.*a42.*", NULL), 200, "\"profiles\":11,");
    /* A refusal that came only from the cap would have taken the memory first: over 300 MiB,
     * where the peak is otherwise up to 160. */
    shell_ok("awk '/^VmHWM/ { exit $2 > 240 * 1024 }' /proc/%d/status", collector->pid);
}
END_TEST

START_TEST(stalled_uploads_larger_than_memory_leave_reporters_served)
{
    const size_t cap = (size_t)192 << 20;
    g_autoptr(Collector) collector = start_capped("--timeout 1000", cap);
    g_autofree char *start = repeated("POST /api/v1/profiles HTTP/1.1\r\n"
                                      "Content-Length: 4000000\r\n\r\n",
                                      "f 1\n", 400000, "");

    for (size_t sent = 0; sent < cap; sent += strlen(start))
        connect_and_send(collector, start);
    await_metric(collector, "fieldprof_body_disk_bytes", (double)cap / 2);
    expect(post(collector, "profiles", FOLDED), 200, "\"stored\":1");
    collector_end(collector, SIGKILL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("caps");
    TCase *tests = suite_add_case(suite, "caps");

    tcase_add_loop_test(tests, an_upload_at_a_limit_is_stored_and_one_past_it_is_refused, 0,
                        G_N_ELEMENTS(limits));
    tcase_add_test(tests, a_request_is_bounded);
    tcase_add_loop_test(tests, a_costly_expression_is_refused, 0, G_N_ELEMENTS(costly_expressions));
    tcase_add_test(tests, stalled_uploads_larger_than_memory_leave_reporters_served);
    return suite;
}
