/* Reads numbers and text from bytes that may be damaged. A read past the end gives zero and sets
 * `failed`, so a caller checks once after many reads. */
#ifndef FIELDPROF_SYMBOLS_CURSOR_H
#define FIELDPROF_SYMBOLS_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool big_endian;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
    bool fits = size <= cursor_left(cursor);

    if (size) /* an empty cursor may be null */
        cursor->at = fits ? cursor->at + size : cursor->end;
    cursor->failed |= !fits;
    return fits;
}

/* The next `size` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = *cursor;

    part.failed |= !cursor_skip(cursor, size);
    part.end = cursor->at;
    return part;
}

/* What is left after `offset` more bytes. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_skip(&cursor, offset);
    return cursor;
}

static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = cursor->at;
    uint64_t number = 0;

    if (!cursor_skip(cursor, size))
        return 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
    return number;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            number |= UINT64_MAX << (shift + 7);
        return number;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t cursor_unsigned(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

/* In two's complement, so that adding it wraps instead of overflowing. */
static inline uint64_t cursor_signed(struct cursor *cursor)
{
    return cursor_leb128(cursor, true);
}

/* Text that a NUL ends. */
static inline const char *cursor_text(struct cursor *cursor)
{
    const char *text = (const char *)cursor->at;
    size_t length = cursor_left(cursor) ? strnlen(text, cursor_left(cursor)) : 0;

    return cursor_skip(cursor, length + 1) ? text : "";
}

#endif
