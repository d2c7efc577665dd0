/* What is exported and imported again has the same stacks and totals. */
#include "tests/formats/support.h"
#include "tests/formats/write_as.h"

#define SEEDS_TRIED 9
#define DEEP_FRAMES 30000

/* The metric under which each format's file comes back, where it can't say. */
static const struct {
    const char *format;
    const char *time_metric;
} exports[] = {{"folded", "samples"}, {"pprof", NULL}, {"speedscope", NULL}, {"cpuprofile", "cpu"}};

static void check_exports(const char *selection, const char *metric, const char *expected)
{
    for (size_t i = 0; i < G_N_ELEMENTS(exports); i++) {
        shell_ok("fieldprof export --format %s --metric %s %s -o file", exports[i].format, metric,
                 selection);

        g_autoptr(GBytes) file = load_file("file");
        g_autoptr(Profile) copy = read_profile(file);

        assert_same_text(stacks_of(copy, exports[i].time_metric ?: metric),
                         sorted_stacks(expected));
    }
}

/* A space keeps a line that starts with # from being a comment. */
static void append_stacks(GString *folded, const struct profile *profile, const char *metric)
{
    g_autofree char *stacks = stacks_of(profile, metric);
    g_auto(GStrv) lines = g_strsplit(stacks, "\n", 0);

    for (char **line = lines; *line; line++)
        g_string_append_printf(folded, " %s\n", *line);
}

START_TEST(one_profile_and_many_keep_their_stacks)
{
    static const char *const metrics[] = {"cpu", "blocked", "idle"};
    const char *metric = metrics[_i / 3 % G_N_ELEMENTS(metrics)];
    g_autoptr(Profile) first = random_profile(_i);
    g_autoptr(Profile) second = random_profile(_i + SEEDS_TRIED + 1);
    g_autoptr(GString) expected = g_string_new(NULL);
    char id[PROFILE_ID_TEXT_SIZE];
    g_autofree char *one = g_strconcat("--profile ", profile_id_to_text(&first->id, id), NULL);

    store_profile(first);
    store_profile(second);
    append_stacks(expected, first, metric);
    check_exports(one, metric, expected->str);
    append_stacks(expected, second, metric);
    check_exports("product=editor", metric, expected->str);
}

START_TEST(our_own_format_keeps_everything)
{
    g_autoptr(Profile) profile = random_profile(_i);

    store_profile(profile);
    shell_ok("fieldprof export -o copy.fieldprof && fieldprof import --db copy.db copy.fieldprof");
    assert_same_text(shell_output("fieldprof export --format firefox --metric wall --db copy.db"),
                     shell_output("fieldprof export --format firefox --metric wall"));
    assert_same_text(stored_stacks("--db copy.db --metric idle tab!=one"),
                     stored_stacks("--metric idle tab!=one"));
}

static const char *const imports[] = {"fieldprof",  "pprof", "gperftools", "speedscope",
                                      "cpuprofile", "perf",  "folded"};

static struct profile *deep_profile(void)
{
    struct profile *profile = cpu_profile_new(NULL);
    uint32_t frames[] = {call_tree_frame(profile->tree, &(struct frame){"odd", .offset = 0x100}),
                         call_tree_frame(profile->tree, &(struct frame){"even", .offset = 0x200})};
    uint32_t node = ROOT_NODE;

    for (int depth = 0; depth < DEEP_FRAMES; depth++)
        node = call_tree_child(profile->tree, node, frames[depth % 2]);
    add_sample(profile, node);
    return profile;
}

/* A frame of recursion for each of the profile's would need more than this. */
#ifdef __SANITIZE_THREAD__
#define SMALL_STACK "" /* it needs more for itself */
#else
#define SMALL_STACK "ulimit -s 512; "
#endif

static void assert_deep(void)
{
    assert_same_text(shell_output(SMALL_STACK "fieldprof export --format folded | "
                                              "awk -F';' '{ print NF }'"),
                     g_strdup(G_STRINGIFY(DEEP_FRAMES) "\n"));
}

START_TEST(a_deep_stack_comes_in_whole)
{
    g_autoptr(Profile) profile = deep_profile();
    g_autoptr(GBytes) file = write_as(imports[_i], profile);

    save_file("deep", file);
    shell_ok(SMALL_STACK "fieldprof import deep");
    assert_deep();
}

START_TEST(a_deep_stack_nested_in_json_comes_in_whole)
{
    g_autoptr(GString) text = g_string_new("{\"head\":");

    for (int id = 0; id <= DEEP_FRAMES; id++)
        g_string_append_printf(text, "{\"id\":%d,\"hitCount\":%d,\"children\":[", id,
                               id == DEEP_FRAMES);
    for (int id = 0; id <= DEEP_FRAMES; id++)
        g_string_append(text, "]}");
    ck_assert(g_file_set_contents("deep", g_string_append_c(text, '}')->str, -1, NULL));
    shell_ok(SMALL_STACK "fieldprof import deep");
    assert_deep();
}

START_TEST(a_deep_stack_goes_out_whole)
{
    g_autoptr(Profile) profile = deep_profile();

    store_profile(profile);
    shell_ok(SMALL_STACK "fieldprof export -o deep.svg && fieldprof export -o deep.html && "
                         "fieldprof export -o deep.firefox.json");
    shell_ok("test $(grep -c '<title>' deep.svg) -gt %d", DEEP_FRAMES);

    json_auto_t *firefox = json_load_file("deep.firefox.json", 0, NULL);
    int stacks = 0;
    g_autofree char *expected = stacks_of(profile, "cpu");

    json_unpack(firefox, "{s{s{si}}}", "shared", "stackTable", "length", &stacks);
    ck_assert_int_eq(stacks, DEEP_FRAMES);
    check_exports("", "cpu", expected);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("round trip");
    TCase *tests = suite_add_case(suite, "round trip");

    tcase_add_loop_test(tests, one_profile_and_many_keep_their_stacks, 0, SEEDS_TRIED);
    tcase_add_loop_test(tests, our_own_format_keeps_everything, 0, 3);
    tcase_add_loop_test(tests, a_deep_stack_comes_in_whole, 0, G_N_ELEMENTS(imports));
    tcase_add_test(tests, a_deep_stack_nested_in_json_comes_in_whole);
    tcase_add_test(tests, a_deep_stack_goes_out_whole);
    return suite;
}
