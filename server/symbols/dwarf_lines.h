/* Reads a unit's line table (DWARF 2 to 5).
 *
 * libdw sorts the rows of all sequences into one list. Sequences of functions that the linker
 * discarded start at address 0 and then mingle with live code's, giving it wrong lines. */
#ifndef FIELDPROF_SYMBOLS_DWARF_LINES_H
#define FIELDPROF_SYMBOLS_DWARF_LINES_H

#include "server/symbols/builder.h"
#include "server/symbols/dwarf_sections.h"

/* For one thread, unit after unit. */
struct line_reader;

/* Keeps its arguments. `code` holds the flat spans of live code. */
struct line_reader *line_reader_new(const struct dwarf_sections *sections, const GArray *code,
                                    struct table_builder *builder);
void line_reader_free(struct line_reader *reader);

/* Replaces `rows` with the unit's: struct table_row without scopes, and no file in the gaps. */
bool line_reader_read(struct line_reader *reader, Dwarf_Die *unit, GArray *rows, GError **error);

/* The builder's text for the path of a file of the last unit; 0 if there is no such file. */
uint32_t line_reader_file(struct line_reader *reader, uint64_t number);

#endif
