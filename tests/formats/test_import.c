/* `fieldprof import`, also of what real profilers write. */
#include "server/formats/writers.h"
#include "tests/formats/support.h"

#include <string.h>

START_TEST(a_bad_file_does_not_stop_the_others)
{
    shell_ok("mkdir in && for i in $(seq 40); do echo \"a;b $i\" >in/$i; done && "
             "printf 'a;b 1000\\na;c\\n' >in/bad && gzip in/7");

    g_autoptr(Outcome) first = shell("fieldprof import in missing");
    g_autoptr(Outcome) again = shell("fieldprof import in/1 in/2");

    ck_assert_int_eq(first->status, 1);
    ck_assert_str_eq(first->out, "Imported 40 profiles; refused 2 files.\n");
    assert_holds(first->err, "in/bad: read as folded stacks: line 2");
    assert_holds(first->err, "missing: No such file");
    ck_assert_int_eq(again->status, 0);
    ck_assert_str_eq(again->out, "Imported 0 profiles; 2 were there already.\n");
    shell_ok("fieldprof import --version 2 in/1");
    ck_assert_int_eq(stored_total("", "samples"), 40 * 41 / 2 + 1);
}

START_TEST(a_terminal_shows_progress)
{
    /* The bar appears only once an import has lasted a while, which the pipe sees to. */
    shell_ok(
        "echo 'a 1' >one && mkfifo slow && { (sleep 1; echo 'b 1') >slow & } && "
        "script -qec 'fieldprof import one slow' /dev/null </dev/null | grep 'Importing \\[#'");
}

/* A Go heap profile has both kinds of metric. */
static void import_heap(int64_t bytes, const char *time)
{
    g_autoptr(Profile) profile = profile_new(NULL);
    uint32_t metrics[] = {
        profile_metric(profile, &(struct metric){.name = "alloc_space", .unit = "bytes"}),
        profile_metric(profile, &(struct metric){.name = "inuse_space", .unit = "bytes"})};

    lane_append(
        profile_lane(profile, profile_add_thread(profile, 0, NULL), NULL, metrics, 2, false),
        call_tree_named_child(profile->tree, ROOT_NODE, "grow"), 0, (int64_t[]){bytes, bytes});

    g_autoptr(GBytes) file = pprof_write(profile);

    save_file("heap", file);
    shell_ok("fieldprof import --time %s heap", time);
}

START_TEST(gauges_are_not_summed_over_time)
{
    import_heap(1000, "2024-01-01");
    import_heap(2000, "2024-01-02");
    import_heap(6000, "2024-03-01");
    ck_assert_int_eq(stored_total("", "alloc_space"), 9000);
    ck_assert_int_eq(stored_total("", "inuse_space"), 3000);
    assert_same_text(stored_stacks("--metric inuse_space"), g_strdup("grow 3000\n"));
    assert_same_text(stored_stacks("--metric inuse_space --until 2024-02-01"),
                     g_strdup("grow 1500\n"));
    shell_ok("fieldprof export --metric inuse_space -o all.pb.gz && "
             "fieldprof import --db copy.db all.pb.gz");
    ck_assert_int_eq(stored_total("--db copy.db", "inuse_space"), 3000);
}

START_TEST(units_are_never_added_together)
{
    shell_ok("for unit in seconds bytes; do echo '{\"shared\":{\"frames\":[{\"name\":\"f\"}]},"
             "\"profiles\":[{\"unit\":\"'$unit'\",\"fieldprofMetric\":\"cost\",\"samples\":[[0]],"
             "\"weights\":[2]}]}' | fieldprof import -; done");
    ck_assert_int_eq(stored_total("", "cost:bytes"), 2);
    ck_assert_int_eq(stored_total("", "cost:nanoseconds"), 2 * NS_PER_SECOND);

    g_autoptr(Outcome) both = shell("fieldprof top --metric cost");

    ck_assert_int_ne(both->status, 0);
    assert_holds(both->err, "cost:bytes");
}

static void record_with_gperftools(void)
{
    shell_ok("echo '#include <time.h>\n"
             "void spin(void) { while (clock() < CLOCKS_PER_SEC / 3) for (volatile int i = 0; "
             "i < 1000000; i++); }\n"
             "int main(void) { spin(); return 0; }' >app.c && "
             "cc -g app.c -o app -Wl,--no-as-needed -lprofiler && CPUPROFILE=recording ./app");
}

START_TEST(gperftools_addresses_get_names)
{
    record_with_gperftools();
    shell_ok("fieldprof import recording && fieldprof symbols add app && "
             "fieldprof export --format folded | grep ';main;spin [0-9]*$'");
}

START_TEST(a_rebuilt_program_does_not_name_an_older_profile)
{
    record_with_gperftools();
    shell_ok("sleep 0.05 && cc -g -Dspin=other app.c -o new && cat new >app && "
             "fieldprof import recording && fieldprof symbols add app && "
             "fieldprof export --format folded >stacks && grep 'app+0x' stacks && "
             "! grep other stacks");
}

START_TEST(pprof_addresses_get_names)
{
    record_with_gperftools();
    shell_ok("go tool pprof -symbolize=none -proto -buildid \"$(readelf -n app | "
             "sed -n 's/.*Build ID: //p')\" recording >addresses && fieldprof import addresses && "
             "fieldprof export --format folded | grep 'app+0x' && fieldprof symbols add app && "
             "fieldprof export --format folded | grep ';spin [0-9]*$'");
}

START_TEST(node_writes_a_cpuprofile)
{
    shell_ok("node --cpu-prof --cpu-prof-name=node.cpuprofile -e 'function spin() { "
             "for (const end = Date.now() + 200; Date.now() < end;); } spin()' && "
             "fieldprof import node.cpuprofile && fieldprof export --format folded | grep ';spin'");

    json_auto_t *file = json_load_file("node.cpuprofile", 0, NULL);

    ck_assert_int_eq(stored_total("", "samples"),
                     json_array_size(json_object_get(file, "samples")));
}

static const char *const near_misses[][2] = {
    {"PERFILE2h", "perf script"},
    {"\177ELF\2", "symbols add"},
    {"heap profile: 1: 2 [3: 4] @ heap/5\n", "pprof -proto"},
};

START_TEST(a_file_of_another_kind_gets_advice)
{
    assert_text_refused(near_misses[_i][0], near_misses[_i][1]);
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("import");
    TCase *tests = suite_add_case(suite, "import");

    tcase_add_test(tests, a_bad_file_does_not_stop_the_others);
    tcase_add_test(tests, a_terminal_shows_progress);
    tcase_add_test(tests, gauges_are_not_summed_over_time);
    tcase_add_test(tests, units_are_never_added_together);
    tcase_add_test(tests, gperftools_addresses_get_names);
    tcase_add_test(tests, a_rebuilt_program_does_not_name_an_older_profile);
    tcase_add_test(tests, pprof_addresses_get_names);
    tcase_add_test(tests, node_writes_a_cpuprofile);
    tcase_add_loop_test(tests, a_file_of_another_kind_gets_advice, 0, G_N_ELEMENTS(near_misses));
    return suite;
}
