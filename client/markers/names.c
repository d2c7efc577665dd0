#include "client/markers/names.h"

#include <stdbool.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(NAMES_BUCKET_COUNT > NAMES_LIMIT, "a search ends at an empty bucket");

static bool take(atomic_uint *used, size_t amount, size_t limit, unsigned *before)
{
    *before = *used;
    do {
        if (amount > limit - *before)
            return false;
    } while (!atomic_compare_exchange_weak(used, before, *before + amount));
    return true;
}

static uint32_t store(struct names *names, const char *bytes, size_t size)
{
    unsigned offset;
    unsigned count;

    if (!take(&names->bytes_used, size, NAMES_BYTES_LIMIT, &offset) ||
        !take(&names->count, 1, NAMES_LIMIT - 1, &count))
        return 0;
    memcpy(names->bytes + offset, bytes, size);
    names->places[count + 1] = (struct name_place){offset, size};
    return count + 1;
}

/* Two threads that add one text at once both store it, but only one number is ever given out. */
uint32_t names_number(struct names *names, const char *bytes, size_t size)
{
    uint32_t stored = 0;

    for (size_t i = XXH3_64bits(bytes, size);; i++) {
        _Atomic uint16_t *bucket = &names->buckets[i % NAMES_BUCKET_COUNT];
        uint16_t number = *bucket;

        if (!number) {
            if (!stored)
                stored = store(names, bytes, size);
            if (!stored || atomic_compare_exchange_strong(bucket, &number, stored))
                return stored;
        }

        struct name_place place = names->places[number];

        if (place.size == size && memcmp(names->bytes + place.offset, bytes, size) == 0)
            return number;
    }
}

const char *names_bytes(const struct names *names, uint32_t number, size_t *size)
{
    *size = names->places[number].size;
    return names->bytes + names->places[number].offset;
}
