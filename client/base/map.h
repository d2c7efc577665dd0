/* A hash table from 64-bit keys to nonzero 32-bit values. All zeros is an empty one. */
#ifndef FIELDPROF_CLIENT_BASE_MAP_H
#define FIELDPROF_CLIENT_BASE_MAP_H

#include <stdbool.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint32_t value;
} __attribute__((packed, aligned(4)));

struct map {
    struct map_entry *entries;
    uint32_t capacity; /* 0 or a power of two */
    uint32_t count;
};

/* Spreads a key over the high bits, one to one. */
static inline uint64_t scramble(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

/* The key's value, or 0. */
uint32_t map_get(const struct map *map, uint64_t key);

/* Where the key's value is kept, until the next call. It holds 0 if the key is new.
 * NULL if memory ran out. */
uint32_t *map_place(struct map *map, uint64_t key);

void map_free(struct map *map);

#endif
