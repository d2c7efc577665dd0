/* Each export, read by the program that it is for. */
#include "tests/formats/support.h"
#include "tests/formats/write_as.h"
#include "tests/support/collector.h"

#include <string.h>

/* It has three threads. */
#define SEED 2

/* Turns each block of `pprof -traces`, a value and frames from the leaf on, into a folded line. */
#define FOLD_TRACES                                                                                \
    "awk '/^-+\\+/ { if (stack) print \" \" stack, value; stack = \"\"; on = 1; next }"            \
    "     !on || /^ *[a-z_]+:  / { next }"                                                         \
    "     !stack { value = $1; sub(/ns/, \"\", value); sub(/^ *[^ ]+ +/, \"\"); stack = $0; next " \
    "}"                                                                                            \
    "     { sub(/^ +/, \"\"); stack = $0 \";\" stack }'"

static void store_random(uint32_t seed)
{
    g_autoptr(Profile) profile = random_profile(seed);

    store_profile(profile);
}

static char *seen_by(const char *command)
{
    g_autofree char *folded = shell_output("%s", command);

    return sorted_stacks(folded);
}

START_TEST(pprof_reads_a_file_with_its_labels)
{
    store_random(SEED);
    shell_ok("fieldprof export --metric blocked -o one.pb.gz");
    assert_same_text(seen_by("go tool pprof -traces -unit=ns one.pb.gz | " FOLD_TRACES),
                     stored_stacks("--metric blocked"));
    assert_same_text(
        seen_by("go tool pprof -traces -unit=ns -tagfocus=tab=one one.pb.gz | " FOLD_TRACES),
        stored_stacks("--metric blocked tab=one"));
    shell_ok("go tool pprof -top one.pb.gz | grep -x 'Type: blocked'");
}

START_TEST(pprof_reads_from_the_collector)
{
    store_random(SEED);
    store_random(SEED + 1);

    g_autoptr(Collector) collector = collector_start("");
    g_autofree char *command = g_strdup_printf("PPROF_TMPDIR=. go tool pprof -traces -unit=ns "
                                               "'%s/api/v1/export?format=pprof&q=thread=main'"
                                               " | " FOLD_TRACES,
                                               collector->url);

    assert_same_text(seen_by(command), stored_stacks("thread=main"));
}

/* Each letter is a sample of a function of that name, which main calls. */
static void store_letters(const char *letters)
{
    g_autoptr(Profile) profile = cpu_profile_new(NULL);
    uint32_t outer = call_tree_named_child(profile->tree, ROOT_NODE, "main");

    for (const char *letter = letters; *letter; letter++) {
        if (*letter == ' ')
            profile->duration_ns += profile->period_ns;
        else
            add_sample(profile, call_tree_named_child(profile->tree, outer, (char[]){*letter, 0}));
    }
    store_profile(profile);
}

START_TEST(devtools_has_the_samples_in_order_of_time)
{
    store_letters("abba  cab");
    shell_ok("fieldprof export -o one.cpuprofile");
    assert_same_text(shell_output("node " READERS "/devtools.mjs order one.cpuprofile | xargs"),
                     g_strdup("a b b a (idle) (idle) c a b\n"));
    assert_same_text(seen_by("node " READERS "/devtools.mjs stacks one.cpuprofile"),
                     g_strdup("(idle) 20000000\nmain;a 30000000\nmain;b 30000000\n"
                              "main;c 10000000\n"));
}

START_TEST(devtools_has_the_times_of_a_sum)
{
    store_random(SEED);
    store_random(SEED + 1);
    shell_ok("fieldprof export -o sum.cpuprofile");
    assert_same_text(seen_by("node " READERS "/devtools.mjs stacks sum.cpuprofile"),
                     stored_stacks(""));
}

START_TEST(firefox_has_threads_markers_and_flows)
{
    g_autoptr(Profile) profile = random_profile(1);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GString) click =
        g_string_new("# main input click instant [ratio=0.25,standsFor=3] [");

    call_tree_stack(profile->tree, g_array_index(profile->markers, struct marker, 1).node, frames);
    for (guint i = 0; i < frames->len; i++)
        g_string_append_printf(click, "%s%c",
                               profile->tree->frames[g_array_index(frames, uint32_t, i)].name,
                               i + 1 < frames->len ? ',' : ']');
    store_profile(profile);
    shell_ok("fieldprof export --metric wall -o one.firefox.json");

    g_autofree char *seen = shell_output("node " READERS "/firefox.mjs one.firefox.json");

    assert_same_text(sorted_stacks(seen), stored_stacks("--metric wall"));
    assert_holds(seen, click->str);
    assert_holds(seen, "# main network load 5 [budget=16,bytes=-4096,flowIn=000000000000abc0,"
                       "flowOut=000000000000abc1,type_=text/html] []");
    assert_holds(seen, "# io network load 5 [budget=16,bytes=-4096,flowIn=000000000000abc1,");
}

START_TEST(firefox_has_a_sum)
{
    store_letters("abb");
    store_letters("cb");
    shell_ok("fieldprof export --invert -o sum.firefox.json");
    assert_same_text(seen_by("node " READERS "/firefox.mjs sum.firefox.json"),
                     g_strdup("a;main 10000000\nb;main 30000000\nc;main 10000000\n"));
}

START_TEST(speedscope_has_the_functions)
{
    store_letters("abbb");
    shell_ok("fieldprof export -o one.speedscope.json");
    assert_same_text(shell_output("node " READERS "/speedscope.mjs one.speedscope.json"),
                     g_strdup("30.00ms (75%) 30.00ms (75%) b\n10.00ms (25%) 10.00ms (25%) a\n"
                              "40.00ms (100%) 0.00ns (<0.01%) main\n"));
}

START_TEST(the_flame_graph_is_xml_with_names_as_text)
{
    shell_ok("printf 'main;b 1\\nmain;<script>&\\001 3\\n' | fieldprof import - && "
             "fieldprof export -o graph.svg");
    assert_same_text(
        shell_output("xmllint --xpath 'concat(count(//*[name()=\"script\"]), \" \", "
                     "//*[name()=\"g\"][3]/*[1], \" \", //*[name()=\"g\"][3]/*[2]/@width)' "
                     "graph.svg"),
        g_strdup("0 <script>&\xef\xbf\xbd (3 samples, 75.00%) 885.00\n"));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("viewers");
    TCase *tests = suite_add_case(suite, "viewers");

    tcase_add_test(tests, pprof_reads_a_file_with_its_labels);
    tcase_add_test(tests, pprof_reads_from_the_collector);
    tcase_add_test(tests, devtools_has_the_samples_in_order_of_time);
    tcase_add_test(tests, devtools_has_the_times_of_a_sum);
    tcase_add_test(tests, firefox_has_threads_markers_and_flows);
    tcase_add_test(tests, firefox_has_a_sum);
    tcase_add_test(tests, speedscope_has_the_functions);
    tcase_add_test(tests, the_flame_graph_is_xml_with_names_as_text);
    return suite;
}
