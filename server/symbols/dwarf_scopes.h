/* Walks a unit's entries for its functions and inlined calls. */
#ifndef FIELDPROF_SYMBOLS_DWARF_SCOPES_H
#define FIELDPROF_SYMBOLS_DWARF_SCOPES_H

#include "server/symbols/dwarf_lines.h"
#include "server/symbols/dwarf_names.h"
#include "server/symbols/dwarf_split.h"

struct scope_walk {
    const struct elf_symbols *symbols;
    struct function_namer *namer;
    struct line_reader *lines;      /* has read this unit */
    const struct split_unit *split; /* or NULL */

    GArray *scopes; /* gets struct table_scope, counting from 1 */
    GArray *spans;  /* gets the scopes' flat spans */
};

bool walk_scopes(const struct scope_walk *walk, Dwarf_Die *unit, GError **error);

#endif
