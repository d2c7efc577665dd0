/* The varints and columns that the store's blobs are made of. */
#ifndef FIELDPROF_STORE_ENCODING_H
#define FIELDPROF_STORE_ENCODING_H

#include "server/store/database.h"

#include <string.h>

#define MAX_VARINT_BYTES 10

static inline uint8_t *write_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = number | 0x80;
    *at++ = number;
    return at;
}

static inline uint64_t zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

/* Room for this many varints at the end of `bytes`; encoding_commit() keeps those written. */
uint8_t *encoding_reserve(GString *bytes, size_t varints);
void encoding_commit(GString *bytes, const uint8_t *end);

void put_number(GString *bytes, uint64_t number);
void put_signed(GString *bytes, int64_t number);
void put_real(GString *bytes, double number);
void put_text(GString *bytes, const char *text);

/* For the JSON that the SQL views read. printf takes ten times as long. */
void put_decimal(GString *text, int64_t number);

/* Writes ascending numbers as the steps between them. */
void put_steps(GString *bytes, const uint32_t *numbers, size_t count);

/* Writes values as multiples of their greatest common divisor, or once if all are equal. */
void put_column(GString *bytes, const int64_t *values, size_t count);
int64_t common_divisor(const int64_t *values, size_t count);

/* zstd's levels: the first for the writer's thread, which every upload waits for. */
enum effort {
    EFFORT_QUICK = 1,
    EFFORT_THOROUGH = 4,
};

/* Replace the content of `out`. No bytes compress to no bytes. */
void compress_bytes(GString *out, struct blob bytes, enum effort effort);
bool decompress_bytes(GString *out, struct blob compressed);

/* Reading past the end gives zeros and sets `broken`, so one check at the end is enough. */
struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool broken;
};

static inline struct cursor cursor_over(struct blob blob)
{
    return (struct cursor){blob.data, (const uint8_t *)blob.data + blob.size, false};
}

static inline uint64_t take_number(struct cursor *cursor)
{
    uint64_t number = 0;

    if (cursor->at < cursor->end && *cursor->at < 0x80)
        return *cursor->at++;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *cursor->at++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->broken = true;
    return 0;
}

static inline int64_t take_signed(struct cursor *cursor)
{
    uint64_t number = take_number(cursor);

    return (int64_t)(number >> 1 ^ -(number & 1));
}

/* A number below `limit`. */
static inline uint64_t take_index(struct cursor *cursor, uint64_t limit)
{
    uint64_t number = take_number(cursor);

    cursor->broken |= number >= limit;
    return cursor->broken ? 0 : number;
}

/* The length of a list whose items each take a byte or more. */
static inline size_t take_count(struct cursor *cursor)
{
    return take_index(cursor, cursor->end - cursor->at);
}

double take_real(struct cursor *cursor);

/* Points into the blob. */
const char *take_text(struct cursor *cursor);

void take_steps(struct cursor *cursor, uint32_t *numbers, size_t count);

/* With NULL for `values`, skips the column. */
void take_column(struct cursor *cursor, int64_t *values, size_t count);

#endif
