/* The collector's own search: debug folders and debuginfod. */
#include "tests/symbols/support.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FILE_IN(folder) "install -D app.debug " BY_BUILD_ID(folder, "app")
#define PATIENCE_MS 60000

START_TEST(the_system_folder_names_libc)
{
    g_autofree char *id =
        g_strchomp(shell_output("readelf -n " LIBC " | sed -n 's/.*Build ID: //p'"));
    g_autofree char *address = shell_output("nm -D " LIBC " | grep ' getpid@'");
    struct program libc = {.name = "libc.so.6", .build_id = id};
    g_autoptr(Collector) collector = collector_start("");
    struct profile *profile = profile_of_version("1");

    add_sample(profile, node_at(profile, ROOT_NODE, &libc, g_ascii_strtoull(address, NULL, 16)), 1);
    upload(collector, profile);
    await_stacks(collector, "getpid 1\n");
}
END_TEST

START_TEST(a_debug_folder_is_searched_again_and_after_a_restart)
{
    g_autoptr(Program) program = build("app", GCC C_APP DWZ " && mkdir debug");
    struct collector *first = collector_start("");

    upload_sample(first, program);
    collector_stop(first);
    shell_ok(FILE_IN("debug"));

    g_autoptr(Collector) collector = collector_start("--debug-dir debug");

    await_stacks(collector, SAMPLE_STACK_WITHOUT_INLINED);
    shell_ok("install -D common.debug " BY_BUILD_ID("debug", "common.debug"));
    await_stacks(collector, SAMPLE_STACK);
    expect_command(1, "not a folder", "fieldprof serve --db other.db --debug-dir nowhere");
}
END_TEST

/* A server on loopback that never answers. */
static int listen_silently(unsigned *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(listener, 8), 0);
    ck_assert_int_eq(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    *port = ntohs(address.sin_port);
    return listener;
}

static bool is_called(int listener, int wait_ms)
{
    return poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, wait_ms) > 0;
}

/* Returns once the search has been past every build uploaded so far: it takes the newest first, so
 * one found build is not enough to tell. */
static void await_search(const struct collector *collector)
{
    for (int round = 0; round < 2; round++) {
        g_autofree char *command = g_strdup_printf(GCC "-Wl,--build-id=0xaabbcc%02d " PLAIN
                                                       " -o probe && install -D probe %s",
                                                   round, BY_BUILD_ID("debug", "probe"));
        g_autoptr(Program) probe = build("probe", command);
        g_autofree char *found =
            g_strdup_printf("grep 'for build aabbcc%02d' collector.log", round);
        struct profile *profile = profile_of_version("probe");

        add_marked_sample(profile, 1, probe, "main", NULL);
        upload(collector, profile);
        await_command(found);
    }
}

START_TEST(nothing_that_an_upload_or_the_environment_names_is_used)
{
    g_autoptr(Program) program = build("app", GCC C_APP " && mkdir debug");
    unsigned port = 0;
    int listener = listen_silently(&port);
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", port);
    char *names[] = {g_canonicalize_filename("app", NULL), g_strdup("app"), g_strdup(url)};

    g_setenv("DEBUGINFOD_URLS", url, true);

    g_autoptr(Collector) collector = collector_start("--debug-dir debug");

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_free(program->name);
        program->name = names[i];
        upload_sample(collector, program);
    }
    /* A file that is kept under another build's id is not that build's. */
    shell_ok(GCC "-O1 " PLAIN " -o app.debug && " FILE_IN("debug"));
    await_search(collector);

    g_autofree char *stacks = stacks_of(collector, "q=version=1");

    assert_contains(stacks, "app+0x");
    ck_assert_ptr_null(strstr(stacks, "main"));
    ck_assert(!is_called(listener, 0));
    close(listener);
}
END_TEST

