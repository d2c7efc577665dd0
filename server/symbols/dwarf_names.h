/* Names a function's DWARF entry as its ELF symbol would be named, so that it has one name whether
 * it was inlined or not, and whichever kind of symbols a build has. */
#ifndef FIELDPROF_SYMBOLS_DWARF_NAMES_H
#define FIELDPROF_SYMBOLS_DWARF_NAMES_H

#include "server/symbols/builder.h"

#include <elfutils/libdw.h>

/* For one thread. It remembers entries and strings by their place in memory. */
struct function_namer;

struct function_namer *namer_new(struct table_builder *builder);
void namer_free(struct function_namer *namer);

/* Call it before the sections that it has seen are unloaded. */
void namer_forget(struct function_namer *namer);

/* The builder's text for the name. `symbol` is at the start of the function's code, or NULL.
 * `has_scopes` says that the language has namespaces or classes. */
uint32_t namer_name(struct function_namer *namer, Dwarf_Die *function,
                    const struct elf_symbol *symbol, bool has_scopes);

#endif
