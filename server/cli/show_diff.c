#include "server/cli/analysis.h"

/* Unless --limit is given, the table has at most this many rows, and this many that are not
 * findings. */
#define SHORT_TABLE 15
#define CONTEXT_ROWS 3
#define MEASURE_HEADINGS ">BASE|>CANDIDATE|>CHANGE|>PERCENT|>95% INTERVAL"

static void add_estimate_cells(struct table *table, const json_t *estimate, const char *unit)
{
    table_cell(table, "%s", readable_member(estimate, "base", unit).text);
    table_cell(table, "%s", readable_member(estimate, "candidate", unit).text);
    table_cell(table, "%s", readable_change(estimate, "delta", unit).text);
    if (json_is_number(json_object_get(estimate, "percent")))
        table_cell(table, "%+.1f%%", member_number(estimate, "percent"));
    else
        table_cell(table, "%s", member_number(estimate, "candidate") > 0 ? "new" : "-");
    if (json_is_number(json_object_get(estimate, "low"))) {
        table_cell(table, "%s to %s", readable_change(estimate, "low", unit).text,
                   readable_change(estimate, "high", unit).text);
    } else {
        table_cell(table, "-");
    }
}

static const char *verdict_of(const json_t *change)
{
    const char *kind = member_text(change, "kind");

    if (*kind && !g_str_equal(kind, "cause") && !g_str_equal(kind, "none"))
        return kind;
    if (!member_is_true(change, "significant"))
        return "-";
    return member_number(json_object_get(change, "adjusted") ?: change, "delta") > 0 ? "worse"
                                                                                     : "better";
}

/* The function's name, and what qualifies its figures. */
static void add_name_cell(struct table *table, const json_t *change, const char *name,
                          const char *unit)
{
    const json_t *moved = json_object_get(change, "moved");
    const json_t *adjusted = json_object_get(change, "adjusted");
    g_autoptr(GString) text = g_string_new(NULL);

    append_function(text, name);
    if (g_str_equal(member_text(change, "measure"), "self") &&
        !json_equal(json_object_get(change, "self"), json_object_get(change, "total")))
        g_string_append(text, " (self)");
    if (moved) {
        g_autofree char *how = g_strdelimit(g_strdup(member_text(moved, "how")), "_", ' ');

        g_string_append_printf(text, " (%s ", how);
        append_function(text, member_text(moved, "other"));
        g_string_append_c(text, ')');
    }
    if (adjusted)
        g_string_append_printf(text, " (%s like for like)",
                               readable_change(adjusted, "delta", unit).text);
    table_cell(table, "%s", text->str);
}

static void add_path_cell(struct table *table, const json_t *frames)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(frames); i++) {
        g_string_append(text, i ? ";" : "");
        append_function(text, json_string_value(json_array_get(frames, i)));
    }
    table_cell(table, "%s", text->str);
}

/* The caller frees it. */
static char *describe_side(const json_t *reply, const char *name)
{
    const json_t *side = json_object_get(reply, name);
    int64_t profiles = member_integer(side, "profiles");
    bool by_run = member_integer(side, "installs") == 1;

    if (profiles == 0)
        return g_strdup("no profiles");
    return g_strdup_printf("%s from %s", readable_count(profiles, "profile").text,
                           readable_count(member_integer(side, by_run ? "runs" : "installs"),
                                          by_run ? "run" : "install")
                               .text);
}

static void print_sides(const json_t *reply)
{
    const char *per = member_text(reply, "per");
    bool by_window = g_str_equal(per, "window");
    g_autofree char *base = describe_side(reply, "base");
    g_autofree char *candidate = describe_side(reply, "candidate");

    print_line(stdout, "%s per %s%s%s. Base: %s. Candidate: %s.", member_text(reply, "metric"), per,
               by_window ? " of " : "",
               by_window ? readable_member(reply, "window", UNIT_TIME).text : "", base, candidate);
}

/* Returns whether any row is a finding. */
static bool print_changes(const struct invocation *invocation, const json_t *reply)
{
    bool paths = invocation_switch(invocation, "paths");
    bool brief = !request_text(&invocation->given, "limit");
    const json_t *rows = json_object_get(reply, paths ? "paths" : "changes");
    const json_t *total = json_object_get(reply, "total");
    const char *unit = member_text(reply, "unit");
    struct table *table =
        table_new(paths ? MEASURE_HEADINGS "|VERDICT|PATH" : MEASURE_HEADINGS "|VERDICT|FUNCTION");
    size_t context = member_is_true(reply, "enough_data") ? CONTEXT_ROWS : SHORT_TABLE;
    bool found = member_is_true(total, "significant");

    add_estimate_cells(table, total, unit);
    table_cell(table, "%s", verdict_of(total));
    add_name_cell(table, total, "[total]", unit);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *verdict = verdict_of(row);
        bool is_context = g_str_equal(verdict, "-") || g_str_equal(verdict, "inherited");

        found |= member_is_true(row, "significant");
        if (brief && (i >= SHORT_TABLE || (is_context && context-- == 0)))
            break;
        add_estimate_cells(table, row, unit);
        table_cell(table, "%s", verdict);
        if (paths)
            add_path_cell(table, json_object_get(row, "frames"));
        else
            add_name_cell(table, row, member_text(row, "name"), unit);
    }
    table_finish(table, stdout);
    return found;
}

