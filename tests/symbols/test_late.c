/* Symbols that come after their profiles. */
#include "tests/symbols/support.h"

#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>

#define VIEW_STACKS "select stack, value / 1000000 from callstacks where metric = 'cpu'"
#define VIEW_FUNCTIONS "select function from functions where metric = 'cpu' and self > 0"
#define STOCK_SHELL "sqlite3 -readonly -separator ' ' fieldprof.db "

START_TEST(better_symbols_replace_poorer_ones_and_never_the_reverse)
{
    g_autoptr(Program) program =
        build("dwarf", GCC "-rdynamic " PLAIN " -o dwarf && strip -o exports dwarf && "
                           "strip -g -o symtab dwarf && strip -g -x -o globals dwarf");
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect_unnamed(collector, program);
    expect(post_symbols(collector, "exports"), 200, "\"exports\",\"stored\":true");

    g_autofree char *partly = stacks_of(collector, "");

    ck_assert(g_str_has_prefix(partly, "main;dwarf+0x"));
    expect(post_symbols(collector, "globals"), 200, "\"symtab\",\"stored\":true");
    expect_stacks(collector, "", partly);
    expect(post_symbols(collector, "symtab"), 200, "\"symtab\",\"stored\":true");
    expect(post_symbols(collector, "globals"), 200, "\"stored\":false");
    expect_stacks(collector, "", SAMPLE_STACK_WITHOUT_INLINED);
    expect(post_symbols(collector, "dwarf"), 200, "\"dwarf\",\"stored\":true");
    expect(post_symbols(collector, "symtab"), 200, "\"stored\":false");
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

START_TEST(late_names_reach_every_query_and_view)
{
    static const char *const queries[] = {
        "callstacks",
        "functions",
        "flamegraph",
        "lines?function=inner",
        "export?format=folded",
        "export?format=speedscope",
        "export?format=firefox",
        "profiles/{id}",
    };
    g_autoptr(Program) program = build("app", GCC C_APP);
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    /* Once the views have it, so do the rollups and every cache. */
    await_command(STOCK_SHELL "\"" VIEW_FUNCTIONS "\" | grep -F app+0x");

    g_autofree char *id = g_strchomp(shell_output(STOCK_SHELL "'select id from profiles'"));

    for (int named = 0; named <= 1; named++) {
        json_auto_t *summary = collector_get(collector, "summary");

        ck_assert_double_eq(member_number(json_object_get(summary, "quality"), "named"), named);
        for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
            g_autoptr(GString) path = g_string_new(queries[i]);

            g_string_replace(path, "{id}", id, 1);

            g_autoptr(Response) response = get(collector, path->str, NULL);

            ck_assert_int_eq(response->status, 200);
            ck_assert_msg(!named || (strstr(response->body->str, "inner") &&
                                     !strstr(response->body->str, "app+0x")),
                          "%s: %.1000s", path->str, response->body->str);
        }
        expect(post_symbols(collector, "app"), 200, "dwarf");
    }
    expect_command(0, "main;outer;middle;inner", "fieldprof sql 'select stack from samples'");
    await_command(STOCK_SHELL "\"" VIEW_FUNCTIONS "\" | grep -x inner");
    expect_output(SAMPLE_STACK, STOCK_SHELL "\"" VIEW_STACKS "\"");
}
END_TEST

START_TEST(the_views_are_current_when_a_command_has_added_symbols)
{
    g_autoptr(Program) program = build("app", GCC C_APP);
    struct collector *collector = collector_start("");

    upload_sample(collector, program);
    collector_stop(collector);
    shell_ok("fieldprof symbols add app");
    expect_output(SAMPLE_STACK "inner\n", STOCK_SHELL "\"" VIEW_STACKS "; " VIEW_FUNCTIONS "\"");
}
END_TEST

START_TEST(long_inlined_names_reach_the_views_too)
{
    g_autofree char *name = g_strnfill(1000, 'm');
    g_autofree char *command = g_strdup_printf(GCC "-Dmiddle=%s " C_APP, name);
    g_autofree char *expected = g_strdup_printf("main;outer;%s;inner 1\n", name);
    g_autoptr(Program) program = build("app", command);
    g_autoptr(Collector) collector = collector_start("");

    if (_i)
        upload_sample(collector, program);
    shell_ok("fieldprof symbols add app");
    if (!_i)
        upload_sample(collector, program);
    ck_assert_int_eq(collector_end(collector, SIGTERM), 0);
    expect_command(0, name, "fieldprof sql --json \"" VIEW_STACKS "\"");
    expect_output(expected, STOCK_SHELL "\"" VIEW_STACKS "\"");
}
END_TEST

