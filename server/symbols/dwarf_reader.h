/* Reads all of a build's DWARF into a builder, on several threads. */
#ifndef FIELDPROF_SYMBOLS_DWARF_READER_H
#define FIELDPROF_SYMBOLS_DWARF_READER_H

#include "server/symbols/builder.h"
#include "server/symbols/sources.h"

/* Where a dwz file or split DWARF is missing, it takes only lines, and clears `*whole`. */
bool dwarf_read(const struct symbol_sources *sources, const struct elf_symbols *symbols,
                struct table_builder *builder, bool *whole, GError **error);

#endif
