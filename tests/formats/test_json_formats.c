/* .cpuprofile and speedscope. The JSON here is written with ' for ". */
#include "tests/formats/support.h"

#include <string.h>

static char *requoted(const char *json)
{
    return g_strdelimit(g_strdup(json), "'", '"');
}

START_TEST(a_sample_lasts_until_the_next_in_order_of_time)
{
    g_autoptr(GBytes) file = load_file(SEEDS "/cpuprofile/new.cpuprofile");
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *working = profile->lanes->pdata[0];
    const struct frame *leaf = call_tree_frame_of(profile->tree, working->nodes[1]);

    assert_stacks(profile, "samples", "(idle) 1\nmain 1\nmain;(anonymous) 2\n");
    assert_stacks(profile, "cpu", "main 2000000\nmain;(anonymous) 5000000\n");
    assert_stacks(profile, "idle", "(idle) 2000000\n");
    ck_assert_int_eq(working->times[1], 5 * NS_PER_MS);
    ck_assert_str_eq(leaf->file, "app.js");
    ck_assert_uint_eq(leaf->line, 10);
}

START_TEST(the_old_format_has_timestamps)
{
    g_autoptr(GBytes) file = load_file(SEEDS "/cpuprofile/old.cpuprofile");
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *lane = profile->lanes->pdata[0];

    assert_stacks(profile, "cpu", "main 1000000\nmain;leaf 3000000\n");
    ck_assert_uint_eq(call_tree_frame_of(profile->tree, lane->nodes[0])->line, 1);
}

#define ROOT "{'id':1,'callFrame':{'functionName':'(root)'}"
#define A "{'id':2,'callFrame':{'functionName':'a','scriptId':7,'lineNumber':'52'}"
#define B "{'id':3,'callFrame':{'functionName':'b','scriptId':'7','lineNumber':''}"
#define TREE "'nodes':[" ROOT ",'children':[2]}," A ",'children':[3]}," B "}]"
#define SAMPLES "'samples':[2,3,3],'timeDeltas':[0,1000,1000]"

static const char *const quirks[] = {
    "{" TREE "," SAMPLES "}",
    "// saved by hand\n{" TREE "," SAMPLES "}",
    "{" SAMPLES ",'x':{'nodes':[[]]},'startTime':0,'endTime':3000," TREE "}",
    "{'nodes':[" ROOT "}," B ",'parent':2}," A ",'parent':1}]," SAMPLES "}",
    "{" TREE ",'samples':[2,3,3],'startTime':1000,'endTime':4000}",
    "{'nodes':[" ROOT ",'hitCount':0,'children':[2]}," A ",'hitCount':1,'children':[3]}," B
    ",'hitCount':2}],'startTime':0,'endTime':3000}",
    ("{'head':{'id':0,'children':[{'id':0,'functionName':'a','children':[{'id':1,'functionName':'b'"
     "}]}]},'samples':[0,1,1],'startTime':1,'endTime':1.003}"),
};

START_TEST(what_devtools_accepts_is_read)
{
    g_autofree char *json = requoted(quirks[_i]);
    g_autoptr(Profile) profile = read_text(json);

    assert_stacks(profile, "samples", "a 1\na;b 2\n");
    assert_stacks(profile, "cpu", "a 1000000\na;b 2000000\n");
}

START_TEST(speedscope_keeps_units_apart)
{
    g_autoptr(GBytes) file = load_file(SEEDS "/speedscope/both.json");
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *second = profile->lanes->pdata[1];

    assert_stacks(profile, "cpu", "[no stack] 2000000\nmain 1250000\nmain;work 500000\n");
    assert_stacks(profile, "bytes", "main 3\nmain;work 5\n");
    ck_assert_str_eq(labels_get(&second->labels, "thread_name"), "two");
}

#define SPEEDSCOPE(profile) "{'shared':{'frames':[{'name':'a'},{}]},'profiles':[{" profile "}]}"

static const char *const damaged[][2] = {
    {"{" TREE ",\n'samples':[2,", "line 2, offset 248: the JSON is cut short"},
    {"{" TREE ",\n\n'samples':[2 3]}", "line 3, offset"},
    {"{" TREE "," SAMPLES "} more", "it is not JSON"},
    {"{" TREE "}", "neither samples nor hitCount"},
    {"{" TREE ",'samples':[2,9]}", "samples[1] is node 9, which is missing"},
    {"{" TREE ",'samples':[2,2.5]}", "a whole number belongs here"},
    {"{" TREE ",'samples':[2,3],'timeDeltas':[1]}", "2 samples, but 1 timeDeltas"},
    {"{" TREE ",'samples':[2],'timeDeltas':[1e300]}", "104 days"},
    {"{'nodes':[" ROOT ",'children':[5]}],'samples':[]}", "node 5 is a child, but is missing"},
    {"{'nodes':[" ROOT ",'children':[2]}," A ",'children':[1]}],'samples':[]}", "own ancestor"},
    {"{'nodes':[" ROOT "}," A ",'parent':3}," B ",'parent':2}],'samples':[2]}", "not descend"},
    {"{'nodes':7}", "\"nodes\" must be an array"},
    {"{'traceEvents':[]}", "has no \"nodes\""},
    {SPEEDSCOPE("'samples':[[2]],'weights':[1]"), "frame 2 is used, but there are only 2"},
    {SPEEDSCOPE("'samples':[[0]],'weights':[]"), "1 samples, but 0 weights"},
    {SPEEDSCOPE("'samples':[[0]],'weights':[-1]"), "negative"},
    {SPEEDSCOPE("'events':[{'type':'O','frame':0,'at':0}]"), "still open"},
    {SPEEDSCOPE("'events':[{'type':'O','frame':0,'at':0},{'type':'C','frame':1,'at':1}]"),
     "not the innermost"},
    {SPEEDSCOPE("'events':[{'type':'O','frame':0,'at':2},{'type':'C','frame':0,'at':1}]"),
     "earlier than the last"},
};

START_TEST(damage_is_refused_with_its_place)
{
    g_autofree char *json = requoted(damaged[_i][0]);

    assert_text_refused(json, damaged[_i][1]);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("JSON formats");
    TCase *tests = suite_add_case(suite, "JSON");

    tcase_add_test(tests, a_sample_lasts_until_the_next_in_order_of_time);
    tcase_add_test(tests, the_old_format_has_timestamps);
    tcase_add_loop_test(tests, what_devtools_accepts_is_read, 0, G_N_ELEMENTS(quirks));
    tcase_add_test(tests, speedscope_keeps_units_apart);
    tcase_add_loop_test(tests, damage_is_refused_with_its_place, 0, G_N_ELEMENTS(damaged));
    return suite;
}