static void print_gate(const json_t *gate, bool enough_data)
{
    const json_t *failures = json_object_get(gate, "failures");
    double over = member_number(gate, "over");

    if (!enough_data)
        print_line(stdout, "NOT JUDGED: not enough data.");
    else if (json_array_size(failures) == 0)
        print_line(stdout, "PASS: no significant regression over %g%%.", over);
    for (size_t i = 0; i < MIN(json_array_size(failures), SHORT_TABLE); i++) {
        const json_t *failure = json_array_get(failures, i);
        g_autoptr(GString) name = g_string_new(NULL);

        append_function(name, json_string_value(json_object_get(failure, "name")) ?: "the total");
        print_line(stdout, "FAIL: %s regressed by %.1f%%%s, which is over %g%%.", name->str,
                   member_number(failure, "percent"),
                   member_is_true(failure, "small") ? " of a tenth of the total" : "", over);
    }
}

void show_diff(struct invocation *invocation, const json_t *reply)
{
    const json_t *gate = json_object_get(reply, "gate");
    bool enough_data = member_is_true(reply, "enough_data");

    print_sides(reply);
    print_notes(reply);
    if (member_integer(json_object_get(reply, "base"), "profiles") > 0 &&
        member_integer(json_object_get(reply, "candidate"), "profiles") > 0) {
        putchar('\n');

        bool found = print_changes(invocation, reply);

        if (gate || (enough_data && !found))
            putchar('\n');
        if (!gate && enough_data && !found)
            print_line(
                stdout,
                "No significant change. Among many rows, a few intervals miss zero by chance.");
    }
    if (gate)
        print_gate(gate, enough_data);
}

static void add_regression_cells(struct table *table, const json_t *row)
{
    const char *unit = member_text(row, "unit");
    const char *version = member_text(row, "version");

    table_cell(table, "%s per %s", readable_change(row, "cost", unit).text,
               member_text(row, "per"));
    table_cell(table, "%s", readable_share(member_number(row, "share"), 1).text);
    table_cell(table, "%s", member_text(row, "product"));
    table_cell(table, "%s", member_text(row, "trigger"));
    if (json_object_get(row, "time"))
        table_cell(table, "%s%sat %.16sZ", version, *version ? " " : "", member_text(row, "time"));
    else
        table_cell(table, "%s -> %s", member_text(row, "base_version"), version);
    add_name_cell(table, row, member_text(row, "name"), unit);
}

static void print_startups(const json_t *rows)
{
    struct table *table = table_new("PRODUCT|VERSION|>STARTUPS|>MEDIAN|>P95|");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        table_cell(table, "%s", member_text(row, "product"));
        table_cell(table, "%s", member_text(row, "version"));
        table_cell(table, "%s", readable_member(row, "profiles", UNIT_COUNT).text);
        table_cell(table, "%s", readable_member(row, "p50", UNIT_TIME).text);
        table_cell(table, "%s", readable_member(row, "p95", UNIT_TIME).text);
        table_cell(table, "%s", member_is_true(row, "enough_data") ? "" : "not enough data");
    }
    putchar('\n');
    table_finish(table, stdout);
}

void show_regressions(struct invocation *invocation, const json_t *reply)
{
    const json_t *rows = json_object_get(reply, "regressions");
    const json_t *startups = json_object_get(reply, "startup");

    (void)invocation;
    print_line(stdout, "%s: %s in %s of %s", member_text(reply, "metric"),
               readable_count(member_integer(reply, "count"), "regression").text,
               readable_count(member_integer(reply, "comparisons"), "comparison").text,
               readable_count(member_integer(reply, "profiles"), "profile").text);
    print_notes(reply);
    if (json_array_size(rows) > 0) {
        struct table *table = table_new(">COST|>OF TOTAL|PRODUCT|TRIGGER|WHEN|FUNCTION");

        for (size_t i = 0; i < json_array_size(rows); i++)
            add_regression_cells(table, json_array_get(rows, i));
        putchar('\n');
        table_finish(table, stdout);
        print_rest(reply, "count", "regressions");
    }
    if (json_array_size(startups) > 0)
        print_startups(startups);
}
