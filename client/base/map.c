#include "client/base/map.h"

#include "client/base/array.h"

#define FIRST_CAPACITY 256

static struct map_entry *find(const struct map *map, uint64_t key)
{
    uint32_t index = (scramble(key) >> 32) * map->capacity >> 32;

    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

static bool grow(struct map *map)
{
    struct map larger = {.capacity = map->capacity ? map->capacity * 4 : FIRST_CAPACITY};

    larger.entries = pages_map(larger.capacity * sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (uint32_t i = 0; i < map->capacity; i++) {
        if (map->entries[i].value) {
            *find(&larger, map->entries[i].key) = map->entries[i];
            larger.count++;
        }
    }
    map_free(map);
    *map = larger;
    return true;
}

uint32_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? find(map, key)->value : 0;
}

uint32_t *map_place(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return NULL;

    struct map_entry *entry = find(map, key);

    if (!entry->value) {
        entry->key = key;
        map->count++;
    }
    return &entry->value;
}

void map_free(struct map *map)
{
    pages_unmap(map->entries, map->capacity * sizeof *map->entries);
    *map = (struct map){0};
}
