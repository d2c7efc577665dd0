/* A module's symbols in the compact form that the store keeps: addresses to source frames. */
#ifndef FIELDPROF_SYMBOLS_TABLE_H
#define FIELDPROF_SYMBOLS_TABLE_H

#include "server/profile/error.h"

#include <stdint.h>

#define MAX_INLINE_DEPTH 128

struct source_frame {
    const char *function; /* demangled, and without the suffix of a compiler's clone */
    const char *file;     /* or NULL */
    uint32_t line;        /* in this function: of the address, or of the inlined call; or 0 */
};

/* For one thread at a time. */
struct symbol_table;

/* Keeps a reference to the bytes. */
struct symbol_table *symbol_table_open(GBytes *bytes, GError **error);
void symbol_table_free(struct symbol_table *table);

typedef struct symbol_table SymbolTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)

/* The memory that the table holds now. */
size_t symbol_table_bytes(const struct symbol_table *table);

/* The functions at an ELF address, or at an offset from the file's start, outermost first.
 * Returns how many: 0 outside every function. The text lasts until the next lookup. */
size_t symbol_table_lookup(struct symbol_table *table, uint64_t address, bool is_file_offset,
                           struct source_frame frames[static MAX_INLINE_DEPTH]);

#endif
