#include "server/cli/tree.h"

#include "server/cli/output.h"
#include "server/profile/function_name.h"

#define DEFAULT_MIN_PERCENT 0.5
/* Deeper rows are indented no further, and give their depth as a number. */
#define MAX_INDENT 100

const struct parameter tree_options[] = {
    {"min", "PERCENT", "Leave out calls below this share of the total (default 0.5)"},
    {"depth", "N", "Show this many levels"},
    {0},
};

struct pruning {
    double min_percent;
    size_t depth;
};

struct row {
    size_t depth; /* 0 for the root */
    bool shown;
    bool has_later_sibling;
    size_t last_child;
};

static bool read_pruning(const struct invocation *invocation, struct pruning *pruning,
                         GError **error)
{
    *pruning = (struct pruning){.min_percent = DEFAULT_MIN_PERCENT};
    return request_number(&invocation->given, "min", &pruning->min_percent, error) &&
           request_count(&invocation->given, "depth", &pruning->depth, error);
}

static int64_t node_value(const json_t *reply, const char *column, size_t node)
{
    const json_t *values = json_object_get(json_object_get(reply, "nodes"), column);

    return json_integer_value(json_array_get(values, node));
}

static struct row *lay_out(const json_t *reply, size_t count, const struct pruning *pruning)
{
    double least = member_number(reply, "total") * pruning->min_percent / 100;
    struct row *rows = g_new0(struct row, count + 1);

    rows[0].shown = true;
    for (size_t i = 1; i < count; i++) {
        struct row *parent = &rows[MIN((size_t)node_value(reply, "parent", i), i - 1)];

        rows[i].depth = parent->depth + 1;
        rows[i].shown = parent->shown && (double)node_value(reply, "total", i) >= least &&
                        (!pruning->depth || rows[i].depth <= pruning->depth);
        if (rows[i].shown) {
            rows[parent->last_child].has_later_sibling = true;
            parent->last_child = i;
        }
    }
    return rows;
}

/* `open` says for each level above whether more of its rows follow. */
static void add_name_cell(struct table *table, const struct row *row, bool *open, const char *name)
{
    g_autofree char *brief = function_brief(name ? name : "");
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t level = 2; level < MIN(row->depth, MAX_INDENT); level++)
        g_string_append(text, open[level] ? "│" : " ");
    if (row->depth >= MAX_INDENT) {
        g_string_append_printf(text, "[%zu] ", row->depth);
    } else if (row->depth > 1) {
        g_string_append(text, row->has_later_sibling ? "├ " : "└ ");
        open[row->depth] = row->has_later_sibling;
    }
    table_cell(table, "%s%s", text->str, brief);
}

void show_tree(struct invocation *invocation, const json_t *reply)
{
    size_t count = json_array_size(json_object_get(json_object_get(reply, "nodes"), "parent"));
    const json_t *names = json_object_get(reply, "names");
    bool open[MAX_INDENT] = {0};
    struct pruning pruning;

    if (!read_pruning(invocation, &pruning, NULL) || !print_head(stdout, reply))
        return;

    g_autofree struct row *rows = lay_out(reply, count, &pruning);
    struct table *table = table_new(">TOTAL|>%|>SELF|FUNCTION");

    for (size_t i = 1; i < count; i++) {
        double self = (double)node_value(reply, "self", i);

        if (!rows[i].shown)
            continue;
        table_value_cells(table, (double)node_value(reply, "total", i), reply);
        table_cell(table, "%s", self ? readable_value(self, member_text(reply, "unit")).text : "");
        add_name_cell(table, &rows[i], open,
                      json_string_value(json_array_get(names, node_value(reply, "name", i))));
    }
    putchar('\n');
    table_finish(table, stdout);
}

bool run_tree(struct invocation *invocation, GError **error)
{
    struct pruning pruning;

    if (!read_pruning(invocation, &pruning, error))
        return false;
    /* Whoever lowers the threshold means to see all that is above it. */
    if (pruning.min_percent < DEFAULT_MIN_PERCENT && !invocation_switch(invocation, "limit"))
        parameters_set(invocation->given.parameters, "limit", "0");
    return invocation_ask_and_show(invocation, error);
}
