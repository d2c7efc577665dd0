/* Decodes DWARF's numbers. After a failed read, every value is 0. SIGNAL CONTEXT. */
#ifndef FIELDPROF_CLIENT_UNWIND_CURSOR_H
#define FIELDPROF_CLIENT_UNWIND_CURSOR_H

#include "client/unwind/reader.h"

struct cursor {
    struct reader *memory;
    uintptr_t at;
    bool failed;
};

/* Little-endian, of up to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    if (cursor->failed || !reader_read(cursor->memory, cursor->at, &value, size)) {
        cursor->failed = true;
        return 0;
    }
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    return cursor_fixed(cursor, 1);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        return is_signed && byte & 0x40 && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

/* In two's complement, so that arithmetic on a wrong table wraps instead of overflowing. */
static inline uint64_t cursor_signed(struct cursor *cursor)
{
    return cursor_leb128(cursor, true);
}

#endif
