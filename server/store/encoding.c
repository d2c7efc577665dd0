#include "server/store/encoding.h"

#include <zstd.h>

/* More than the largest upload unpacks to, so that only damage can claim it. */
#define MAX_DECOMPRESSED_BYTES (UINT64_C(1) << 32)

uint8_t *encoding_reserve(GString *bytes, size_t varints)
{
    size_t used = bytes->len;

    g_string_set_size(bytes, used + varints * MAX_VARINT_BYTES);
    return (uint8_t *)bytes->str + used;
}

void encoding_commit(GString *bytes, const uint8_t *end)
{
    g_string_truncate(bytes, (const char *)end - bytes->str);
}

void put_number(GString *bytes, uint64_t number)
{
    encoding_commit(bytes, write_varint(encoding_reserve(bytes, 1), number));
}

void put_signed(GString *bytes, int64_t number)
{
    put_number(bytes, zigzag(number));
}

/* Swapping the bytes puts the zeros that end a round number where a varint drops them. */
void put_real(GString *bytes, double number)
{
    uint64_t bits = 0;

    memcpy(&bits, &number, sizeof bits);
    put_number(bytes, __builtin_bswap64(bits));
}

double take_real(struct cursor *cursor)
{
    uint64_t bits = __builtin_bswap64(take_number(cursor));
    double number = 0;

    memcpy(&number, &bits, sizeof number);
    return number;
}

void put_text(GString *bytes, const char *text)
{
    g_string_append_len(bytes, text, strlen(text) + 1);
}

void put_decimal(GString *text, int64_t number)
{
    char digits[20];
    size_t first = sizeof digits;

    for (int64_t rest = number; rest || first == sizeof digits; rest /= 10)
        digits[--first] = '0' + ABS(rest % 10);
    if (number < 0)
        digits[--first] = '-';
    g_string_append_len(text, digits + first, sizeof digits - first);
}

const char *take_text(struct cursor *cursor)
{
    const char *text = (const char *)cursor->at;
    const uint8_t *end = memchr(text, 0, cursor->end - cursor->at);

    cursor->broken |= !end;
    cursor->at = end ? end + 1 : cursor->end;
    return end ? text : "";
}

int64_t common_divisor(const int64_t *values, size_t count)
{
    int64_t divisor = 0;

    for (size_t i = 0; i < count && divisor != 1; i++) {
        if (values[i] == divisor)
            continue;
        for (int64_t rest = divisor ? ABS(values[i]) % divisor : ABS(values[i]); rest;) {
            int64_t next = divisor % rest;

            divisor = rest;
            rest = next;
        }
    }
    return divisor ?: 1;
}

void put_steps(GString *bytes, const uint32_t *numbers, size_t count)
{
    uint8_t *at = encoding_reserve(bytes, count);

    for (size_t i = 0; i < count; i++)
        at = write_varint(at, numbers[i] - (i ? numbers[i - 1] : 0));
    encoding_commit(bytes, at);
}

void take_steps(struct cursor *cursor, uint32_t *numbers, size_t count)
{
    struct cursor local = *cursor;
    uint32_t number = 0;

    for (size_t i = 0; i < count; i++)
        numbers[i] = number += take_number(&local);
    *cursor = local;
}

/* A column starts with its divisor, or with 0 and the one value that all rows have. */
void put_column(GString *bytes, const int64_t *values, size_t count)
{
    if (count == 0 || memcmp(values, values + 1, (count - 1) * sizeof *values) == 0) {
        put_number(bytes, 0);
        put_signed(bytes, count ? values[0] : 0);
        return;
    }

    int64_t divisor = common_divisor(values, count);
    uint8_t *at = write_varint(encoding_reserve(bytes, count + 1), divisor);

    for (size_t i = 0; i < count; i++)
        at = write_varint(at, zigzag(divisor == 1 ? values[i] : values[i] / divisor));
    encoding_commit(bytes, at);
}

void take_column(struct cursor *cursor, int64_t *values, size_t count)
{
    /* A copy stays in registers, where stores to `values` can't be thought to change it. */
    struct cursor local = *cursor;
    uint64_t divisor = take_number(&local);
    int64_t constant = divisor ? 0 : take_signed(&local);

    if (!values) {
        for (size_t i = 0; divisor && i < count; i++)
            take_number(&local);
    } else if (divisor) {
        for (size_t i = 0; i < count; i++)
            values[i] = (int64_t)((uint64_t)take_signed(&local) * divisor);
    } else {
        for (size_t i = 0; i < count; i++)
            values[i] = constant;
    }
    *cursor = local;
}

static void free_compressor(void *context)
{
    ZSTD_freeCCtx(context);
}

static void free_decompressor(void *context)
{
    ZSTD_freeDCtx(context);
}

void compress_bytes(GString *out, struct blob bytes, enum effort effort)
{
    static GPrivate compressor = G_PRIVATE_INIT(free_compressor);

    g_string_set_size(out, bytes.size ? ZSTD_compressBound(bytes.size) : 0);
    if (!bytes.size)
        return;
    if (!g_private_get(&compressor))
        g_private_set(&compressor, ZSTD_createCCtx());

    size_t size = ZSTD_compressCCtx(g_private_get(&compressor), out->str, out->len, bytes.data,
                                    bytes.size, (int)effort);

    if (ZSTD_isError(size))
        g_error("compressing: %s", ZSTD_getErrorName(size));
    g_string_truncate(out, size);
}

bool decompress_bytes(GString *out, struct blob compressed)
{
    static GPrivate decompressor = G_PRIVATE_INIT(free_decompressor);
    unsigned long long size =
        compressed.size ? ZSTD_getFrameContentSize(compressed.data, compressed.size) : 0;

    g_string_set_size(out, size > MAX_DECOMPRESSED_BYTES ? 0 : size);
    if (!out->len)
        return size == 0;
    if (!g_private_get(&decompressor))
        g_private_set(&decompressor, ZSTD_createDCtx());
    return ZSTD_decompressDCtx(g_private_get(&decompressor), out->str, size, compressed.data,
                               compressed.size) == size;
}
