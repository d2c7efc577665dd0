#include "server/api/request.h"
#include "server/cli/options.h"
#include "tests/fronts/support.h"

#include <signal.h>

static struct collector *start_with_profiles(const char *options)
{
    struct collector *collector = collector_start(options);

    expect(post(collector, "profiles?product=editor&version=1.0", FOLDED), 200, "stored");
    expect(post(collector, "profiles?product=editor&version=2%2B %26x", "main;draw 30\n"), 200,
           "stored");
    return collector;
}

START_TEST(a_query_prints_the_same_by_file_socket_and_url)
{
    static const char *const commands[] = {
        "top",
        "top 'version=\"2+ &x\"' --json",
        "tree --invert",
        "summary",
        "profiles",
        "labels",
        "labels version",
        "sql 'SELECT * FROM functions ORDER BY 2, function'",
    };
    g_autoptr(Collector) collector = start_with_profiles("");
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *remote =
            shell_output("cd / && FIELDPROF_URL=%s/ http_proxy=http://[ fieldprof %s",
                         collector->url, commands[i]);

        g_ptr_array_add(outputs, shell_output("fieldprof %s", commands[i]));
        ck_assert_str_eq(outputs->pdata[i], remote);
    }
    ck_assert_double_eq(
        metric_value(collector, "fieldprof_requests_total{operation=\"POST sql\",status=\"200\"}"),
        2);
    ck_assert_int_eq(collector_end(collector, SIGTERM), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *local = shell_output("fieldprof --db fieldprof.db %s", commands[i]);

        ck_assert_str_eq(outputs->pdata[i], local);
    }
    expect_command(1, "no answer from the collector", "fieldprof top --url %s", collector->url);
}
END_TEST

START_TEST(queries_print_tables)
{
    g_autoptr(Collector) collector = start_with_profiles("");

    expect_command(0,
                   "samples: 10 in 1 profile\n\n"
                   "SELF      %  TOTAL      %  FUNCTION\n"
                   "   5  50.0%      5  50.0%  lex\n"
                   "   3  30.0%      3  30.0%  draw\n"
                   "2 of 4 functions; -n 0 shows all.\n\n"
                   "Quality: 100% complete stacks, 100% named, 0 samples dropped.\n",
                   "fieldprof top version=1.0 -n2");
    expect_command(0,
                   "TOTAL       %  SELF  FUNCTION\n"
                   "   40  100.0%        main\n"
                   "   33   82.5%    33  ├ draw\n"
                   "    7   17.5%     2  └ parse\n"
                   "    5   12.5%     5   └ lex\n",
                   "fieldprof tree");
    expect_command(0, "└ draw\n", "fieldprof tree --min=20");
    expect_command(1, "", "fieldprof tree --depth 2 | grep lex");
    expect_command(0, "(no line information)", "fieldprof top --lines parse");
    expect_command(0, "No samples are in nothing", "fieldprof top --lines nothing");
    expect_command(0, "No profiles match", "fieldprof top product=game");
    expect_command(0, "version       2  1.0, 2+ &x", "fieldprof labels product=editor");
    expect(post(collector, "profiles?install=a1", FOLDED), 200, "stored");
    expect_command(0, "install       -  (ids;", "fieldprof labels");
    expect_command(0, "1  a1", "fieldprof labels install");
    expect_command(0, "30 samples  editor   2+ &x", "fieldprof profiles");
}
END_TEST

START_TEST(an_unset_variable_widens_no_deletion)
{
    g_autoptr(Collector) collector = start_with_profiles("");

    expect_command(1, "until is empty", "fieldprof delete product=editor --until ''");
    expect_command(1, "profile is empty", "fieldprof delete product=editor --profile ''");
    expect_command(1, "q is empty", "fieldprof delete '' --until now");
    expect_command(1, "gives install no value", "fieldprof delete install=");
    expect_command(1, "gives version no value", "fieldprof delete product=editor,version!=");
    expect_command(1, "gives install no value", "fieldprof delete '{wait=\"\", install= }'");
    ck_assert_int_eq(stored_profiles(collector), 2);
    expect_command(0, "Deleted 2", "fieldprof delete 'install=\"\"'");
}
END_TEST

