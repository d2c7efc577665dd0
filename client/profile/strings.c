#include "client/profile/strings.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint32_t append(struct strings *strings, const char *text, size_t size)
{
    uint8_t *copy = arena_allocate(&strings->bytes, size);

    if (!copy || !array_reserve(&strings->texts, 1))
        return 0;
    strings->texts.items[strings->texts.count++] =
        (ProtobufCBinaryData){size, memcpy(copy, text, size)};
    return strings->texts.count;
}

uint32_t strings_add(struct strings *strings, const char *text, size_t size)
{
    for (uint64_t key = XXH3_64bits(text, size);; key++) {
        uint32_t *number = map_place(&strings->numbers, key);

        if (!number)
            return 0;
        if (!*number)
            return *number = append(strings, text, size);

        ProtobufCBinaryData known = strings->texts.items[*number - 1];

        if (known.len == size && memcmp(known.data, text, size) == 0)
            return *number;
    }
}

void strings_free(struct strings *strings)
{
    array_free(&strings->texts);
    map_free(&strings->numbers);
    arena_free(&strings->bytes);
}
