#include "server/cli/analysis.h"

#include "server/profile/function_name.h"

/* The rows that people get unless they give --limit. */
#define SHORT_TABLE "20"

void print_notes(const json_t *reply)
{
    const json_t *notes = json_object_get(reply, "notes");

    for (size_t i = 0; i < json_array_size(notes); i++)
        print_line(stdout, "%s", json_string_value(json_array_get(notes, i)));
}

void append_function(GString *text, const char *name)
{
    g_autofree char *brief = function_brief(name ?: "");

    g_string_append(text, brief);
}

struct readable readable_member(const json_t *object, const char *name, const char *unit)
{
    return readable_value(member_number(object, name), unit);
}

struct readable readable_change(const json_t *object, const char *name, const char *unit)
{
    struct readable readable;

    g_snprintf(readable.text, sizeof readable.text, "%s%s",
               member_number(object, name) > 0 ? "+" : "",
               readable_member(object, name, unit).text);
    return readable;
}

static bool run_briefly(struct invocation *invocation, GError **error)
{
    invocation_default_limit(invocation, SHORT_TABLE);
    return invocation_ask_and_show(invocation, error);
}

static bool run_diff(struct invocation *invocation, GError **error)
{
    json_auto_t *reply = invocation_ask(invocation, error);

    if (!reply)
        return false;
    invocation_show(invocation, reply);
    if (member_is_true(json_object_get(reply, "gate"), "failed"))
        invocation->exit_status = EXIT_FAILURE;
    return true;
}

static const struct parameter diff_options[] = {
    {"paths", NULL, "Show call paths instead of functions"},
    {0},
};

const struct command analysis_commands[] = {
    {
        .name = "landmarks",
        .arguments = "[SELECTOR]",
        .summary = "List the functions at which profiles branch",
        .description = "A landmark is a function that, in some profile, has at least two callees "
                       "of at least --min each. Those of the most profiles come first.",
        .examples = "fieldprof landmarks trigger=startup --min 50ms",
        .operation = "GET landmarks",
        .argument_parameters = {"q"},
        .show = show_landmarks,
    },
    {
        .name = "spread",
        .arguments = "FUNCTION [SELECTOR]",
        .summary = "Show how a function's time varies over profiles, and the outliers",
        .description = "A profile without the function counts as zero. An empty FUNCTION stands "
                       "for each profile's total.",
        .examples = "fieldprof spread load_settings trigger=startup --metric wall",
        .operation = "GET spread",
        .argument_parameters = {"function", "q"},
        .show = show_spread,
        .run = run_briefly,
    },
    {
        .name = "peers",
        .arguments = "ID [SELECTOR]",
        .summary = "Show how one profile differs from others like it",
        .description = "Without a SELECTOR, its peers are the profiles of the same product, "
                       "version, process and trigger.",
        .operation = "GET peers/{id}",
        .argument_parameters = {"id", "q"},
        .show = show_peers,
    },
    {
        .name = "diff",
        .arguments = "BASE CANDIDATE",
        .summary = "Compare two selections of profiles, and find the cause of a change",
        .description = "BASE and CANDIDATE are selectors. Changes are per profile, with 95% "
                       "intervals. Each side needs 3 installs, or 3 runs of one install.\n"
                       "With --fail-over, the exit status is 1 if the total or a function grew "
                       "significantly and by more than that percentage. A function that is under "
                       "a tenth of the total is measured against that tenth.",
        .examples = "fieldprof diff version=1.4,trigger=startup version=1.5,trigger=startup\n"
                    "fieldprof diff commit=a1b2c3d commit=e4f5a6b --fail-over 5",
        .operation = "GET diff",
        .argument_parameters = {"base", "q"},
        .options = {diff_options},
        .show = show_diff,
        .run = run_diff,
    },
    {
        .name = "regressions",
        .arguments = "[SELECTOR]",
        .summary = "List what got slower between versions or over time",
        .description = "Each product and trigger is taken by itself. Startup times by version "
                       "follow the list.",
        .examples = "fieldprof regressions product=editor --from now-90d",
        .operation = "GET regressions",
        .argument_parameters = {"q"},
        .show = show_regressions,
        .run = run_briefly,
    },
    {
        .name = "markers",
        .arguments = "[SELECTOR]",
        .summary = "List markers with their counts and durations",
        .examples = "fieldprof markers product=editor,thread=main",
        .operation = "GET markers",
        .argument_parameters = {"q"},
        .show = show_markers,
    },
    {
        .name = "flows",
        .arguments = "ID",
        .summary = "Show the causes and effects of a flow, across threads and processes",
        .description = "`fieldprof markers` gives the flow of each name's slowest marker.",
        .operation = "GET flows/{id}",
        .argument_parameters = {"id"},
        .show = show_flow,
    },
    {0},
};