START_TEST(gauges_are_exported_as_their_mean_or_refused_for_what_they_are)
{
    g_autoptr(Collector) collector = collector_start("");

    shell_ok("for size in 5 7; do " CURL "--fail -d \"main $size\" "
             "'%s/ingest?name=app.inuse_space&units=bytes'; done",
             collector->url);
    expect_command(0, "main 6", "fieldprof export --format folded --metric inuse_space");
    expect_command(1, "cpu, blocked or idle",
                   "fieldprof export --format fieldprof --metric inuse_space");
}
END_TEST

START_TEST(names_cannot_drive_the_terminal)
{
    g_autoptr(Collector) collector = collector_start("");
    /* NOLINTNEXTLINE(misc-misleading-bidirectional): that is the input under test */
    g_autofree char *text = terminal_text("a\033[2J\xff\xc2\x9b\xe2\x80\xae\xc3\xa9\xe2");

    ck_assert_str_eq(text, "a\\x1b[2J\\xff\\u009b\\u202e\xc3\xa9\\xe2");
    expect(post(collector, "profiles?product=%1b[31m", "main;bad\033[2J 1\n"), 200, "stored");
    expect_command(0, "bad\\x1b[2J", "fieldprof top");
    expect_command(1, "",
                   "for command in top tree profiles labels; do fieldprof $command; done >all && "
                   "fieldprof sql 'SELECT * FROM samples' >>all && grep $'\\e' all");
}
END_TEST

START_TEST(a_mistaken_command_line_is_explained)
{
    expect_command(2, "Commands:", "fieldprof");
    expect_command(2, "no command \"tpo\"", "fieldprof tpo");
    expect_command(2, "token revoke", "fieldprof token");
    expect_command(2, "no option --to", "fieldprof top --to now");
    expect_command(2, "--from needs a value", "fieldprof top --from");
    expect_command(2, "--json takes no value", "fieldprof top --json=no");
    expect_command(2, "with commas", "fieldprof top a=1 b=2");
    expect_command(2, "needs QUERY", "fieldprof sql");
    expect_command(1, "no database fieldprof.db", "fieldprof top");
    expect_command(1, "not both", "fieldprof top --db a --url b");
    expect_command(1, "--url is empty", "fieldprof token add --role read --url ''");
    expect_command(1, "URL is like", "fieldprof top --url file:///etc/passwd");
    expect_command(1, "an address to listen on", "fieldprof serve --listen 127.0.0.1:99999");
    expect_command(1, "cannot write", "fieldprof --help >/dev/full");
    expect_command(0, "fieldprof 0.", "fieldprof --version");
    expect_command(1, "", "ls | grep db");
}
END_TEST

START_TEST(writers_wait_their_turn_and_outlive_a_dead_collector)
{
    g_autofree char *folder = g_strnfill(200, 'd');
    g_autofree char *options = g_strdup_printf("--db %s/%s.db", folder, folder);

    shell_ok("mkdir %s", folder);
    shell_ok("seq 8 | xargs -P8 -I{} fieldprof token add --role read %s", options);

    g_autoptr(Collector) collector = collector_start(options);

    expect_command(1, "another collector", "fieldprof serve --listen 0 %s", options);
    expect_command(1, "in use", "fieldprof serve --listen %u", collector->port);
    shell_ok("ln -s %s/%s.db link && fieldprof token add --role read --db link", folder, folder);
    collector_end(collector, SIGKILL);
    shell_ok("fieldprof token add --role read %s", options);
    expect_command(0, "10\n", "fieldprof token list %s | grep -c read", options);
}
END_TEST

