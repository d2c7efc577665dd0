/* top, tree, summary, profiles and labels. */
#include "server/cli/client.h"
#include "server/cli/output.h"
#include "server/cli/tree.h"

#include <string.h>

#define TOP_ROWS "25"
#define PROFILE_ROWS "20"
#define VALUE_ROWS "100"
#define VALUES_PER_LABEL "5"
#define TIME_TO_THE_SECOND 19 /* characters of RFC 3339 */

static void print_lines(const json_t *reply)
{
    json_t *lines = json_object_get(reply, "lines");
    json_t *line = NULL;
    size_t i = 0;

    if (json_array_size(lines) == 0) {
        print_line(stdout, "No samples are in %s.", member_text(reply, "function"));
        return;
    }

    struct table *table = table_new(">SELF|>%|>TOTAL|>%|LINE");

    json_array_foreach (lines, i, line) {
        table_value_cells(table, member_number(line, "self"), reply);
        table_value_cells(table, member_number(line, "total"), reply);
        if (member_integer(line, "line"))
            table_cell(table, "%s:%" G_GINT64_FORMAT, member_text(line, "file"),
                       member_integer(line, "line"));
        else
            table_cell(table, "(no line information)");
    }
    table_finish(table, stdout);
}

static void show_top(struct invocation *invocation, const json_t *reply)
{
    if (!print_head(stdout, reply))
        return;
    putchar('\n');
    if (invocation_switch(invocation, "lines")) {
        print_lines(reply);
        return;
    }
    print_functions(stdout, reply);
    print_rest(reply, "count", "functions");
}

static bool run_top(struct invocation *invocation, GError **error)
{
    const char *function = request_text(&invocation->given, "lines");
    g_autoptr(Client) client = client_open(invocation, CLIENT_READS, error);

    if (!client)
        return false;
    invocation_default_limit(invocation, TOP_ROWS);
    if (function)
        parameters_set(invocation->given.parameters, "function", function);

    json_auto_t *reply =
        invocation_ask_client(invocation, client, function ? "GET lines" : "GET functions", error);

    if (!reply)
        return false;
    invocation_show(invocation, reply);
    if (invocation_switch(invocation, "json") || member_integer(reply, "profiles") == 0)
        return true;

    json_auto_t *summary = invocation_ask_client(invocation, client, "GET summary", error);

    if (!summary)
        return false;
    putchar('\n');
    print_quality(stdout, summary);
    return true;
}

static void show_summary(struct invocation *invocation, const json_t *reply)
{
    json_t *losses = json_object_get(json_object_get(reply, "quality"), "losses");
    const char *name = NULL;
    json_t *entry = NULL;

    (void)invocation;
    if (!print_head(stdout, reply))
        return;

    struct table *table = table_new("METRIC|>TOTAL|>PROFILES");

    json_object_foreach (json_object_get(reply, "metrics"), name, entry) {
        table_cell(table, "%s%s", name, member_is_true(entry, "gauge") ? " (mean)" : "");
        table_cell(table, "%s",
                   readable_value(member_number(entry, "total"), member_text(entry, "unit")).text);
        table_cell(table, "%s", readable_value(member_number(entry, "profiles"), UNIT_COUNT).text);
    }
    putchar('\n');
    table_finish(table, stdout);
    putchar('\n');
    print_quality(stdout, reply);
    json_object_foreach (losses, name, entry)
        print_line(stdout, "Lost: %s %s", name,
                   readable_value(json_number_value(entry), UNIT_COUNT).text);
}

/* The metric that a query of this profile would default to. */
static void add_total_cell(struct table *table, json_t *metrics)
{
    if (json_object_get(metrics, "cpu"))
        table_cell(table, "%s", readable_value(member_number(metrics, "cpu"), UNIT_TIME).text);
    else
        table_cell(table, "%s", readable_count(member_integer(metrics, "samples"), "sample").text);
}

static void show_profiles(struct invocation *invocation, const json_t *reply)
{
    static const char *const labels[] = {"product", "version", "process", "trigger"};
    json_t *profiles = json_object_get(reply, "profiles");
    json_t *profile = NULL;
    size_t i = 0;

    (void)invocation;
    if (json_array_size(profiles) == 0) {
        print_head(stdout, NULL);
        return;
    }

    struct table *table = table_new("ID|TIME (UTC)|>LENGTH|>CPU|PRODUCT|VERSION|PROCESS|TRIGGER");

    json_array_foreach (profiles, i, profile) {
        table_cell(table, "%s", member_text(profile, "id"));
        table_cell(table, "%.*s", TIME_TO_THE_SECOND, member_text(profile, "time"));
        table_cell(table, "%s", readable_value(member_number(profile, "duration"), UNIT_TIME).text);
        add_total_cell(table, json_object_get(profile, "metrics"));
        for (size_t j = 0; j < G_N_ELEMENTS(labels); j++)
            table_cell(table, "%s", member_text(json_object_get(profile, "labels"), labels[j]));
    }
    table_finish(table, stdout);
    print_rest(reply, "count", "profiles");
}

static bool run_profiles(struct invocation *invocation, GError **error)
{
    invocation_default_limit(invocation, PROFILE_ROWS);
    return invocation_ask_and_show(invocation, error);
}

