/* fieldprof run: profiles a program that knows nothing of the reporter. */
#include "server/cli/output.h"
#include "server/cli/run_deliver.h"
#include "server/cli/run_program.h"
#include "server/profile/profile.h"

#include <string.h>

#define SUMMARY_FUNCTION_COUNT "10"

static const struct parameter run_options[] = {
    {"quiet", NULL, "Print no summary"},
    {0},
};

/* Opening it now shows a mistake before the program runs. It is closed again, so that others can
 * use the database meanwhile. */
static char *check_destination(const struct invocation *invocation, GError **error)
{
    g_autoptr(Client) client = client_open(invocation, CLIENT_WRITES, error);

    if (!client)
        return NULL;
    if (strstr(client_place(client), "://"))
        return g_strdup(client_place(client));
    return g_canonicalize_filename(client_place(client), NULL);
}

static char *run_selector(const struct run_delivery *delivery)
{
    g_autofree char **installs = (char **)g_hash_table_get_keys_as_array(delivery->installs, NULL);
    g_autofree char *choices = g_strjoinv("|", installs);

    return g_strdup_printf("install%s\"%s\"", g_strv_length(installs) == 1 ? "=" : "=~", choices);
}

static json_t *ask(struct client *client, const char *path, const char *selector, const char *limit)
{
    g_autoptr(GHashTable) parameters = parameters_new();

    parameters_set(parameters, "q", selector);
    if (limit)
        parameters_set(parameters, "limit", limit);
    return client_json(
        client, &(struct call){.method = "GET", .path = path, .parameters = parameters}, NULL);
}

static struct readable metric_total(const json_t *summary, const char *metric)
{
    const json_t *metrics = json_object_get(summary, "metrics");

    return readable_value(member_number(json_object_get(metrics, metric), "total"), UNIT_TIME);
}

/* A token that may only upload gets the first line alone. */
static void print_summary(struct client *client, const struct run_delivery *delivery,
                          const struct program_end *end)
{
    g_autofree char *selector = run_selector(delivery);
    json_auto_t *summary = ask(client, "summary", selector, NULL);
    json_auto_t *functions =
        summary ? ask(client, "functions", selector, SUMMARY_FUNCTION_COUNT) : NULL;

    print_notice("%s stored in %s", readable_count(delivery->profiles, "profile").text,
                 client_place(client));
    if (!functions)
        return;
    print_line(stderr,
               "CPU %s (the kernel counted %s, with the reporter's own), blocked %s, idle %s",
               metric_total(summary, "cpu").text, readable_value(end->cpu_ns, UNIT_TIME).text,
               metric_total(summary, "blocked").text, metric_total(summary, "idle").text);
    if (member_number(functions, "total") >
        member_number(json_object_get(summary, "quality"), "unsampled")) {
        print_functions(stderr, functions);
        print_quality(stderr, summary);
    } else {
        print_line(stderr, "That is too little CPU time for a sample. For its waits: fieldprof top "
                           "--metric blocked");
    }
    print_line(stderr, "To select this run: '%s'", selector);
}

static void deliver_earlier_runs(struct client *client, const char *destination, bool quiet)
{
    g_autoptr(GPtrArray) folders = run_folders_left(destination);
    g_auto(RunDelivery) delivery = {0};

    for (guint i = 0; i < folders->len; i++)
        run_deliver(client, folders->pdata[i], &delivery, NULL);
    if (delivery.profiles && !quiet)
        print_notice("delivered %s that earlier runs had left",
                     readable_count(delivery.profiles, "profile").text);
}

static void report(const struct invocation *invocation, const char *destination,
                   const struct run_folder *folder, const struct program_end *end)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_open(invocation, CLIENT_WRITES, &error);
    g_auto(RunDelivery) delivery = {0};
    bool quiet = invocation_switch(invocation, "quiet");

    if (!client || !run_deliver(client, folder, &delivery, &error)) {
        print_notice("%s", error->message);
        print_notice("the profiles are kept in %s, and %s", folder->path,
                     folder->temporary ? "`fieldprof import` can store them from there"
                                       : "the next run to this destination delivers them");
        return;
    }
    deliver_earlier_runs(client, destination, quiet);
    if (!delivery.profiles)
        print_notice("%s gave no profile: it is statically linked or set-user-id, it was killed "
                     "within its first second, or a FIELDPROF_ variable kept the reporter off",
                     invocation->arguments[0]);
    else if (!quiet)
        print_summary(client, &delivery, end);
}

static bool run(struct invocation *invocation, GError **error)
{
    g_auto(Labels) labels = {0};
    g_autofree char *destination =
        invocation_labels(invocation, &labels, error) ? check_destination(invocation, error) : NULL;
    g_autoptr(RunFolder) folder = destination ? run_folder_new(destination, error) : NULL;
    struct program_end end;

    if (!folder)
        return false;

    g_auto(GStrv) environment =
        run_environment(invocation->arguments[0], folder->path, &labels, error);

    if (!environment || !run_program(invocation->arguments, environment, &end, error)) {
        if (environment)
            invocation->exit_status =
                (*error)->code == ERROR_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
        run_folder_remove(folder);
        return false;
    }
    report(invocation, destination, folder, &end);
    invocation->exit_status = run_end_alike(&end);
    return true;
}

const struct command run_commands[] = {
    {
        .name = "run",
        .arguments = "PROGRAM [ARG...]",
        .summary = "Profile a program and its children, with no need to rebuild it",
        .description = "Samples the whole run, unless FIELDPROF_DUTY is set. Once the program and "
                       "its children have ended, it stores their profiles and symbols, prints a "
                       "summary on standard error, and exits as the program did.\n"
                       "If the destination can't be reached, the profiles are kept, and the next "
                       "run delivers them. The reporter's variables, such as FIELDPROF_HZ, apply.",
        .examples = "fieldprof run -- xz -T2 -k big.tar\n"
                    "fieldprof run --product server --version 2.1 --label build=debug -- ./server\n"
                    "FIELDPROF_HZ=1000 fieldprof run --url http://localhost:7171 -- make -j4",
        .options = {label_options, run_options},
        .takes_command_line = true,
        .run = run,
    },
    {0},
};