START_TEST(values_are_readable)
{
    ck_assert_str_eq(readable_value(999, UNIT_TIME).text, "999 ns");
    ck_assert_str_eq(readable_value(999999, UNIT_TIME).text, "1.00 ms");
    ck_assert_str_eq(readable_value(-12.34e9, UNIT_TIME).text, "-12.3 s");
    ck_assert_str_eq(readable_value(1800e9, UNIT_TIME).text, "30.0 min");
    ck_assert_str_eq(readable_value(72000e9, UNIT_TIME).text, "20.0 h");
    ck_assert_str_eq(readable_value(3 << 19, "bytes").text, "1.50 MiB");
    ck_assert_str_eq(readable_value(-1234567, UNIT_COUNT).text, "-1,234,567");
    ck_assert_str_eq(readable_value(0.25, UNIT_COUNT).text, "0.25");
    ck_assert_str_eq(readable_share(1, 0).text, "-");
}
END_TEST

START_TEST(sizes_are_read_as_people_write_them)
{
    static const struct {
        const char *text;
        size_t bytes; /* 0 if it is refused */
    } cases[] = {
        {"4096", 4096}, {"2k", 2048}, {"1.5 GB", 3 << 29}, {"3MiB ", 3 << 20}, {"7B", 7},
        {"M", 0},       {"-1K", 0},   {"1e30", 0},         {"nan", 0},         {"1MM", 0},
    };
    g_autoptr(GHashTable) parameters = parameters_new();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        size_t bytes = 0;

        parameters_set(parameters, "size", cases[i].text);
        ck_assert_int_eq(
            request_size(&(struct api_request){.parameters = parameters}, "size", &bytes, NULL),
            cases[i].bytes != 0);
        ck_assert_uint_eq(bytes, cases[i].bytes);
    }
}
END_TEST

START_TEST(help_and_the_manual_cover_every_command)
{
    g_autofree char *overview = shell_output("fieldprof --help");
    g_autoptr(Outcome) manual =
        shell("fieldprof manual | groff -man -ww -Tascii -P-cbou -rLL=200n");

    ck_assert_str_eq(manual->err, "");
    FOR_EACH_COMMAND(command)
    {
        g_autofree char *help = shell_output("fieldprof %s --help", command->name);
        g_autoptr(GPtrArray) options = command_options(command, true);

        assert_contains(overview, command->name);
        assert_contains(manual->out, command->summary);
        for (guint i = 0; i < options->len; i++) {
            g_autofree char *name = option_name(options->pdata[i]);
            g_autofree char *option = g_strconcat("--", name, NULL);

            assert_contains(help, option);
            assert_contains(manual->out, option);
        }
    }
}
END_TEST

START_TEST(each_shell_completes_commands_and_options)
{
    static const char *const cases[][2] = {
        {"lab", "labels"},
        {"token r", "revoke"},
        {"token add --ro", "--role"},
        {"top a=b --hide-m", "--hide-modules"},
    };

    shell_ok("for shell in bash zsh fish; do fieldprof completion $shell >$shell; done; "
             "mv zsh _fieldprof");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_command(
            0, cases[i][1],
            ". ./bash; COMP_WORDS=(fieldprof %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
            "_fieldprof; echo ${COMPREPLY[*]}",
            cases[i][0]);
        expect_command(0, cases[i][1],
                       "HOME=$PWD fish -N -c 'source fish; complete -C \"fieldprof %s\"'",
                       cases[i][0]);
        expect_command(0, cases[i][1], "zsh -f " TOP_SOURCE_DIR "/tests/fronts/complete.zsh '%s'",
                       cases[i][0]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("command line");
    TCase *tests = suite_add_case(suite, "command line");

    tcase_add_test(tests, a_query_prints_the_same_by_file_socket_and_url);
    tcase_add_test(tests, queries_print_tables);
    tcase_add_test(tests, an_unset_variable_widens_no_deletion);
    tcase_add_test(tests, gauges_are_exported_as_their_mean_or_refused_for_what_they_are);
    tcase_add_test(tests, names_cannot_drive_the_terminal);
    tcase_add_test(tests, a_mistaken_command_line_is_explained);
    tcase_add_test(tests, writers_wait_their_turn_and_outlive_a_dead_collector);
    tcase_add_test(tests, values_are_readable);
    tcase_add_test(tests, sizes_are_read_as_people_write_them);
    tcase_add_test(tests, help_and_the_manual_cover_every_command);
    tcase_add_test(tests, each_shell_completes_commands_and_options);
    return suite;
}
