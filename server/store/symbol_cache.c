#include "server/store/symbol_cache.h"

#include "server/symbols/table.h"

static void free_table(void *table)
{
    if (table)
        symbol_table_free(table);
}

GHashTable *symbol_cache_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_table);
}

void symbol_cache_trim(GHashTable *cache, size_t max_bytes)
{
    GHashTableIter tables;
    void *table = NULL;
    size_t bytes = 0;

    for (g_hash_table_iter_init(&tables, cache); g_hash_table_iter_next(&tables, NULL, &table);)
        bytes += table ? symbol_table_bytes(table) : 0;
    if (bytes > max_bytes)
        g_hash_table_remove_all(cache);
}
