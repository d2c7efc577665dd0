/* Runs every host alone, linked and preloaded. CK_RUN_CASE=NAME picks one.
 *
 * Windows are short and follow each other at once, so that the reporter is always sampling,
 * spooling or uploading. A host is kept in its difficult state until the collector has a stack that
 * was sampled in it. The preloaded runs are refused perf events, so that they sample by signal. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/hosts/watchdog.h"
#include "tests/support/collector.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define HOSTS TOP_BUILD_DIR "/tests/hosts"
#define PRELOAD TOP_BUILD_DIR "/.libs/libfieldprof-preload.so"
#define QUOTED_BYTES 2500

struct host {
    char *name;
    const char *program;
    GKeyFile *traits;
};

static GArray *hosts;

/* Holds every host's symbols, and is copied for each test. */
static char *first_database;

static const char *trait(const struct host *host, const char *name)
{
    g_autofree char *value = g_key_file_get_value(host->traits, host->name, name, NULL);

    return value && *value ? g_intern_string(value) : NULL;
}

static bool has_network(const struct host *host, const char *kind)
{
    return g_strcmp0(trait(host, "network"), kind) == 0;
}

/* One a line, largest first. */
static char *delivered_stacks(const struct collector *collector)
{
    json_t *reply = collector_get(collector, "callstacks?metric=wall&limit=0");
    GString *text = g_string_new(NULL);
    size_t row;
    size_t depth;
    json_t *stack;
    json_t *frame;

    json_array_foreach (json_object_get(reply, "callstacks"), row, stack) {
        json_array_foreach (json_object_get(stack, "frames"), depth, frame)
            g_string_append_printf(text, depth ? ";%s" : "%s", json_string_value(frame));
        g_string_append_c(text, '\n');
    }
    json_decref(reply);
    return g_string_free(text, FALSE);
}

static bool matches(const char *pattern, const char *stacks)
{
    return g_regex_match_simple(pattern, stacks, G_REGEX_MULTILINE, 0);
}

static bool has_arrived(const struct collector *collector, const char *pattern)
{
    g_autofree char *stacks = delivered_stacks(collector);

    return !pattern || matches(pattern, stacks);
}

static void assert_arrived(const struct collector *collector, const char *pattern)
{
    g_autofree char *stacks = delivered_stacks(collector);

    ck_assert_msg(!pattern || matches(pattern, stacks), "nothing like %s was delivered:\n%.*s",
                  pattern, QUOTED_BYTES, stacks);
}

static bool has_connection(const struct collector *collector)
{
    g_autofree char *established = g_strdup_printf(" 0100007F:%04X 01 ", collector->port);
    g_autofree char *sockets = NULL;

    ck_assert(g_file_get_contents("/proc/net/tcp", &sockets, NULL, NULL));
    return strstr(sockets, established) != NULL;
}

static bool is_far_enough(const struct host *host, const struct collector *collector)
{
    if (has_network(host, "upload hangs"))
        return has_connection(collector);
    if (has_network(host, "look-up hangs"))
        return access("looking-up", F_OK) == 0;
    return has_arrived(collector, trait(host, "shows"));
}

static GStrvBuilder *variables_for(const struct host *host)
{
    GStrvBuilder *variables = g_strv_builder_new();
    const char *setting = trait(host, "setting");

    g_strv_builder_add(variables, "PATH=/usr/bin:/bin");
    if (setting)
        g_strv_builder_add(variables, setting);
    return variables;
}

static void add_reporter_variables(GStrvBuilder *variables, const struct host *host,
                                   const char *url)
{
    g_autofree char *destination = g_strconcat("FIELDPROF_URL=", url, NULL);
    g_autofree char *state = g_strconcat("XDG_STATE_HOME=", g_getenv("XDG_STATE_HOME"), NULL);

    g_strv_builder_add_many(variables, destination, state, "FIELDPROF_PRODUCT=host",
                            "FIELDPROF_HZ=1000", "FIELDPROF_STARTUP_MS=50",
                            "FIELDPROF_WINDOW_MS=50", "FIELDPROF_DUTY=1", NULL);
    if (has_network(host, "look-up hangs"))
        g_strv_builder_add(variables, "LD_AUDIT=" HOSTS "/plugins/.libs/hung_resolver.so");
}

