#include "server/cli/client.h"
#include "server/cli/output.h"
#include "server/cli/store_options.h"

static void show_deleted(struct invocation *invocation, const json_t *reply)
{
    print_line(stdout, "%s %s.",
               invocation_switch(invocation, "dry_run") ? "Would delete" : "Deleted",
               readable_count(member_integer(reply, "selected"), "profile").text);
}

static void show_check(struct invocation *invocation, const json_t *reply)
{
    const json_t *problems = json_object_get(reply, "problems");

    (void)invocation;
    for (size_t i = 0; i < json_array_size(problems); i++)
        print_line(stdout, "%s", json_string_value(json_array_get(problems, i)));
    print_line(stdout, "Checked %s: %s.",
               readable_count(member_integer(reply, "profiles"), "profile").text,
               json_array_size(problems) ? readable_count(json_array_size(problems), "problem").text
                                         : "all is well");
}

static bool run_check(struct invocation *invocation, GError **error)
{
    json_auto_t *reply = invocation_ask(invocation, error);

    if (!reply)
        return false;
    invocation_show(invocation, reply);
    invocation->exit_status = json_array_size(json_object_get(reply, "problems")) > 0;
    return true;
}

static void show_rebuilt(struct invocation *invocation, const json_t *reply)
{
    (void)invocation;
    (void)reply;
    print_line(stdout, "Rebuilt the rollups.");
}

static bool run_backup(struct invocation *invocation, GError **error)
{
    struct store_options options;

    if (request_text(&invocation->given, "url"))
        return refuse(error, ERROR_BAD_INPUT,
                      "backup copies a file: run it on the collector's machine, with --db");
    if (!invocation_store_options(invocation, &options, error))
        return false;
    options.read_only = true;

    g_autoptr(Store) store = store_open(&options, error);

    if (!store || !store_backup(store, invocation->arguments[0], error))
        return false;
    print_line(stdout, "Copied %s to %s.", options.path, invocation->arguments[0]);
    return true;
}

static void add_limit_cell(struct table *table, const json_t *limits, const char *name)
{
    if (json_object_get(limits, name))
        table_cell(table, "%g", member_number(limits, name));
    else
        table_cell(table, "-");
}

static void show_sampling(struct invocation *invocation, const json_t *reply)
{
    json_t *products = json_object_get(reply, "products");
    const char *product = NULL;
    json_t *limits = NULL;

    (void)invocation;
    if (json_object_size(products) == 0) {
        print_line(stdout, "No product's sampling is limited.");
        return;
    }

    struct table *table = table_new("PRODUCT|>HZ|>DUTY|>FRACTION|PAUSED");

    json_object_foreach (products, product, limits) {
        table_cell(table, "%s", product);
        add_limit_cell(table, limits, "hz");
        add_limit_cell(table, limits, "duty");
        add_limit_cell(table, limits, "fraction");
        table_cell(table, "%s", member_is_true(limits, "paused") ? "yes" : "no");
    }
    table_finish(table, stdout);
}

const struct command admin_commands[] = {
    {
        .name = "sampling list",
        .summary = "List the limits that reporters are told",
        .operation = "GET sampling",
        .show = show_sampling,
    },
    {
        .name = "sampling set",
        .arguments = "PRODUCT",
        .summary = "Lower or pause a product's sampling",
        .description =
            "Reporters learn the limits from the reply to their next upload, and never sample more "
            "than their host asked. The options replace the product's limits; giving none lifts "
            "them.",
        .examples = "fieldprof sampling set editor --fraction 0.1\n"
                    "fieldprof sampling set editor",
        .operation = "POST sampling",
        .argument_parameters = {"product"},
        .show = show_sampling,
    },
    {
        .name = "delete",
        .arguments = "[SELECTOR]",
        .summary = "Delete profiles",
        .description = "A profile goes whole if the selector matches any of its threads. Its part "
                       "in the rollups, and the stacks and labels that only it used, go with it, "
                       "and the file shrinks.",
        .examples = "fieldprof delete install=5f0c6d2e9a714b38a1c4e07d2b96f813\n"
                    "fieldprof delete --until now-90d --dry-run",
        .operation = "DELETE profiles",
        .argument_parameters = {"q"},
        .show = show_deleted,
    },
    {
        .name = "backup",
        .arguments = "FILE",
        .summary = "Copy the database, also while a collector runs",
        .description = "The copy is one consistent file, and opens like any other with --db.",
        .run = run_backup,
    },
    {
        .name = "check",
        .summary = "Look for damage in the database",
        .description = "Reads every page and every profile, and compares the rollups with the "
                       "profiles. Exits with 1 if anything is wrong.",
        .operation = "GET check",
        .show = show_check,
        .run = run_check,
    },
    {
        .name = "rebuild",
        .summary = "Make the rollups anew from the profiles",
        .description = "Queries stay right meanwhile, but are slower. The SQL views are incomplete "
                       "until it ends.",
        .operation = "POST rebuild",
        .show = show_rebuilt,
    },
    {0},
};
