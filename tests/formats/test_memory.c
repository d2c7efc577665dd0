/* Files made to take the most memory for their size, read under a cap. */
#include "proto/wire.h"
#include "server/api/pyroscope.h"
#include "server/formats/compression.h"
#include "server/formats/protobuf.h"
#include "tests/formats/support.h"
#include "tests/support/collector.h"

#include <stdio.h>
#include <sys/resource.h>

#define LIMIT_BYTES ((size_t)16 << 20)
/* The file, the tables, and the half of a growing array that is reserved but never touched. */
#define CAP_BYTES (4 * LIMIT_BYTES + ((size_t)16 << 20))

#define BYTES(text)                                                                                \
    {                                                                                              \
        (text), &(text)[sizeof(text) - 1]                                                          \
    }
#define PPROF_HEAD "\x0a\x00\x32\x00"
#define V8_HEAD "{\"nodes\":[{\"id\":1}"
#define SPEEDSCOPE_HEAD "{\"profiles\":[{"
#define PERF_HEAD "app 1 5.0: 1 cycles:\n"
#define TEN(text) text text text text text text text text text text

/* A head, and then one piece over and over. Each # in it becomes the piece's number. */
static const struct bomb {
    struct span head, piece;
    uint32_t inside[2]; /* the protobuf fields that hold the pieces, outermost first */
} bombs[] = {
    {BYTES(""), BYTES("#;" TEN("a;b;c;d;") "e 1\n"), {0}},
    {BYTES(""), BYTES("#" TEN(TEN("\xff")) " 1\n"), {0}},
    {BYTES("a"), BYTES(TEN("\xff")), {0}},
    {BYTES(PERF_HEAD), BYTES("\t#\n" PERF_HEAD), {0}},
    {BYTES(PERF_HEAD "\t1 f\n"), BYTES("a 1 5.0:\n"), {0}},
    {BYTES(PERF_HEAD "\t1 f\n"), BYTES("a # 5.0:\n"), {0}},
    {BYTES(V8_HEAD), BYTES(",{}"), {0}},
    {BYTES(V8_HEAD "],\"samples\":[1"), BYTES(",1"), {0}},
    {BYTES(V8_HEAD "],\"timeDeltas\":[1"), BYTES(",1"), {0}},
    {BYTES(V8_HEAD ",{\"children\":[1"), BYTES(",1"), {0}},
    {BYTES("{\"shared\":{\"frames\":[{}"), BYTES(",{}"), {0}},
    {BYTES(SPEEDSCOPE_HEAD "\"samples\":[[]"), BYTES(",[]"), {0}},
    {BYTES(SPEEDSCOPE_HEAD "\"samples\":[[0"), BYTES(",0"), {0}},
    {BYTES(SPEEDSCOPE_HEAD "\"weights\":[1"), BYTES(",1"), {0}},
    {BYTES(PPROF_HEAD), BYTES("\x32\x00"), {0}},         /* strings */
    {BYTES(PPROF_HEAD), BYTES("\x12\x02\x10\x01"), {0}}, /* samples */
    {BYTES(PPROF_HEAD), BYTES("\x1a\x00"), {2}},         /* one sample's labels */
    {BYTES(PPROF_HEAD "\x32\x01"
                      "f\x2a\x04\x08\x01\x10\x01"),
     BYTES("\x22\x02\x08\x01"),
     {4}},                                               /* inlining */
    {BYTES(WIRE_SIGNATURE), BYTES("\x1a\x00"), {0}},     /* profiles */
    {BYTES(WIRE_SIGNATURE), BYTES("\x78\x00"), {0}},     /* unknown fields */
    {BYTES(WIRE_SIGNATURE), BYTES("\x72\x00"), {3}},     /* strings */
    {BYTES(WIRE_SIGNATURE), BYTES("\xb2\x01\x00"), {3}}, /* threads */
    {BYTES(WIRE_SIGNATURE), BYTES("\x01"), {3, 18}},     /* a packed column */
};

static GBytes *make_bomb(const struct bomb *bomb, size_t size)
{
    g_autoptr(GString) out = g_string_new_len(bomb->head.start, (gssize)span_length(bomb->head));
    size_t fields[G_N_ELEMENTS(bomb->inside)];
    size_t depth = 0;
    char text[DECIMAL_TEXT_SIZE];

    for (; depth < G_N_ELEMENTS(fields) && bomb->inside[depth]; depth++)
        fields[depth] = protobuf_begin(out, bomb->inside[depth]);
    for (int64_t number = 0; out->len < size - 1000; number++) {
        for (const char *at = bomb->piece.start; at < bomb->piece.end; at++) {
            if (*at == '#')
                g_string_append(out, decimal_text(number, 0, text));
            else
                g_string_append_c(out, *at);
        }
    }
    while (depth > 0)
        protobuf_end(out, fields[--depth]);
    return pack_zstd(out->str, out->len);
}

