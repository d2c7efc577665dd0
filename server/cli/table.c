#include "server/cli/output.h"

#define COLUMN_GAP 2
/* A longer cell pushes on the rest of its own row, and no other. */
#define MAX_COLUMN_WIDTH 72

struct table {
    bool *to_the_right;
    size_t column_count;
    GPtrArray *cells;
};

struct table *table_new_bare(size_t column_count)
{
    struct table *table = g_new0(struct table, 1);

    table->to_the_right = g_new0(bool, column_count);
    table->column_count = column_count;
    table->cells = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_align_right(struct table *table, size_t column)
{
    table->to_the_right[column] = true;
}

struct table *table_new(const char *headings)
{
    g_auto(GStrv) parts = g_strsplit(headings, "|", 0);
    struct table *table = table_new_bare(g_strv_length(parts));

    for (size_t column = 0; parts[column]; column++) {
        table->to_the_right[column] = *parts[column] == '>';
        table_cell(table, "%s", parts[column] + table->to_the_right[column]);
    }
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(table->cells, terminal_vprintf(format, arguments));
    va_end(arguments);
}

static int text_width(const char *text)
{
    int width = 0;

    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);

        if (character < 0x80)
            width++;
        else if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

static void print_row(const struct table *table, char *const *cells, const int *widths,
                      FILE *stream)
{
    int blanks = 0;

    for (size_t column = 0; column < table->column_count; column++) {
        int spare = MAX(widths[column] - text_width(cells[column]), 0);
        int before = table->to_the_right[column] ? spare : 0;

        blanks += before;
        if (*cells[column]) {
            fprintf(stream, "%*s%s", blanks, "", cells[column]);
            blanks = 0;
        }
        blanks += spare - before + COLUMN_GAP;
    }
    fputc('\n', stream);
}

void table_finish(struct table *table, FILE *stream)
{
    g_autofree int *widths = g_new0(int, table->column_count);
    char **cells = (char **)table->cells->pdata;

    for (size_t i = 0; i + table->column_count <= table->cells->len; i += table->column_count) {
        for (size_t column = 0; column < table->column_count; column++) {
            int width = text_width(cells[i + column]);

            if (width <= MAX_COLUMN_WIDTH)
                widths[column] = MAX(widths[column], width);
        }
    }
    for (size_t i = 0; i + table->column_count <= table->cells->len; i += table->column_count)
        print_row(table, cells + i, widths, stream);
    g_free(table->to_the_right);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
