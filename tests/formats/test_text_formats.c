/* Folded stacks and perf script. */
#include "tests/formats/support.h"

#include <string.h>

static const char *const same_as_clean[] = {
    "a;b 3\nc 4\n",
    "a;b 3\nc 4",
    "a;b 3\r\nc 4\r\n",
    "a;b 3\rc 4\r",
    "\357\273\277a;b 3\nc 4\n",
    "\n\na;b 3\n  \n\nc 4\n\n",
    "  a ; b\t3  \nc    4\n",
    "a;b; 1\nc 4.0\na;b 2e0\nd 0\n",
    "# interval: 100\n// 2 more\na;b 3\n#c 9\nc 4\n",
    "Stacks of the editor\n\na;b 3\nc 4\nThat is all\n",
};

START_TEST(folded_reads_as_people_save_it)
{
    g_autoptr(Profile) profile = read_text(same_as_clean[_i]);

    assert_stacks(profile, "samples", "a;b 3\nc 4\n");
}

START_TEST(folded_reads_utf16)
{
    gsize size = 0;
    char *wide = g_convert("größe;b 3\r\n", -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    g_autoptr(GBytes) file = g_bytes_new_take(wide, size);
    g_autoptr(Profile) profile = read_profile(file);

    assert_stacks(profile, "samples", "größe;b 3\n");
}

START_TEST(folded_keeps_odd_names)
{
    g_autoptr(Profile) profile =
        read_text("{main};f + 52 1\n #private 2\n 3\nab;c 4\na;bc 5\n\xff 6\n");

    assert_stacks(profile, "samples",
                  "#private 2\n[no stack] 3\na;bc 5\nab;c 4\n{main};f + 52 1\n\xef\xbf\xbd 6\n");
}

START_TEST(folded_may_have_names_that_look_like_perf_script)
{
    static const char text[] = "app 7 1.5: cycles: 3\nschedule 1\n";
    g_autoptr(Profile) profile = read_text(text);

    assert_stacks(profile, "samples", text);
}

static const char *const noted[][2] = {
    {"a 1.4\nb 1.4\nc 1.4\n", "rounded"},
    {"a;b 4\nnot a stack\n", "line 2 is no stack"},
    {"#a;b 3\nc 4\n", "line 1 is a stack"},
    {"a;b 9 3\nc 9 1\n", "differential"},
};

START_TEST(folded_says_what_it_did_not_take_as_written)
{
    g_autoptr(GBytes) file = g_bytes_new(noted[_i][0], strlen(noted[_i][0]));
    g_autoptr(Import) import = import_read(file, NULL, 0, NULL);

    ck_assert_int_eq(total_of(import->profiles->pdata[0], "samples"), 4);
    ck_assert_uint_eq(import->notes->len, 1);
    assert_holds((const char *)import->notes->pdata[0], noted[_i][1]);
}

#define HEADER "app 1 5.0: 1 cycles:\n"

static const char *const damaged[][2] = {
    {"", "it is empty"},
    {"just some words\n", "no line from line 1 to 1 is a stack"},
    {"a;b 1\na;c\na;d 1\n", "line 2: it ends in \"a;c\""},
    {"a;b 1\na;c many\n", "line 2: it ends in \"many\""},
    {"a;b 1\nsome words\na;d 1\n", "line 2: it does not end in a count"},
    {"a;b 1\noperator ne", "line 2"},
    {"a;b 1\nmain\n", "line 2"},
    {"a;b 1,234\n", "line 1: it ends in \"1,234\""},
    {"a;b -1\n", "line 1: the count -1 is negative"},
    {"a;b nan\n", "line 1"},
    {"a 1e300\n", "line 1: the counts add up"},
    {HEADER "\t10 f (/app)\n\t20 ma", "line 3: the frame \"20 ma\" is cut short"},
    {HEADER "\t10 f (/app)\n\napp 1", "line 4: the header \"app 1\" is cut short"},
    {HEADER "\t10 f (/app)\n!?\n", "line 3: \"!?\" is neither"},
    {"app\n\t10 f\n\t20 main\n", "line 2: a frame has no sample's header"},
    {"\t10 f (/app)\n\n" HEADER, "line 1: a frame has no sample's header"},
};

START_TEST(damage_is_refused_with_its_line)
{
    assert_text_refused(damaged[_i][0], damaged[_i][1]);
}

START_TEST(perf_keeps_events_apart)
{
    g_autoptr(GBytes) file = load_file(SEEDS "/perf/stacks.txt");
    g_autoptr(Profile) profile = read_profile(file);
    const struct lane *first = profile->lanes->pdata[0];
    const struct lane *second = profile->lanes->pdata[1];

    assert_stacks(profile, "cpu", "main;f(int, char const*) const;helper;read 250000\n");
    assert_stacks(profile, "cycles", "dd+0x1a2b;La;::f;Lb;::g 70\ndo_syscall 30\n");
    assert_stacks(profile, "sched:sched_switch", "schedule 1\n");
    ck_assert_int_eq(total_of(profile, "samples"), 4);
    ck_assert_str_eq(labels_get(&first->labels, "thread_name"), "Web Content 2");
    ck_assert_str_eq(labels_get(&second->labels, "event"), "cycles");
    ck_assert_int_eq(second->times[1], 500 * NS_PER_MS);
    ck_assert_uint_eq(g_array_index(profile->losses, struct loss, 0).count, 12);
}

static const char *const perf_layouts[] = {
    "app 7 cpu-clock: \n\t10 f (/app)\n\t20 main (/app)\n",
    "app 7 cycles:\n10 f (/app)\n20 main (/app)\n\n",
    "app 7/8 \n\t10 f\n\t20 main\n\n",
    "app 7 [003] 5.25: \n\t10 f+0x1 (/app)\n  app.c:3\n\t20 main+0x2 (/app)\n  app[20]\n",
    "app 5.25: 9 cycles:u: \r\n\t10 f (/app)\r\n\r\n\t20 main (/app)\r\n",
    ("Warning: some events were lost\n" HEADER "\t10 f (/app)\n\t20 main (/app)\n"),
};

START_TEST(perf_reads_other_choices_of_fields)
{
    g_autoptr(Profile) profile = read_text(perf_layouts[_i]);

    assert_stacks(profile, "samples", "main;f 1\n");
}

START_TEST(perf_reads_samples_without_a_stack_or_an_event)
{
    g_autoptr(Profile) profile = read_text("app 7/8 5.25:            401136 f (/app)\n"
                                           "app 7/8 5.50:     250000            401200 g\n");

    assert_stacks(profile, "samples", "f 1\ng 1\n");
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("text formats");
    TCase *tests = suite_add_case(suite, "text");

    tcase_add_loop_test(tests, folded_reads_as_people_save_it, 0, G_N_ELEMENTS(same_as_clean));
    tcase_add_test(tests, folded_reads_utf16);
    tcase_add_test(tests, folded_keeps_odd_names);
    tcase_add_test(tests, folded_may_have_names_that_look_like_perf_script);
    tcase_add_loop_test(tests, folded_says_what_it_did_not_take_as_written, 0, G_N_ELEMENTS(noted));
    tcase_add_loop_test(tests, damage_is_refused_with_its_line, 0, G_N_ELEMENTS(damaged));
    tcase_add_test(tests, perf_keeps_events_apart);
    tcase_add_loop_test(tests, perf_reads_other_choices_of_fields, 0, G_N_ELEMENTS(perf_layouts));
    tcase_add_test(tests, perf_reads_samples_without_a_stack_or_an_event);
    return suite;
}
