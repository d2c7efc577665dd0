/* What commands print. Names in profiles come from anyone, so all of it is made safe for a
 * terminal: control characters and bytes that aren't UTF-8 appear as escapes. */
#ifndef FIELDPROF_CLI_OUTPUT_H
#define FIELDPROF_CLI_OUTPUT_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define ERASE_LINE "\r\033[K"

/* The caller frees the result. */
char *terminal_text(const char *text);
char *terminal_vprintf(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

/* Prints terminal_text() of the whole, and a line end. */
void print_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same on standard error, after "fieldprof: ". Any thread. */
void print_notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

void print_json(const json_t *json);

/* Lives to the end of the statement: printf("%s", readable_value(total, unit).text). */
struct readable {
    char text[48];
};

/* "1.23 s", "4.5 MiB" or "12,345", by the unit. Negative values keep their sign. */
struct readable readable_value(double value, const char *unit);
/* "12.3%"; "-" if the whole is 0. */
struct readable readable_share(double part, double whole);
/* "1 profile", "2,000 profiles". */
struct readable readable_count(int64_t count, const char *noun);

/* A member of a reply; "", 0 or false if it is missing. */
const char *member_text(const json_t *object, const char *name);
int64_t member_integer(const json_t *object, const char *name);
double member_number(const json_t *object, const char *name);
bool member_is_true(const json_t *object, const char *name);

/* The line that starts a query's output, from its metric, unit, total, profiles and triggers.
 * For an empty selection it says so and returns false. */
bool print_head(FILE *stream, const json_t *reply);

/* Says so if the reply's `list` has fewer rows than its member `count` gives. */
void print_rest(const json_t *reply, const char *count, const char *list);

/* The table of a `functions` reply. */
void print_functions(FILE *stream, const json_t *reply);

/* One line on how far the data of a `summary` reply can be trusted, and what would improve it. */
void print_quality(FILE *stream, const json_t *summary);

struct table;

/* Headings are parted by "|". One that starts with ">" aligns its column to the right. */
struct table *table_new(const char *headings);
/* One whose first cells are its headings. It needs at least one column. */
struct table *table_new_bare(size_t column_count);
void table_align_right(struct table *table, size_t column);
/* Fills the next cell, row after row. */
void table_cell(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fills two cells: a value in the reply's unit, and its share of the reply's total. */
void table_value_cells(struct table *table, double value, const json_t *reply);
/* Prints the table and frees it. */
void table_finish(struct table *table, FILE *stream);

struct progress;

/* A bar on standard error, drawn only if that is a terminal and the job takes a while. */
struct progress *progress_new(const char *activity, uint64_t total);
/* Any thread. */
void progress_add(struct progress *progress, uint64_t done);
/* Erases the bar. */
void progress_free(struct progress *progress);

typedef struct progress Progress;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

#endif
