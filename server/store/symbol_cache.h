/* Open symbol tables (struct symbol_table, or NULL for none) by a key of text, which it takes. */
#ifndef FIELDPROF_STORE_SYMBOL_CACHE_H
#define FIELDPROF_STORE_SYMBOL_CACHE_H

#include <glib.h>

GHashTable *symbol_cache_new(void);

/* Empties the cache if its tables take more than this. */
void symbol_cache_trim(GHashTable *cache, size_t max_bytes);

#endif
