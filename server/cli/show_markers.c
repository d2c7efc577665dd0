#include "server/cli/analysis.h"

static void add_duration_cell(struct table *table, const json_t *row, const char *name,
                              const char *prefix)
{
    if (member_number(row, name) == 0)
        table_cell(table, "-");
    else
        table_cell(table, "%s%s", prefix, readable_member(row, name, UNIT_TIME).text);
}

static void add_marker_cells(struct table *table, const json_t *row)
{
    const char *estimated = member_is_true(row, "thinned") ? "~" : "";

    table_cell(table, "%s", readable_member(row, "count", UNIT_COUNT).text);
    add_duration_cell(table, row, "total", estimated);
    add_duration_cell(table, row, "p50", estimated);
    add_duration_cell(table, row, "p95", estimated);
    add_duration_cell(table, row, "max", member_is_true(row, "max_is_lower_bound") ? ">=" : "");
    table_cell(table, "%s",
               member_integer(row, "over_budget")
                   ? readable_member(row, "over_budget", UNIT_COUNT).text
                   : "");
    table_cell(table, "%s", member_text(row, "category"));
    table_cell(table, "%s", member_text(row, "name"));
    table_cell(table, "%s", member_text(json_object_get(row, "slowest"), "flow"));
}

void show_markers(struct invocation *invocation, const json_t *reply)
{
    const json_t *rows = json_object_get(reply, "markers");
    bool thinned = false;

    (void)invocation;
    print_line(stdout, "%s in %s",
               readable_count(member_integer(reply, "count"), "marker name").text,
               readable_count(member_integer(reply, "profiles"), "profile").text);
    print_notes(reply);
    if (json_array_size(rows) == 0)
        return;

    struct table *table =
        table_new(">COUNT|>TOTAL|>MEDIAN|>P95|>MAX|>LATE|CATEGORY|NAME|FLOW OF THE SLOWEST");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        add_marker_cells(table, json_array_get(rows, i));
        thinned |= member_is_true(json_array_get(rows, i), "thinned");
    }
    putchar('\n');
    table_finish(table, stdout);
    print_rest(reply, "count", "markers");
    if (thinned)
        print_line(stdout, "~ marks an estimate from thinned markers. Counts are exact.");
}

struct marker_notes {
    GString *causes; /* or NULL */
    bool critical;
};

static void add_cause(struct marker_notes *notes, const json_t *cause)
{
    if (notes->causes)
        g_string_append(notes->causes, ", ");
    else
        notes->causes = g_string_new(NULL);
    g_string_append_printf(notes->causes, "%" JSON_INTEGER_FORMAT, json_integer_value(cause));
}

/* A collector's reply is not trusted to stay within the list. */
static struct marker_notes *notes_at(struct marker_notes *notes, size_t count, const json_t *number)
{
    return &notes[MIN((size_t)json_integer_value(number), count)];
}

static void gather_notes(const json_t *reply, struct marker_notes *notes, size_t count)
{
    const json_t *edges = json_object_get(reply, "edges");
    const json_t *path = json_object_get(reply, "critical_path");

    for (size_t i = 0; i < json_array_size(edges); i++) {
        const json_t *edge = json_array_get(edges, i);

        add_cause(notes_at(notes, count, json_array_get(edge, 1)), json_array_get(edge, 0));
    }
    for (size_t i = 0; i < json_array_size(path); i++)
        notes_at(notes, count, json_array_get(path, i))->critical = true;
}

static void add_flow_cells(struct table *table, const json_t *marker,
                           const struct marker_notes *notes)
{
    const json_t *labels = json_object_get(marker, "labels");
    const char *process = member_text(labels, "process_name");
    const char *thread = member_text(labels, "thread_name");
    double duration = member_number(marker, "end") - member_number(marker, "start");
    double budget = member_number(marker, "budget");

    table_cell(table, "%s", readable_member(marker, "start", UNIT_TIME).text);
    table_cell(table, "%s%s", member_is_true(marker, "unfinished") ? ">=" : "",
               member_is_true(marker, "instant") ? "-" : readable_value(duration, UNIT_TIME).text);
    table_cell(table, "%s", *process ? process : member_text(labels, "process"));
    table_cell(table, "%s", *thread ? thread : member_text(labels, "thread"));
    table_cell(table, "%s", notes->causes ? notes->causes->str : "");
    table_cell(table, "%s%s", member_text(marker, "name"),
               budget > 0 && duration > budget ? " (over its budget)" : "");
}

static void print_graph(const json_t *reply)
{
    const json_t *markers = json_object_get(reply, "markers");
    size_t count = json_array_size(markers);
    g_autofree struct marker_notes *notes = g_new0(struct marker_notes, count + 1);
    struct table *table = table_new(">#|>START|>DURATION|PROCESS|THREAD|CAUSES|MARKER");

    gather_notes(reply, notes, count);
    for (size_t i = 0; i < count; i++) {
        table_cell(table, "%s%zu", notes[i].critical ? "* " : "", i);
        add_flow_cells(table, json_array_get(markers, i), &notes[i]);
    }
    for (size_t i = 0; i <= count; i++) {
        if (notes[i].causes)
            g_string_free(notes[i].causes, true);
    }
    putchar('\n');
    table_finish(table, stdout);
    print_line(stdout, "* is the critical path.");
}

void show_flow(struct invocation *invocation, const json_t *reply)
{
    const json_t *missing = json_object_get(reply, "missing");
    size_t count = json_array_size(json_object_get(reply, "markers"));

    (void)invocation;
    if (count == 0) {
        print_notes(reply);
        return;
    }
    print_line(stdout, "flow %s: %s in %s, %s from end to end", member_text(reply, "flow"),
               readable_count((int64_t)count, "marker").text,
               readable_count(member_integer(reply, "profiles"), "profile").text,
               readable_member(reply, "latency", UNIT_TIME).text);
    print_notes(reply);
    print_graph(reply);
    for (size_t i = 0; i < json_array_size(missing); i++) {
        const json_t *end = json_array_get(missing, i);

        print_line(stdout, "Missing: the %s of marker %d, by flow %s.", member_text(end, "end"),
                   (int)member_integer(end, "marker"), member_text(end, "flow"));
    }
}