static void show_values(struct invocation *invocation, const json_t *reply)
{
    struct table *table = table_new(">PROFILES|VALUE");
    json_t *value = NULL;
    size_t i = 0;

    (void)invocation;
    json_array_foreach (json_object_get(reply, "values"), i, value) {
        double profiles = json_number_value(json_array_get(json_object_get(reply, "profiles"), i));

        table_cell(table, "%s", readable_value(profiles, UNIT_COUNT).text);
        table_cell(table, "%s", json_string_value(value));
    }
    table_finish(table, stdout);
    print_rest(reply, "count", "values");
}

static bool add_label_row(struct table *table, struct invocation *invocation, struct client *client,
                          const char *name, GError **error)
{
    /* Random ids tell a reader nothing, and counting them would read every profile. */
    if (g_str_equal(name, "install") || g_str_equal(name, "run")) {
        table_cell(table, "%s", name);
        table_cell(table, "-");
        table_cell(table, "(ids; `fieldprof labels %s` lists them)", name);
        return true;
    }
    parameters_set(invocation->given.parameters, "name", name);

    json_auto_t *reply = invocation_ask_client(invocation, client, "GET labels/{name}", error);
    g_autoptr(GString) list = g_string_new(NULL);
    json_t *value = NULL;
    size_t i = 0;

    json_array_foreach (json_object_get(reply, "values"), i, value)
        g_string_append_printf(list, "%s%s", i ? ", " : "", json_string_value(value));
    table_cell(table, "%s", name);
    table_cell(table, "%s", readable_value(member_number(reply, "count"), UNIT_COUNT).text);
    table_cell(table, "%s%s", list->str,
               member_integer(reply, "count") > (int64_t)i ? ", ..." : "");
    return reply;
}

static bool print_labels(struct invocation *invocation, struct client *client, const json_t *reply,
                         GError **error)
{
    struct table *table = table_new("LABEL|>VALUES|MOST USED");
    bool succeeded = true;
    json_t *name = NULL;
    size_t i = 0;

    invocation_default_limit(invocation, VALUES_PER_LABEL);
    json_array_foreach (json_object_get(reply, "labels"), i, name)
        succeeded =
            succeeded && add_label_row(table, invocation, client, json_string_value(name), error);
    table_finish(table, stdout);
    return succeeded;
}

static bool run_labels(struct invocation *invocation, GError **error)
{
    const char *name = request_text(&invocation->given, "name");
    g_autoptr(Client) client = client_open(invocation, CLIENT_READS, error);

    if (!client)
        return false;
    /* With no NAME, the first argument is the selector. */
    if (name && invocation->argument_count == 1 && strpbrk(name, "=~{")) {
        parameters_set(invocation->given.parameters, "q", name);
        name = NULL;
    }
    if (name)
        invocation_default_limit(invocation, VALUE_ROWS);

    json_auto_t *reply =
        invocation_ask_client(invocation, client, name ? "GET labels/{name}" : "GET labels", error);

    if (reply && !name && !invocation_switch(invocation, "json"))
        return print_labels(invocation, client, reply, error);
    if (reply)
        invocation_show(invocation, reply);
    return reply;
}

static const struct parameter top_options[] = {
    {"lines", "FUNCTION", "Show the source lines of this function instead"},
    {0},
};

const struct command query_commands[] = {
    {
        .name = "top",
        .arguments = "[SELECTOR]",
        .summary = "List the functions that cost the most",
        .description = "SELF is what was spent in the function itself, and TOTAL includes what it "
                       "called. The last line says how far the data can be trusted.",
        .examples = "fieldprof top 'product=editor,trigger=startup' --from now-7d\n"
                    "fieldprof top --metric blocked --sort total thread=main\n"
                    "fieldprof top --lines parse_document",
        .operation = "GET functions",
        .argument_parameters = {"q"},
        .options = {top_options},
        .show = show_top,
        .run = run_top,
    },
    {
        .name = "tree",
        .arguments = "[SELECTOR]",
        .summary = "Show the call tree",
        .examples = "fieldprof tree trigger=startup --min 2\n"
                    "fieldprof tree --invert --focus malloc",
        .operation = "GET flamegraph",
        .argument_parameters = {"q"},
        .options = {tree_options},
        .show = show_tree,
        .run = run_tree,
    },
    {
        .name = "summary",
        .arguments = "[SELECTOR]",
        .summary = "Show each metric's total, and the quality of the data",
        .operation = "GET summary",
        .argument_parameters = {"q"},
        .show = show_summary,
    },
    {
        .name = "profiles",
        .arguments = "[SELECTOR]",
        .summary = "List profiles, latest first",
        .description = "Any query takes an ID as --profile. --json adds all labels and metrics.",
        .examples = "fieldprof profiles trigger=hang --from now-1d",
        .operation = "GET profiles",
        .argument_parameters = {"q"},
        .show = show_profiles,
        .run = run_profiles,
    },
    {
        .name = "labels",
        .arguments = "[NAME] [SELECTOR]",
        .summary = "List the labels, or the values of one",
        .examples = "fieldprof labels\nfieldprof labels version product=editor",
        .operation = "GET labels/{name}",
        .argument_parameters = {"name", "q"},
        .show = show_values,
        .run = run_labels,
    },
    {0},
};