static void check_what_remains(const struct host *host, const struct collector *collector,
                               const char *url)
{
    const char *setting = trait(host, "setting");
    const char *never = trait(host, "never");

    /* A child may still be ending, and hold a file of the spool. */
    shell_ok("for try in 1 2 3 4 5; do env %s '%s/fieldprof-flush' --url %s && exit; sleep 1; done;"
             "exit 1",
             setting ? setting : "", TOP_BUILD_DIR, url);
    assert_arrived(collector, trait(host, "shows"));
    assert_arrived(collector, trait(host, "spools"));
    ck_assert_msg(!never || !has_arrived(collector, never), "a stack like %s was delivered", never);
}

static void run_profiled(const struct host *host, const char *program, const char *preload)
{
    shell_ok("cp '%s' fieldprof.db", first_database);

    g_autoptr(Collector) collector = collector_start("");
    g_autoptr(GStrvBuilder) variables = variables_for(host);
    g_autofree char *url = trait(host, "network")
                               ? g_strdup_printf("http://localhost:%u", collector->port)
                               : g_strdup(collector->url);
    bool got_far = false;

    add_reporter_variables(variables, host, url);
    if (preload)
        g_strv_builder_add(variables, preload);
    if (has_network(host, "upload hangs"))
        kill(collector->pid, SIGSTOP);

    struct watched watched = watched_start(program, host->name, variables, preload != NULL);

    for (bool may_wait = true; may_wait && !got_far; got_far = is_far_enough(host, collector))
        may_wait = watched_pause(&watched);
    watched_release(&watched);
    kill(collector->pid, SIGCONT);
    check_what_remains(host, collector, url);
    ck_assert_msg(got_far, "it uploaded nothing of use while it ran");
}

static const struct host *host_at(int index)
{
    return &g_array_index(hosts, struct host, index);
}

static char *linked_program(const struct host *host)
{
    return g_strconcat(host->program, "-linked", NULL);
}

START_TEST(alone)
{
    const struct host *host = host_at(_i);
    g_autoptr(GStrvBuilder) variables = variables_for(host);
    g_autofree char *program =
        trait(host, "calls_reporter") ? linked_program(host) : g_strdup(host->program);

    g_strv_builder_add_many(variables, "FIELDPROF_DISABLE=1", "HOST_RUN_MS=50", NULL);

    struct watched watched = watched_start(program, host->name, variables, false);

    watched_release(&watched);
}
END_TEST

START_TEST(linked)
{
    g_autofree char *program = linked_program(host_at(_i));

    run_profiled(host_at(_i), program, NULL);
}
END_TEST

START_TEST(preloaded)
{
    run_profiled(host_at(_i), host_at(_i)->program, "LD_PRELOAD=" PRELOAD);
}
END_TEST

/* Check's assertions can't be used before the tests run. */
static char *output_before_tests(const char *command)
{
    char *arguments[] = {"/bin/sh", "-c", (char *)command, NULL};
    char *output = NULL;
    int status = -1;

    g_spawn_sync(NULL, arguments, NULL, 0, NULL, NULL, &output, NULL, &status, NULL);
    if (status)
        g_error("this failed: %s", command);
    return output;
}

static void add_hosts_of(const char *program)
{
    g_autofree char *command = g_strdup_printf("'%s-linked' --list", program);
    g_autofree char *list = output_before_tests(command);
    GKeyFile *traits = g_key_file_new();

    if (!g_key_file_load_from_data(traits, list, -1, 0, NULL))
        g_error("%s gave no list", program);

    g_autofree char **names = g_key_file_get_groups(traits, NULL);

    for (char **name = names; *name; name++)
        g_array_append_vals(hosts, &(struct host){*name, program, traits}, 1);
}

static void make_first_database(void)
{
    first_database = g_build_filename(suite_directory(), "symbols.db", NULL);

    g_autofree char *command = g_strdup_printf("cd '" HOSTS "' && '" FIELDPROF_PROGRAM
                                               "' symbols add --db '%s' host host-linked host-cxx "
                                               "host-cxx-linked plugins/.libs/*.so $(ldd host-cxx "
                                               "| grep -oE '/[^ ]*/lib(c|stdc..)[.]so[^ ]*')",
                                               first_database);

    g_free(output_before_tests(command));
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("hosts");

    hosts = g_array_new(FALSE, FALSE, sizeof(struct host));
    add_hosts_of(HOSTS "/host");
    add_hosts_of(HOSTS "/host-cxx");
    make_first_database();
    for (int i = 0; i < (int)hosts->len; i++) {
        TCase *test_case = suite_add_case(suite, host_at(i)->name);

        tcase_add_loop_test(test_case, alone, i, i + 1);
        tcase_add_loop_test(test_case, linked, i, i + 1);
        if (!trait(host_at(i), "calls_reporter"))
            tcase_add_loop_test(test_case, preloaded, i, i + 1);
    }
    return suite;
}
