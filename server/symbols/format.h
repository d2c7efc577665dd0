/* The bytes of a symbol table, little-endian, in this order:
 *
 *   struct table_header
 *   struct table_segment   [segment_count]
 *   uint64_t               [block_count]  the address of each block's first row, ascending
 *   uint32_t               [block_count]  where each block starts in the rows
 *   struct table_scope     [scope_count]  scope 0 stands for "no function"
 *   rows                   [row_bytes]
 *   text                   [text_bytes]   UTF-8 strings, each ended by a NUL; offset 0 is ""
 *
 * A row holds from its address up to the next row's. It is coded against the row before it, and a
 * block's first against zeros at the block's address, in LEB128: the distance shifted left by
 * ROW_FLAG_BITS, with the flags; the change of line; then those of scope and file, if flagged. */
#ifndef FIELDPROF_SYMBOLS_FORMAT_H
#define FIELDPROF_SYMBOLS_FORMAT_H

#include "server/profile/validate.h"
#include "server/symbols/table.h"

#include <stddef.h>
#include <xxhash.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define TABLE_MAGIC "\177fpsyms\n"
#define TABLE_VERSION 1

/* A lookup decodes half a block on average, and a block costs 12 bytes of index. */
#define ROWS_PER_BLOCK 16
#define MAX_SEGMENTS 256

#define ROW_NEW_SCOPE 1
#define ROW_NEW_FILE 2
#define ROW_FLAG_BITS 2

#define NO_SCOPE 0

struct table_header {
    char magic[8];
    uint64_t checksum; /* of all that follows it */
    uint32_t version;
    uint32_t rank;
    uint32_t build_id; /* text */
    uint32_t segment_count;
    uint32_t block_count;
    uint32_t scope_count;
    uint32_t row_bytes;
    uint32_t text_bytes;
};

/* Where the file's executable bytes are loaded. */
struct table_segment {
    uint64_t offset;
    uint64_t address;
    uint64_t size;
};

/* A function, or one inlined call of it. */
struct table_scope {
    uint32_t parent; /* what it is inlined into, which has a lower number; or NO_SCOPE */
    uint32_t name;   /* text */
    uint32_t call_file;
    uint32_t call_line;
};

struct table_row {
    uint64_t address;
    uint32_t scope; /* the innermost */
    uint32_t file;  /* text */
    uint32_t line;
};

static inline uint64_t table_checksum(const uint8_t *table, size_t size)
{
    size_t start = offsetof(struct table_header, version);

    return XXH3_64bits(table + start, size - start);
}

#endif
