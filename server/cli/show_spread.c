#include "server/cli/analysis.h"

#include "server/profile/function_name.h"

#include <math.h>

#define BAR_WIDTH 40
#define SHOWN_BRANCHES 3
/* Branches are shown as far as they fit in this. */
#define LANDMARK_WIDTH 100

static void add_landmark_cell(struct table *table, const json_t *landmark)
{
    const json_t *branches = json_object_get(landmark, "branches");
    g_autoptr(GString) text = g_string_new(NULL);

    append_function(text, member_text(landmark, "name"));
    for (size_t i = 0; i < MIN(json_array_size(branches), SHOWN_BRANCHES); i++) {
        gsize before = text->len;

        g_string_append(text, i ? ", " : "  ->  ");
        append_function(text, member_text(json_array_get(branches, i), "name"));
        if (text->len > LANDMARK_WIDTH) {
            g_string_append(g_string_truncate(text, before), i ? ", ..." : "");
            break;
        }
    }
    table_cell(table, "%s", text->str);
}

void show_landmarks(struct invocation *invocation, const json_t *reply)
{
    const json_t *rows = json_object_get(reply, "landmarks");

    (void)invocation;
    if (!print_head(stdout, reply)) {
        print_notes(reply);
        return;
    }
    print_line(stdout, "%s, with two callees of at least %s each",
               readable_count(member_integer(reply, "count"), "landmark").text,
               member_text(reply, "min"));
    if (json_array_size(rows) == 0)
        return;

    struct table *table = table_new(">PROFILES|>DIVIDES|>%|LANDMARK");

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        table_cell(table, "%s", readable_member(row, "profiles", UNIT_COUNT).text);
        table_value_cells(table, member_number(row, "value"), reply);
        add_landmark_cell(table, row);
    }
    putchar('\n');
    table_finish(table, stdout);
    print_rest(reply, "count", "landmarks");
}

static void print_percentiles(const json_t *reply, const char *unit)
{
    static const char *const members[] = {"min", "p5",  "p25", "p50", "p75",
                                          "p95", "p99", "max", "mean"};
    struct table *table = table_new(">MIN|>P5|>P25|>MEDIAN|>P75|>P95|>P99|>MAX|>MEAN");

    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        table_cell(table, "%s", readable_member(reply, members[i], unit).text);
    putchar('\n');
    table_finish(table, stdout);
}

static void print_histogram(const json_t *bins, const char *unit)
{
    struct table *table = table_new(">FROM|>PROFILES|");
    double tallest = 1;

    for (size_t i = 0; i < json_array_size(bins); i++)
        tallest = fmax(tallest, member_number(json_array_get(bins, i), "profiles"));
    for (size_t i = 0; i < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);
        double profiles = member_number(bin, "profiles");
        bool outlying = 2 * member_number(bin, "outliers") > profiles;
        g_autofree char *bar =
            g_strnfill(ceil(BAR_WIDTH * profiles / tallest), outlying ? '!' : '#');

        /* One row stands for a stretch of empty bins. */
        if (profiles == 0 && i > 0 && member_number(json_array_get(bins, i - 1), "profiles") == 0)
            continue;
        table_cell(table, "%s", readable_member(bin, "from", unit).text);
        table_cell(table, "%s", readable_member(bin, "profiles", UNIT_COUNT).text);
        table_cell(table, "%s", bar);
    }
    putchar('\n');
    table_finish(table, stdout);
}

static void print_outliers(const json_t *reply, const char *unit)
{
    const json_t *shared = json_object_get(reply, "shared_labels");
    const json_t *rows = json_object_get(reply, "outliers");
    struct table *table = table_new(">VALUE|PROFILE|TIME|VERSION");

    print_line(stdout, "%s; `fieldprof peers PROFILE` explains one",
               readable_count(member_integer(reply, "outlier_count"), "outlier").text);
    for (size_t i = 0; i < json_array_size(shared); i++) {
        const json_t *label = json_array_get(shared, i);

        print_line(stdout, "%s=%s: %.0f%% of outliers, %.0f%% of the rest",
                   member_text(label, "label"), member_text(label, "value"),
                   100 * member_number(label, "outliers"), 100 * member_number(label, "rest"));
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);

        table_cell(table, "%s", readable_member(row, "value", unit).text);
        table_cell(table, "%s", member_text(row, "id"));
        table_cell(table, "%.19sZ", member_text(row, "time"));
        table_cell(table, "%s", member_text(json_object_get(row, "labels"), "version"));
    }
    putchar('\n');
    table_finish(table, stdout);
    print_rest(reply, "outlier_count", "outliers");
}

void show_spread(struct invocation *invocation, const json_t *reply)
{
    const char *unit = member_text(reply, "unit");

    (void)invocation;
    print_line(stdout, "%s in %s: %s, present in %s", member_text(reply, "metric"),
               json_string_value(json_object_get(reply, "function")) ?: "all",
               readable_count(member_integer(reply, "profiles"), "profile").text,
               readable_member(reply, "present", UNIT_COUNT).text);
    print_notes(reply);
    if (member_integer(reply, "present") == 0)
        return;
    print_percentiles(reply, unit);
    if (!member_is_true(reply, "enough_data"))
        return;
    print_histogram(json_object_get(reply, "histogram"), unit);
    putchar('\n');
    if (member_integer(reply, "outlier_count") > 0)
        print_outliers(reply, unit);
    else
        print_line(stdout, "No outliers.");
}

static void add_difference_cells(struct table *table, const json_t *row, const char *unit)
{
    g_autofree char *name =
        function_brief(json_string_value(json_object_get(row, "name")) ?: "[total]");
    const char *kind = member_text(row, "kind");

    table_cell(table, "%s", readable_change(row, "delta", unit).text);
    table_cell(table, "%s", readable_member(row, "value", unit).text);
    table_cell(table, "%s", readable_member(row, "typical", unit).text);
    table_cell(table, "%s",
               g_str_equal(kind, "none")    ? "-"
               : g_str_equal(kind, "cause") ? "unusual"
                                            : kind);
    table_cell(table, "%s", name);
}

void show_peers(struct invocation *invocation, const json_t *reply)
{
    const json_t *rows = json_object_get(reply, "differences");
    const json_t *first = json_array_get(rows, 0);
    const char *unit = member_text(reply, "unit");
    g_autofree char *name = function_brief(member_text(first, "name"));

    (void)invocation;
    print_line(stdout, "%s of %s against %s: %s", member_text(reply, "metric"),
               member_text(reply, "id"),
               readable_count(member_integer(reply, "profiles"), "peer").text,
               member_text(reply, "selector"));
    print_notes(reply);
    if (member_integer(reply, "used") == 0)
        return;
    if (member_is_true(first, "significant"))
        print_line(stdout, "%s in %s", readable_change(first, "delta", unit).text, name);
    else if (member_is_true(reply, "enough_data"))
        print_line(stdout, "No function stands out.");

    struct table *table = table_new(">DIFFERENCE|>HERE|>TYPICAL|VERDICT|FUNCTION");

    add_difference_cells(table, json_object_get(reply, "total"), unit);
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_difference_cells(table, json_array_get(rows, i), unit);
    putchar('\n');
    table_finish(table, stdout);
}
