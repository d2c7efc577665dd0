#include "server/store/id_map.h"

#include <glib.h>

void id_map_add_page(struct id_map *map, uint32_t page)
{
    if (page >= map->page_count) {
        uint32_t page_count = MAX(page + 1, 2 * map->page_count);

        map->pages = g_renew(uint32_t *, map->pages, page_count);
        map->bytes += (page_count - map->page_count) * sizeof *map->pages;
        while (map->page_count < page_count)
            map->pages[map->page_count++] = NULL;
    }
    map->pages[page] = g_new0(uint32_t, ID_MAP_PAGE_SIZE);
    map->bytes += ID_MAP_PAGE_SIZE * sizeof(uint32_t);
}

void id_map_clear(struct id_map *map)
{
    for (uint32_t i = 0; i < map->page_count; i++)
        g_free(map->pages[i]);
    g_free(map->pages);
    *map = (struct id_map){0};
}
