/* A hash index over the rows of an array that someone else holds. It keeps only row numbers and
 * hashes, in one allocation: GHashTable took several times the time and memory per stack node. */
#ifndef FIELDPROF_PROFILE_ID_INDEX_H
#define FIELDPROF_PROFILE_ID_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ID_INDEX_NONE UINT32_MAX

struct id_slot {
    uint32_t hash;
    uint32_t row_plus_one;
};

/* All zeros is an empty index. */
struct id_index {
    struct id_slot *slots;
    uint32_t mask;
    uint32_t count;
};

/* Random for each process, so that no input can be made to collide. */
extern uint64_t id_index_seed;

static inline uint32_t id_index_hash_number(uint64_t number)
{
    __uint128_t product = (__uint128_t)(number ^ id_index_seed) * UINT64_C(0x9e3779b97f4a7c15);

    return (uint32_t)(((uint64_t)(product >> 64) ^ (uint64_t)product) *
                          UINT64_C(0xd6e8feb86659fd93) >>
                      32);
}

/* Hashes text (which may be NULL) together with an earlier hash. */
uint32_t id_index_hash_text(const char *text, uint32_t hash);

/* Gives each row that has this hash in turn, then ID_INDEX_NONE. `probe` starts as 0. */
static inline uint32_t id_index_next(const struct id_index *index, uint32_t hash, uint32_t *probe)
{
    while (index->slots) {
        struct id_slot slot = index->slots[(hash + (*probe)++) & index->mask];

        if (!slot.row_plus_one || slot.hash == hash)
            return slot.row_plus_one - 1;
    }
    return ID_INDEX_NONE;
}

#define ID_INDEX_FOR_EACH(row, index, hash)                                                        \
    for (uint32_t probe = 0, (row); ((row) = id_index_next(index, hash, &probe)) != ID_INDEX_NONE;)

void id_index_add(struct id_index *index, uint32_t hash, uint32_t row);
void id_index_clear(struct id_index *index);

static inline size_t id_index_bytes(const struct id_index *index)
{
    return index->slots ? ((size_t)index->mask + 1) * sizeof *index->slots : 0;
}

#endif