static void die_with_parent(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Serves the folder `served`, and writes its port to the file `port`. */
static GPid start_debuginfod(void)
{
    char *arguments[] = {"debuginfod", "-F", "-c1", "--database=index.sqlite", "served", NULL};
    char *environment[] = {"LD_PRELOAD=./loopback.so", NULL};
    GPid pid = 0;

    shell_ok("gcc -D_GNU_SOURCE -shared -fPIC src/loopback.c -o loopback.so");
    ck_assert(g_spawn_async(NULL, arguments, environment,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                            die_with_parent, NULL, &pid, NULL));
    await_command("[ -s port ] && " CURL "http://127.0.0.1:$(cat port)/metrics | "
                  "grep -Ec '^thread_work_total.role=.traverse.. 1|^thread_busy.role=.scan.. 0|"
                  "^thread_work_pending.role=.scan.. 0' | grep -x 3");
    return pid;
}

static const struct offer {
    const char *command;
    const char *stack;
} offers[] = {
    {GCC C_APP DWZ " && mkdir served && mv *.debug served", SAMPLE_STACK},
    {GCC "-g0 " C_APP " && mkdir served && cp app served", SAMPLE_STACK_WITHOUT_INLINED},
};

START_TEST(a_named_debuginfod_is_asked)
{
    g_autoptr(Program) program = build("app", offers[_i].command);
    GPid server = start_debuginfod();
    g_autofree char *options = shell_output("url=http://127.0.0.1:$(cat port); "
                                            "echo --debuginfod $url/nothing --debuginfod $url/");
    g_autoptr(Collector) collector = collector_start(options);

    upload_sample(collector, program);
    await_stacks(collector, offers[_i].stack);
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
}
END_TEST

START_TEST(a_silent_server_holds_up_neither_the_folders_nor_the_end)
{
    g_autoptr(Program) program = build("app", GCC C_APP " && mkdir debug");
    unsigned port = 0;
    int listener = listen_silently(&port);
    g_autofree char *options =
        g_strdup_printf("--debug-dir debug --debuginfod http://127.0.0.1:%u", port);

    g_autoptr(Collector) collector = collector_start(options);

    upload_sample(collector, program);
    ck_assert(is_called(listener, PATIENCE_MS));

    int64_t start = g_get_monotonic_time();

    await_search(collector);
    ck_assert_int_eq(collector_end(collector, SIGTERM), 0);
    /* The server would be given 90 s. */
    ck_assert_int_lt(g_get_monotonic_time() - start, PATIENCE_MS * G_TIME_SPAN_MILLISECOND);
    close(listener);
    expect_command(1, "http://", "fieldprof serve --debuginfod file:///tmp");
}
END_TEST

START_TEST(a_server_that_sends_another_build_is_not_believed)
{
    g_autoptr(Program) program = build("app", GCC C_APP " && " GCC "-O1 " PLAIN " -o other");
    g_autoptr(GBytes) other = read_bytes("other");
    unsigned port = 0;
    int listener = listen_silently(&port);
    g_autofree char *options = g_strdup_printf("--debuginfod http://me:secret@127.0.0.1:%u", port);
    char request[BUFSIZ] = "";

    g_autoptr(Collector) collector = collector_start(options);

    upload_sample(collector, program);

    int connection = accept(listener, NULL, NULL);

    ck_assert_int_gt(read(connection, request, sizeof request - 1), 0);
    assert_contains(request, program->build_id);
    ck_assert(send_text(connection, "HTTP/1.0 200 OK\r\n\r\n"));
    ck_assert_int_eq(write(connection, g_bytes_get_data(other, NULL), g_bytes_get_size(other)),
                     g_bytes_get_size(other));
    close(connection);
    await_command("grep 'another build' collector.log");
    shell_ok("! grep secret collector.log");
    expect_unnamed(collector, program);
    close(listener);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("search");
    TCase *test_case = suite_add_case(suite, "search");

    g_setenv("no_proxy", "*", true);
    tcase_add_test(test_case, the_system_folder_names_libc);
    tcase_add_test(test_case, a_debug_folder_is_searched_again_and_after_a_restart);
    tcase_add_test(test_case, nothing_that_an_upload_or_the_environment_names_is_used);
    tcase_add_loop_test(test_case, a_named_debuginfod_is_asked, 0, G_N_ELEMENTS(offers));
    tcase_add_test(test_case, a_silent_server_holds_up_neither_the_folders_nor_the_end);
    tcase_add_test(test_case, a_server_that_sends_another_build_is_not_believed);
    return suite;
}
