#include "server/profile/id_index.h"

#include <glib.h>
#include <string.h>
#include <xxhash.h>

#define FIRST_SLOT_COUNT 64

uint64_t id_index_seed;

__attribute__((constructor)) static void choose_seed(void)
{
    id_index_seed = (uint64_t)g_random_int() << 32 | g_random_int();
}

uint32_t id_index_hash_text(const char *text, uint32_t hash)
{
    return text ? (uint32_t)XXH3_64bits_withSeed(text, strlen(text), id_index_seed + hash) : hash;
}

static void place(struct id_index *index, struct id_slot slot)
{
    uint32_t at = slot.hash & index->mask;

    while (index->slots[at].row_plus_one)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

static void grow(struct id_index *index)
{
    struct id_slot *old = index->slots;
    size_t old_count = old ? (size_t)index->mask + 1 : 0;
    size_t new_count = MAX(2 * old_count, FIRST_SLOT_COUNT);

    index->slots = g_new0(struct id_slot, new_count);
    index->mask = new_count - 1;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].row_plus_one)
            place(index, old[i]);
    g_free(old);
}

void id_index_add(struct id_index *index, uint32_t hash, uint32_t row)
{
    if (index->count >= index->mask / 4 * 3)
        grow(index);
    place(index, (struct id_slot){hash, row + 1});
    index->count++;
}

void id_index_clear(struct id_index *index)
{
    g_free(index->slots);
    *index = (struct id_index){0};
}
