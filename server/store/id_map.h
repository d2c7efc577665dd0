/* Numbers by number, for keys that come in dense runs anywhere below 2^32. */
#ifndef FIELDPROF_STORE_ID_MAP_H
#define FIELDPROF_STORE_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

#define ID_MAP_PAGE_BITS 10
#define ID_MAP_PAGE_SIZE (1U << ID_MAP_PAGE_BITS)

/* All zeros is an empty map, in which every key gives 0. */
struct id_map {
    uint32_t **pages;
    uint32_t page_count;
    size_t bytes;
};

static inline uint32_t id_map_get(const struct id_map *map, uint32_t key)
{
    uint32_t page = key >> ID_MAP_PAGE_BITS;

    return page < map->page_count && map->pages[page] ? map->pages[page][key % ID_MAP_PAGE_SIZE]
                                                      : 0;
}

void id_map_add_page(struct id_map *map, uint32_t page);

/* Returns the value. */
static inline uint32_t id_map_set(struct id_map *map, uint32_t key, uint32_t value)
{
    uint32_t page = key >> ID_MAP_PAGE_BITS;

    if (page >= map->page_count || !map->pages[page])
        id_map_add_page(map, page);
    return map->pages[page][key % ID_MAP_PAGE_SIZE] = value;
}

void id_map_clear(struct id_map *map);

#endif
