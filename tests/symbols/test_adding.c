/* `symbols add`, `symbols missing` and their REST operations. */
#include "server/formats/writers.h"
#include "server/profile/validate.h"
#include "tests/symbols/support.h"

#include <sys/inotify.h>
#include <unistd.h>

#define SHIPPED GCC C_APP " && " DETACH("app")

static void expect_counts(const char *arguments, int added, int known, int nameless)
{
    json_auto_t *reply = shell_json("fieldprof symbols add --json %s", arguments);

    ck_assert_int_eq(member_integer(reply, "added"), added);
    ck_assert_int_eq(member_integer(reply, "known"), known);
    ck_assert_int_eq(member_integer(reply, "nameless"), nameless);
    ck_assert_int_eq(member_integer(reply, "failed"), 0);
}

START_TEST(symbols_may_come_first_and_need_no_collector)
{
    g_autoptr(Program) program = build("app", SHIPPED);

    expect_command(0, "(dwarf)\nAdded symbols for 1 build;", "fieldprof symbols add app.debug");
    expect_output(program->build_id, "readelf -n app | sed -n 's/.*Build ID: //p' | tr -d '\\n'");
    expect_counts("app.debug", 0, 1, 0);
    shell_ok("rm app app.debug");

    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

START_TEST(a_folder_is_searched_whatever_its_files_are_called)
{
    g_autoptr(Program) program = build("app", SHIPPED);
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    shell_ok("mkdir -p 'a folder/deep' && mv app.debug $'a folder/deep/caf\\xe9 \\e[2J' && "
             "cd 'a folder' && mv ../app . && ln -s app again && ln -s gone dangling && "
             "ln -s .. loop && mkfifo pipe && touch empty && echo text > notes && "
             "gcc -c ../src/plain.c && gcc -O1 ../src/plain.c ../src/other.c -s -o nameless");
    expect_counts("'a folder'", 1, 0, 1);
    expect_stacks(collector, "", SAMPLE_STACK);
    expect_counts("'a folder/'", 0, 1, 1);
    expect_output("0\n", "fieldprof symbols add --db other.db 'a folder' | grep -c $'\\e' || true");
}
END_TEST

START_TEST(only_an_admin_adds_and_what_is_known_is_not_sent)
{
    g_autoptr(Program) program = build("app", SHIPPED);
    g_autofree char *key = add_token("--role upload");
    g_autofree char *admin = add_token("--role admin");
    g_autoptr(Collector) collector = collector_start("--log-requests");
    g_autofree char *arguments =
        g_strdup_printf("--url %s --token %s app.debug", collector->url, admin);

    collector->token = key;
    upload_sample(collector, program);
    expect(post_symbols(collector, "app.debug"), 403, "admin");
    expect_command(1, "admin", "fieldprof symbols add --url %s --token %s app.debug",
                   collector->url, key);
    collector->token = admin;
    expect_unnamed(collector, program);
    expect_counts(arguments, 1, 0, 0);
    expect_counts(arguments, 0, 1, 0);
    expect_stacks(collector, "", SAMPLE_STACK);
    ck_assert_double_eq(
        metric_value(collector,
                     "fieldprof_requests_total{operation=\"POST symbols\",status=\"200\"}"),
        1);
}
END_TEST

static const char *const packers[] = {"cat", "gzip", "zstd", "xz"};

START_TEST(a_posted_file_may_be_compressed)
{
    g_autoptr(Program) program = build("app", SHIPPED);
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    shell_ok("%s < app.debug > body", packers[_i]);
    expect(post_symbols(collector, "body"), 200, "\"symbols\":\"dwarf\",\"stored\":true");
    expect(post_symbols(collector, "body"), 200, "\"stored\":false");
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

START_TEST(another_build_of_the_same_code_names_nothing)
{
    g_autoptr(Program) program = build("app", GCC C_APP " -Wl,--build-id=0x0123456789abcdef");
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    shell_ok("mv app right && " GCC C_APP " -Wl,--build-id=0x0123456789abcdef00");
    expect_counts("app", 1, 0, 0);
    expect_unnamed(collector, program);
    expect_counts("right", 1, 0, 0);
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

#define NO_ID "-Wl,--build-id=none "

START_TEST(code_stands_in_for_a_missing_build_id)
{
    static const char *const linkers[] = {"bfd", "gold", "lld"};
    g_autofree char *command = g_strdup_printf(GCC NO_ID "-fuse-ld=%s " C_APP, linkers[_i]);
    g_autoptr(Program) changed = build("other", GCC NO_ID "-O1 " PLAIN " -o other");
    g_autoptr(Program) program = build("app", command);
    g_autoptr(Program) stripped =
        build("app", DETACH("app") " && objcopy --add-gnu-debuglink=app.debug app");
    g_autoptr(Collector) collector = collector_start("");

    ck_assert_str_eq(stripped->build_id, program->build_id);
    ck_assert_str_ne(changed->build_id, program->build_id);
    upload_sample(collector, stripped);
    expect(post_symbols(collector, "app.debug"), 422, "no build id");
    expect_command(1, "together with the program", "fieldprof symbols add app.debug");
    shell_ok("mv app.debug renamed && objcopy --only-keep-debug other app.debug");
    expect_counts("app", 0, 0, 1);
    expect_counts("app renamed", 1, 0, 0);
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

static const struct companion {
    const char *command; /* makes app.debug, and a file that it names */
    const char *path;
} companions[] = {
    {GCC C_APP DWZ, "common.debug"},
    {GCC C_APP
     " && cp app twin && dwz -m common.debug -M $PWD/common.debug app twin && " DETACH("app"),
     "common.debug"},
    {GCC SPLIT "-gdwarf-4 " C_APP " && " DETACH("app"), "app-plain.dwo"},
    {GCC SPLIT "-gdwarf-5 " C_APP " && " DETACH("app"), "app-plain.dwo"},
};

START_TEST(no_path_in_a_posted_file_is_opened)
{
    g_autoptr(Program) program = build("app", companions[_i].command);
    g_autoptr(Collector) collector = collector_start("");
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct inotify_event event;

    ck_assert_int_ge(inotify_add_watch(watch, companions[_i].path, IN_OPEN), 0);
    upload_sample(collector, program);
    expect(post_symbols(collector, "app.debug"), 200, "partial-dwarf");
    ck_assert_int_eq(read(watch, &event, sizeof event), -1);
    expect_stacks(collector, "", SAMPLE_STACK_WITHOUT_INLINED);

    expect_counts("app.debug", 1, 0, 0);
    ck_assert_int_eq(read(watch, &event, sizeof event), sizeof event);
    expect_stacks(collector, "", SAMPLE_STACK);
    close(watch);
}
END_TEST

static const char *const scattered[] = {
    GCC C_APP DWZ " && mkdir far && mv common.debug far/renamed",
    GCC SPLIT "-gdwarf-4 " C_APP
              " && mkdir far && dwp -e app -o far/app.dwp && rm *.dwo && " DETACH("app"),
};

START_TEST(companions_are_found_among_the_arguments)
{
    g_autoptr(Program) program = build("app", scattered[_i]);
    g_autoptr(Collector) collector = collector_start("");

    upload_sample(collector, program);
    expect_command(1, "together with", "fieldprof symbols add far");
    expect_command(0, "partial-dwarf; add it together with", "fieldprof symbols add app.debug");
    expect_counts("app.debug far", 1, 0, 0);
    expect_stacks(collector, "", SAMPLE_STACK);
}
END_TEST

/* pprof counts from the start of the file, where the reporter counts from the load address. */
START_TEST(an_imported_pprof_is_named_too)
{
    g_autoptr(Program) program = build("app", GCC "-fuse-ld=lld " C_APP " && " DETACH("app"));
    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(Profile) profile = profile_of_version("1");
    const struct mark *mark = find_mark(program, "outer;middle;inner");

    ck_assert_uint_ne(mark->file_offset, mark->address);
    add_sample(profile, node_at(profile, ROOT_NODE, program, mark->file_offset), 1);
    profile->tree->modules[1].file_offsets = true;
    ck_assert(profile_validate(profile, NULL));

    g_autoptr(GBytes) body = pprof_write(profile);

    json_decref(collector_post(collector, "profiles", g_bytes_get_data(body, NULL),
                               g_bytes_get_size(body)));
    expect_counts("app.debug", 1, 0, 0);
    expect_stacks(collector, "", "outer;middle;inner 1\n");
}
END_TEST

static void expect_missing(const json_t *reply, size_t row, const struct program *program,
                           int64_t self_ms, int64_t total_ms)
{
    const json_t *build = json_array_get(json_object_get(reply, "missing"), row);

    ck_assert_str_eq(member_text(build, "build_id"), program->build_id);
    ck_assert_str_eq(member_text(build, "module"), program->name);
    ck_assert_int_eq(member_integer(build, "self"), self_ms * NS_PER_MS);
    ck_assert_int_eq(member_integer(build, "total"), total_ms * NS_PER_MS);
}

START_TEST(missing_builds_are_listed_by_the_time_they_hide)
{
    g_autoptr(Program) app = build("app", GCC C_APP);
    g_autoptr(Program) library =
        build("lib.so", GCC "-shared -fPIC " PLAIN " -o lib.so && " DETACH("lib.so"));
    g_autoptr(Collector) collector = collector_start("");
    struct profile *profile = profile_of_version("1");

    add_marked_sample(profile, 1, app, "main", library, "outer", app, "helper", NULL);
    add_marked_sample(profile, 2, app, "main", library, "other_file", NULL);
    add_marked_sample(profile, 4, app, "main", library, "other_file", library, "helper", NULL);
    upload(collector, profile);

    json_auto_t *before = collector_get(collector, "symbols/missing");

    ck_assert_int_eq(member_integer(before, "count"), 2);
    expect_missing(before, 0, library, 6, 7);
    expect_missing(before, 1, app, 1, 7);
    expect_command(0, "1 of 2 missing", "fieldprof symbols missing --limit 1");
    expect_command(0, "\"missing\":[]", "fieldprof symbols missing --json version=2");
    expect_command(0, "it is stripped", "fieldprof symbols add app lib.so");

    json_auto_t *after = shell_json("fieldprof symbols missing --json");

    ck_assert_int_eq(member_integer(after, "count"), 1);
    expect_missing(after, 0, library, 4, 5);
    expect_command(0, "exports", "fieldprof symbols missing");
    expect_counts("lib.so.debug", 1, 0, 0);
    expect_command(0, "No symbols are missing", "fieldprof symbols missing");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("adding");
    TCase *test_case = suite_add_case(suite, "adding");

    tcase_add_test(test_case, symbols_may_come_first_and_need_no_collector);
    tcase_add_test(test_case, a_folder_is_searched_whatever_its_files_are_called);
    tcase_add_test(test_case, only_an_admin_adds_and_what_is_known_is_not_sent);
    tcase_add_loop_test(test_case, a_posted_file_may_be_compressed, 0, G_N_ELEMENTS(packers));
    tcase_add_test(test_case, another_build_of_the_same_code_names_nothing);
    tcase_add_loop_test(test_case, code_stands_in_for_a_missing_build_id, 0, 3);
    tcase_add_loop_test(test_case, no_path_in_a_posted_file_is_opened, 0, G_N_ELEMENTS(companions));
    tcase_add_loop_test(test_case, companions_are_found_among_the_arguments, 0,
                        G_N_ELEMENTS(scattered));
    tcase_add_test(test_case, an_imported_pprof_is_named_too);
    tcase_add_test(test_case, missing_builds_are_listed_by_the_time_they_hide);
    return suite;
}
