/* A module's symbols in the compact form that the store keeps: addresses to source frames. */
#ifndef FIELDPROF_SYMBOLS_TABLE_H
#define FIELDPROF_SYMBOLS_TABLE_H

#include "server/profile/call_tree.h"
#include "server/profile/error.h"

#include <stdint.h>

#define MAX_INLINE_DEPTH 128

/* SQLite keeps no value of a thousand million bytes or more. */
#define MAX_TABLE_BYTES ((size_t)900000000)

/* What a table was made from, poorest first. */
enum symbol_quality {
    QUALITY_NONE,
    QUALITY_EXPORTS,       /* .dynsym */
    QUALITY_MINI_DEBUG,    /* .gnu_debugdata */
    QUALITY_SYMBOLS,       /* .symtab */
    QUALITY_PARTIAL_DWARF, /* without the dwz, .dwo or .dwp files that it refers to */
    QUALITY_DWARF,
    QUALITY_COUNT,
};

/* A rank is a quality, and below that a count of ELF symbols, since `strip -x` leaves only some. */
#define RANK_COUNT_BITS 24

static inline uint32_t symbol_rank(enum symbol_quality quality, size_t symbol_count)
{
    return (uint32_t)quality << RANK_COUNT_BITS | MIN(symbol_count, (1U << RANK_COUNT_BITS) - 1);
}

static inline enum symbol_quality rank_quality(uint32_t rank)
{
    return rank >> RANK_COUNT_BITS;
}

static inline uint32_t rank_with_quality(uint32_t rank, enum symbol_quality quality)
{
    return symbol_rank(quality, rank % (1U << RANK_COUNT_BITS));
}

/* One word for a rank's quality, such as "dwarf". */
const char *rank_name(uint32_t rank);

/* Whether the text is lower-case hexadecimal, of a length that a build id may have. */
bool is_build_id(const char *text);

struct source_frame {
    const char *function; /* demangled, without parameters or the suffix of a compiler's clone */
    const char *file;     /* or NULL */
    uint32_t line;        /* in this function: of the address, or of the inlined call; or 0 */
};

/* Never changes, so threads may share it. */
struct symbol_table;

/* Whether the bytes start as a table does. */
bool is_symbol_table(GBytes *bytes);

/* Keeps a reference to the bytes, and reads only their header. Lookups are safe on any bytes. */
struct symbol_table *symbol_table_open(GBytes *bytes, GError **error);
void symbol_table_free(struct symbol_table *table);

typedef struct symbol_table SymbolTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)

/* Checks every byte of a table that came from outside. */
bool symbol_table_check(const struct symbol_table *table, GError **error);

const char *symbol_table_build_id(const struct symbol_table *table);
uint32_t symbol_table_rank(const struct symbol_table *table);

/* The memory that the table holds now. */
size_t symbol_table_bytes(const struct symbol_table *table);

/* The functions at an ELF address, or at an offset from the file's start, outermost first.
 * Returns how many: 0 outside every function. The text lasts as long as the table. */
size_t symbol_table_lookup(struct symbol_table *table, uint64_t address, bool is_file_offset,
                           struct source_frame frames[static MAX_INLINE_DEPTH]);

#endif