/* GLib aborts if an allocation fails. */
static void cap_memory(void)
{
    ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){CAP_BYTES, CAP_BYTES}), 0);
}

static void assert_over_a_limit(const struct import *import, const GError *error)
{
    ck_assert_ptr_null(import);
    ck_assert_msg(error->code == ERROR_TOO_LARGE || strstr(error->message, "too many") ||
                      strstr(error->message, "more than") || strstr(error->message, "it ends in"),
                  "%s", error->message);
}

START_TEST(no_file_takes_more_than_its_share)
{
    g_autoptr(GBytes) file = make_bomb(&bombs[_i], LIMIT_BYTES);
    g_autoptr(GError) error = NULL;

    cap_memory();

    g_autoptr(Import) import = import_read(file, NULL, LIMIT_BYTES, &error);

    assert_over_a_limit(import, error);
}

static const char *const packers[] = {"gzip -1", "zstd --long=27", "xz -0", "zstd | gzip"};

START_TEST(unpacking_takes_no_more_than_the_limit)
{
    shell_ok("head -c %zu /dev/zero | %s >packed", CAP_BYTES, packers[_i]);

    g_autoptr(GBytes) file = load_file("packed");
    g_autoptr(GError) error = NULL;

    cap_memory();
    ck_assert_ptr_null(import_read(file, NULL, LIMIT_BYTES, &error));
    assert_holds(error->message, "it unpacks to more than the limit");
}

static const struct {
    const char *content_type;
    struct bomb bomb;
} pushes[] = {
    {"application/proto", {BYTES(""), BYTES("\x12\x06\x0a\x04" PPROF_HEAD), {1}}},
    {"application/json", {BYTES("{\"series\":[{}"), BYTES(",{}"), {0}}},
};

START_TEST(the_profiles_of_a_push_share_one_limit)
{
    g_autoptr(GBytes) body = make_bomb(&pushes[_i].bomb, LIMIT_BYTES / 4);
    struct api_request request = {
        {.max_unpacked_bytes = LIMIT_BYTES}, NULL, body, pushes[_i].content_type};
    g_autoptr(GError) error = NULL;

    cap_memory();

    g_autoptr(Import) import = push_read(&request, &error);

    assert_over_a_limit(import, error);
}

/* Two at a time, as many as it reads at once, each of the most that an upload key may send. */
START_TEST(a_collector_stays_within_its_budget)
{
    static const size_t tried[] = {0, 6, 22};
    const size_t default_limit = (size_t)64 << 20;
    g_autofree char *key = g_strchomp(shell_output("fieldprof token add --role upload"));
    g_autoptr(Collector) collector = collector_start("");

    for (size_t i = 0; i < G_N_ELEMENTS(tried); i++) {
        g_autoptr(GBytes) file = make_bomb(&bombs[tried[i]], default_limit);

        save_file("body", file);
        assert_same_text(shell_output("{ for i in 1 2; do curl -s --noproxy '*' --oauth2-bearer %s "
                                      "--data-binary @body %s/api/v1/profiles & done; wait; } | "
                                      "grep -o 'it needs more memory' | wc -l",
                                      key, collector->url),
                         g_strdup("2\n"));
    }

    g_autofree char *peak_kib =
        shell_output("awk '/^VmHWM/ { print $2 }' /proc/%d/status", collector->pid);

    ck_assert_uint_lt(g_ascii_strtoull(peak_kib, NULL, 10) << 10, DEFAULT_MEMORY_BUDGET);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *tests = suite_add_case(suite, "memory");

    tcase_add_loop_test(tests, no_file_takes_more_than_its_share, 0, G_N_ELEMENTS(bombs));
    tcase_add_loop_test(tests, unpacking_takes_no_more_than_the_limit, 0, G_N_ELEMENTS(packers));
    tcase_add_loop_test(tests, the_profiles_of_a_push_share_one_limit, 0, G_N_ELEMENTS(pushes));
    tcase_add_test(tests, a_collector_stays_within_its_budget);
    return suite;
}
