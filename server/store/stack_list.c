#include "server/store/stack_list.h"

#include "server/store/vector.h"

#include <limits.h>

static unsigned place_bits(size_t distinct)
{
    return distinct > 1 ? g_bit_storage(distinct - 1) : 0;
}

static void put_places(GString *bytes, const uint32_t *places, size_t count, unsigned width)
{
    uint8_t *at = encoding_reserve(bytes, count);
    uint64_t pending = 0;
    unsigned bits = 0;

    for (size_t i = 0; i < count; i++) {
        pending |= (uint64_t)places[i] << bits;
        for (bits += width; bits >= CHAR_BIT; bits -= CHAR_BIT, pending >>= CHAR_BIT)
            *at++ = pending;
    }
    if (bits)
        *at++ = pending;
    encoding_commit(bytes, at);
}

void put_stack_list(GString *bytes, const uint32_t *stacks, size_t count)
{
    g_auto(Vector) samples = {0};
    g_autofree uint32_t *places = g_new(uint32_t, count + 1);
    size_t distinct = 0;

    vector_extend(&samples, count);
    for (size_t i = 0; i < count; i++) {
        samples.stacks[i] = stacks[i];
        samples.values[i] = (int64_t)i;
    }
    vector_sort(&samples);
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || samples.stacks[i] != samples.stacks[distinct - 1])
            samples.stacks[distinct++] = samples.stacks[i];
        places[samples.values[i]] = distinct - 1;
    }
    put_number(bytes, distinct);
    put_steps(bytes, samples.stacks, distinct);
    put_places(bytes, places, count, place_bits(distinct));
}

void take_stack_list(struct cursor *cursor, uint32_t *stacks, size_t count)
{
    size_t distinct = take_count(cursor);
    unsigned width = place_bits(distinct);
    /* As long as any place of that width can reach. */
    g_autofree uint32_t *rows = g_new0(uint32_t, (size_t)1 << width);
    size_t size = (count * width + CHAR_BIT - 1) / CHAR_BIT;
    uint64_t pending = 0;
    unsigned bits = 0;

    take_steps(cursor, rows, distinct);
    cursor->broken |= size > (size_t)(cursor->end - cursor->at);
    if (cursor->broken) {
        if (stacks)
            memset(stacks, 0, count * sizeof *stacks);
        return;
    }

    const uint8_t *at = cursor->at;

    cursor->at += size;
    for (size_t i = 0; stacks && i < count; i++, bits -= width, pending >>= width) {
        for (; bits < width; bits += CHAR_BIT)
            pending |= (uint64_t)*at++ << bits;
        stacks[i] = rows[pending & ((UINT64_C(1) << width) - 1)];
    }
}