#define WIDE GCC "src/wide.c -o app"
/* Several times what one transaction renames. */
#define STORED_ADDRESSES 60000

/* Uploads samples of 1 ms, each at an address of main() that is new to the collector. */
static void upload_addresses(const struct collector *collector, const struct program *program,
                             int *uploaded, int count)
{
    struct profile *profile = profile_of_version("1");
    uint64_t start = find_mark(program, "main")->address;

    while (count--)
        add_sample(profile, node_at(profile, ROOT_NODE, program, start + (*uploaded)++), 1);
    upload(collector, profile);
}

static GPid start_adding(const struct collector *collector)
{
    char *program = FIELDPROF_PROGRAM;
    char *arguments[] = {program, "symbols", "add", "--url", collector->url, "app", NULL};
    GPid pid = 0;

    ck_assert(g_spawn_async(NULL, arguments, NULL,
                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                G_SPAWN_STDERR_TO_DEV_NULL,
                            NULL, NULL, &pid, NULL));
    return pid;
}

static bool is_renaming(void)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;

    sqlite3_open_v2("fieldprof.db", &database, SQLITE_OPEN_READONLY, NULL);
    sqlite3_busy_timeout(database, 10000);
    ck_assert_int_eq(sqlite3_prepare_v2(database, "SELECT 1 FROM modules WHERE rename_after > 0",
                                        -1, &query, NULL),
                     SQLITE_OK);

    bool found = sqlite3_step(query) == SQLITE_ROW;

    sqlite3_finalize(query);
    sqlite3_close(database);
    return found;
}

/* Returns whether it saw the work half done, which on a busy machine it may not. */
static bool interrupt_renaming(const struct program *program, bool with_kill)
{
    g_autoptr(Collector) collector = collector_start("");
    int uploaded = 0;
    int status = 0;
    bool midway = false;
    bool ended = false;

    upload_addresses(collector, program, &uploaded, STORED_ADDRESSES);

    GPid adding = start_adding(collector);

    while (!ended && !(midway && with_kill)) {
        bool renaming = is_renaming();

        upload_addresses(collector, program, &uploaded, 1);
        midway |= renaming && is_renaming();
        ended = waitpid(adding, &status, WNOHANG) == adding;
    }
    if (with_kill) {
        collector_end(collector, SIGKILL);
        midway = is_renaming();
        if (!ended) {
            kill(adding, SIGKILL);
            waitpid(adding, &status, 0);
        }
        collector_stop(collector);
        collector = collector_start("");
    }

    g_autofree char *expected = g_strdup_printf("main %d\n", uploaded);

    if (with_kill)
        await_stacks(collector, expected);
    else
        expect_stacks(collector, "", expected);
    ck_assert_int_eq(collector_end(collector, SIGTERM), 0);
    expect_output(expected, STOCK_SHELL "\"" VIEW_STACKS "\"");
    shell_ok("rm fieldprof.db*");
    return midway;
}

#define ATTEMPTS 6

START_TEST(ingest_goes_on_while_frames_are_renamed_and_a_kill_is_harmless)
{
    g_autoptr(Program) program = build("app", WIDE);

    for (int attempt = 1; !interrupt_renaming(program, _i); attempt++)
        ck_assert_msg(attempt < ATTEMPTS, "no upload was stored during the renaming");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("late");
    TCase *test_case = suite_add_case(suite, "late");

    tcase_add_test(test_case, better_symbols_replace_poorer_ones_and_never_the_reverse);
    tcase_add_test(test_case, late_names_reach_every_query_and_view);
    tcase_add_test(test_case, the_views_are_current_when_a_command_has_added_symbols);
    tcase_add_loop_test(test_case, long_inlined_names_reach_the_views_too, 0, 2);
    tcase_add_loop_test(test_case, ingest_goes_on_while_frames_are_renamed_and_a_kill_is_harmless,
                        0, 2);
    return suite;
}
