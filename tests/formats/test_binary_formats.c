/* Compression, pprof and gperftools. */
#include "server/formats/compression.h"
#include "server/formats/pprof.h"
#include "server/formats/protobuf.h"
#include "tests/formats/support.h"

static const char *const packers[] = {"gzip", "zstd", "xz", "gzip | zstd"};

START_TEST(concatenated_frames_are_one_file)
{
    shell_ok("(echo 'a;b 1' | %s; echo 'a;c 2' | %s) >packed", packers[_i], packers[_i]);

    g_autoptr(GBytes) file = load_file("packed");
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(file, 0, g_bytes_get_size(file) - 1);
    g_autoptr(Profile) profile = read_profile(file);

    assert_stacks(profile, "samples", "a;b 1\na;c 2\n");
    assert_refused(cut, "cut short");
}

START_TEST(unpacking_stops_at_the_limit)
{
    const size_t size = 3000000;

    shell_ok("head -c %zu /dev/zero | %s >packed", size, packers[_i]);

    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = load_file("packed");
    g_autoptr(GBytes) whole = unpack(file, size, NULL);

    ck_assert_uint_eq(g_bytes_get_size(whole), size);
    ck_assert_ptr_null(unpack(file, size - 1, &error));
    ck_assert_int_eq(error->code, ERROR_TOO_LARGE);
}

/* A message of integers, numbered from 1. */
#define PUT(out, field, ...)                                                                       \
    put_message(out, field, (uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((uint64_t[]){__VA_ARGS__})))

static void put_message(GString *out, uint32_t field, const uint64_t *values, size_t count)
{
    size_t message = protobuf_begin(out, field);

    for (size_t i = 0; i < count; i++)
        protobuf_put_integer(out, i + 1, values[i]);
    protobuf_end(out, message);
}

enum {
    WALL = 1,
    MS,
    INUSE,
    BYTES,
    PATH,
    BUILD_ID,
    MAIN,
    DRAW,
    TAB,
    ONE
};

/* Its two locations are an address, and a function inlined into another. */
static GBytes *make_pprof(uint64_t leaf_location, int64_t wall_ms)
{
    static const char *const strings[] = {"",      "wall",         "milliseconds", "inuse_space",
                                          "bytes", "/usr/bin/app", "AB12",         "main",
                                          "draw",  "tab",          "one"};
    GString *out = g_string_new(NULL);

    PUT(out, PPROF_SAMPLE_TYPE, WALL, MS);
    PUT(out, PPROF_SAMPLE_TYPE, INUSE, BYTES);

    size_t message = protobuf_begin(out, PPROF_SAMPLE);

    protobuf_put_integer(out, PPROF_SAMPLE_LOCATION, leaf_location);
    protobuf_put_integer(out, PPROF_SAMPLE_LOCATION, 1);
    protobuf_put_integer(out, PPROF_SAMPLE_VALUE, wall_ms);
    protobuf_put_integer(out, PPROF_SAMPLE_VALUE, 64);
    PUT(out, PPROF_SAMPLE_LABEL, TAB, ONE);
    PUT(out, PPROF_SAMPLE_LABEL, TAB, MAIN);
    PUT(out, PPROF_SAMPLE_LABEL, BYTES, 0, 32);
    protobuf_end(out, message);
    PUT(out, PPROF_MAPPING, 5, 0x400000, 0x500000, 0x1000, PATH, BUILD_ID);
    PUT(out, PPROF_LOCATION, 900, 5, 0x400234);
    message = protobuf_begin(out, PPROF_LOCATION);
    protobuf_put_integer(out, PPROF_ID, 1);
    PUT(out, PPROF_LOCATION_LINE, 2, 20);
    PUT(out, PPROF_LOCATION_LINE, 1, 10);
    protobuf_end(out, message);
    PUT(out, PPROF_FUNCTION, 1, MAIN);
    PUT(out, PPROF_FUNCTION, 2, 0, DRAW);
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        protobuf_put_bytes(out, PPROF_STRING, strings[i], strlen(strings[i]));
    return g_string_free_to_bytes(out);
}

START_TEST(pprof_keeps_types_labels_and_addresses)
{
    g_autoptr(GBytes) file = make_pprof(900, 3);
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *lane = profile->lanes->pdata[0];
    const struct module *module = &profile->tree->modules[1];

    assert_stacks(profile, "wall", "main;draw;app+0x1234 3000000\n");
    ck_assert_str_eq(metric_of(profile, "wall")->unit, UNIT_TIME);
    ck_assert(metric_of(profile, "inuse_space")->gauge && !metric_of(profile, "wall")->gauge);
    ck_assert_int_eq(total_of(profile, "inuse_space"), 64);
    ck_assert_int_eq(total_of(profile, "samples"), 1);
    ck_assert_str_eq(labels_get(&lane->labels, "tab"), "one,main");
    ck_assert_str_eq(labels_get(&lane->labels, "bytes"), "32");
    ck_assert_str_eq(module->build_id, "ab12");
    ck_assert(module->file_offsets);
}

START_TEST(pprof_damage_is_refused_with_its_offset)
{
    g_autoptr(GBytes) missing = make_pprof(901, 3);
    g_autoptr(GBytes) negative = make_pprof(900, -3);
    g_autoptr(GBytes) whole = make_pprof(900, 3);

    assert_refused(missing, "offset 14: a sample refers to a missing location");
    assert_refused(negative, "offset 19: a value is negative");
    for (size_t size = 6; size < g_bytes_get_size(whole); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(whole, 0, size);

        assert_refused(cut, "offset ");
    }
}

static GBytes *make_gperftools(size_t width, bool big_endian)
{
    static const uint64_t words[] = {0, 3, 0,      10000,  0,      2, 2, 0x1010, 0x1021,
                                     5, 3, 0x9000, 0x9000, 0x1021, 0, 1, 0};
    GString *out = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        for (size_t byte = 0; byte < width; byte++)
            g_string_append_c(out, (char)(words[i] >> 8 * (big_endian ? width - 1 - byte : byte)));
    g_string_append(out, "build=1\n00001000-00002000 r-xp 00004000 08:01 77    /opt/my app\n"
                         "00009000-0000a000 rw-p 00000000 00:00 0    [heap]\n");
    return g_string_free_to_bytes(out);
}

START_TEST(gperftools_reads_every_machine)
{
    size_t width = _i % 2 ? 4 : 8;
    g_autoptr(GBytes) file = make_gperftools(width, _i / 2);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(file, 0, 12 * width);
    g_autoptr(Profile) profile = read_profile(file);

    assert_stacks(profile, "samples", "my app+0x4020;+0x9000 5\nmy app+0x4020;my app+0x4010 2\n");
    ck_assert_int_eq(total_of(profile, "cpu"), 70 * NS_PER_MS);
    assert_refused(cut, width == 4 ? "offset 36: a record" : "offset 72: a record");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("binary formats");
    TCase *tests = suite_add_case(suite, "binary");

    tcase_add_loop_test(tests, concatenated_frames_are_one_file, 0, G_N_ELEMENTS(packers));
    tcase_add_loop_test(tests, unpacking_stops_at_the_limit, 0, G_N_ELEMENTS(packers));
    tcase_add_test(tests, pprof_keeps_types_labels_and_addresses);
    tcase_add_test(tests, pprof_damage_is_refused_with_its_offset);
    tcase_add_loop_test(tests, gperftools_reads_every_machine, 0, 4);
    return suite;
}
