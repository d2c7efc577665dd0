#include "server/cli/client.h"
#include "server/cli/output.h"

#include <float.h>
#include <string.h>

/* A spreadsheet would take text that starts with one of these for a formula. */
#define FORMULA_STARTS "=+-@"

static const struct parameter sql_options[] = {
    {"csv", NULL, "Print the result as CSV"},
    {0},
};

/* The caller frees it. */
static char *value_text(const json_t *value)
{
    if (json_is_number(value))
        return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
    return g_strdup(json_is_string(value) ? json_string_value(value) : "");
}

static void print_csv_row(const json_t *row)
{
    json_t *value = NULL;
    size_t i = 0;

    json_array_foreach (row, i, value) {
        g_autofree char *raw = value_text(value);
        g_autofree char *safe = terminal_text(raw);
        g_autoptr(GString) field = g_string_new(safe);
        char first = safe[strspn(safe, " ")];

        if (json_is_string(value) && first && strchr(FORMULA_STARTS, first))
            g_string_prepend_c(field, '\'');
        if (strpbrk(safe, "\",;")) {
            g_string_replace(field, "\"", "\"\"", 0);
            g_string_append_c(g_string_prepend_c(field, '"'), '"');
        }
        printf("%s%s", i ? "," : "", field->str);
    }
    putchar('\n');
}

static void add_row(struct table *table, const json_t *row)
{
    json_t *value = NULL;
    size_t i = 0;

    json_array_foreach (row, i, value) {
        g_autofree char *text = value_text(value);

        table_cell(table, "%s", text);
        if (json_is_number(value))
            table_align_right(table, i);
    }
}

static void show_rows(struct invocation *invocation, const json_t *reply)
{
    const json_t *columns = json_object_get(reply, "columns");
    const json_t *rows = json_object_get(reply, "rows");
    size_t width = json_array_size(columns);

    if (invocation_switch(invocation, "csv")) {
        print_csv_row(columns);
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_csv_row(json_array_get(rows, i));
    } else if (width > 0) {
        struct table *table = table_new_bare(width);

        add_row(table, columns);
        for (size_t i = 0; i < json_array_size(rows); i++)
            if (json_array_size(json_array_get(rows, i)) == width)
                add_row(table, json_array_get(rows, i));
        table_finish(table, stdout);
    }
    if (member_is_true(reply, "truncated"))
        print_notice("there are more rows than --limit");
}

static GBytes *read_statement(const char *argument)
{
    GString *text = g_string_new(strcmp(argument, "-") == 0 ? "" : argument);
    char piece[BUFSIZ];

    for (size_t size = strcmp(argument, "-") == 0; size > 0;) {
        size = fread(piece, 1, sizeof piece, stdin);
        g_string_append_len(text, piece, (gssize)size);
    }
    return g_string_free_to_bytes(text);
}

static bool run_sql(struct invocation *invocation, GError **error)
{
    g_autoptr(GBytes) statement = read_statement(invocation->arguments[0]);
    g_autoptr(GHashTable) parameters = invocation_parameters(invocation);
    g_autoptr(Client) client = client_open(invocation, CLIENT_READS, error);
    struct call call = {"POST", "sql", parameters, statement, "text/plain"};
    json_auto_t *reply = client ? client_json(client, &call, error) : NULL;

    if (reply)
        invocation_show(invocation, reply);
    return reply;
}

const struct command sql_commands[] = {
    {
        .name = "sql",
        .arguments = "QUERY",
        .summary = "Run a SELECT on the profile data",
        .description =
            "The tables are functions, callstacks, profiles, samples and markers, and the dialect "
            "is SQLite's. `PRAGMA table_info(samples)` lists one's columns. Times are in "
            "nanoseconds. With - for QUERY, it is read from standard input.",
        .examples = "fieldprof sql \"SELECT version, sum(self) FROM functions WHERE metric = 'cpu' "
                    "GROUP BY 1\"\n"
                    "fieldprof sql \"SELECT function, count(*) FROM samples('scene=forest') GROUP "
                    "BY 1\"",
        .operation = "POST sql",
        .options = {sql_options},
        .show = show_rows,
        .run = run_sql,
    },
    {0},
};
