/* The parts of output that several commands share. */
#include "server/cli/output.h"

#include "server/profile/function_name.h"
#include "server/profile/profile.h"

#include <math.h>

/* Below this share of named frames, it is worth saying where names come from. */
#define WELL_NAMED 0.9

static void append_triggers(GString *line, const json_t *reply)
{
    json_t *triggers = json_object_get(reply, "triggers");
    const char *separator = " (";
    const char *trigger = NULL;
    json_t *total = NULL;

    if (json_object_size(triggers) < 2)
        return;
    json_object_foreach (triggers, trigger, total) {
        g_string_append_printf(
            line, "%s%s %s", separator, *trigger ? trigger : "no trigger",
            readable_value(json_number_value(total), member_text(reply, "unit")).text);
        separator = ", ";
    }
    g_string_append_c(line, ')');
}

bool print_head(FILE *stream, const json_t *reply)
{
    g_autoptr(GString) line = g_string_new(member_text(reply, "metric"));
    int64_t profiles = member_integer(reply, "profiles");

    if (profiles == 0) {
        print_line(stream, "No profiles match. `fieldprof labels` shows what there is to select.");
        return false;
    }
    g_string_append(line, ": ");
    if (json_object_get(reply, "total"))
        g_string_append_printf(
            line, "%s in ",
            readable_value(member_number(reply, "total"), member_text(reply, "unit")).text);
    g_string_append(line, readable_count(profiles, "profile").text);
    append_triggers(line, reply);
    print_line(stream, "%s", line->str);
    return true;
}

void print_rest(const json_t *reply, const char *count, const char *list)
{
    size_t shown = json_array_size(json_object_get(reply, list));

    if (member_integer(reply, count) > (int64_t)shown)
        print_line(stdout, "%zu of %s %s; -n 0 shows all.", shown,
                   readable_value(member_number(reply, count), UNIT_COUNT).text, list);
}

static void add_function_cell(struct table *table, const json_t *function)
{
    g_autofree char *name = function_brief(member_text(function, "name"));
    g_autoptr(GString) text = g_string_new(name);

    if (*member_text(function, "file"))
        g_string_append_printf(text, "  %s", member_text(function, "file"));
    if (member_integer(function, "line"))
        g_string_append_printf(text, ":%" G_GINT64_FORMAT, member_integer(function, "line"));
    if (*member_text(function, "module"))
        g_string_append_printf(text, "  (%s)", member_text(function, "module"));
    table_cell(table, "%s", text->str);
}

void table_value_cells(struct table *table, double value, const json_t *reply)
{
    table_cell(table, "%s", readable_value(value, member_text(reply, "unit")).text);
    table_cell(table, "%s", readable_share(value, member_number(reply, "total")).text);
}

void print_functions(FILE *stream, const json_t *reply)
{
    json_t *functions = json_object_get(reply, "functions");
    struct table *table = table_new(">SELF|>%|>TOTAL|>%|FUNCTION");
    json_t *function = NULL;
    size_t i = 0;

    json_array_foreach (functions, i, function) {
        table_value_cells(table, member_number(function, "self"), reply);
        table_value_cells(table, member_number(function, "total"), reply);
        add_function_cell(table, function);
    }
    table_finish(table, stream);
}

/* Rounded down, so that 100% means all. */
static double percent(double share)
{
    return floor(1000 * share + 1e-9) / 10;
}

void print_quality(FILE *stream, const json_t *summary)
{
    const json_t *quality = json_object_get(summary, "quality");
    double named = member_number(quality, "named");
    double unsampled = member_number(quality, "unsampled");
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "Quality: %g%% complete stacks, %g%% named, %s dropped",
                    percent(member_number(quality, "complete")), percent(named),
                    readable_count(member_integer(quality, "dropped"), "sample").text);
    if (unsampled > 0)
        g_string_append_printf(line, ", %s unsampled",
                               readable_value(unsampled, member_text(summary, "unit")).text);
    print_line(stream, "%s.%s", line->str,
               named < WELL_NAMED ? " See `fieldprof symbols missing`." : "");
}
