/* The writer's map from content hash to row: a bounded table in memory, over content_index and
 * content_log. Memory always holds all of content_log, which has no index. */
#ifndef FIELDPROF_STORE_DICTIONARY_H
#define FIELDPROF_STORE_DICTIONARY_H

#include "server/store/content.h"
#include "server/store/database.h"
#include "server/store/id_map.h"

struct dictionary;

struct dictionary *dictionary_new(struct database *database, size_t max_bytes);
void dictionary_free(struct dictionary *dictionary);

/* Announces a look-up, so that its cache miss overlaps with others. */
void dictionary_prefetch(const struct dictionary *dictionary, const struct content_hash *hash);

/* The row, or 0. */
uint32_t dictionary_find(struct dictionary *dictionary, const struct content_hash *hash);

/* Records a new row and returns it. Takes 0, for an insert that failed. */
uint32_t dictionary_add(struct dictionary *dictionary, const struct content_hash *hash,
                        int64_t row);

/* Writes what was added. Must come before each commit. */
void dictionary_save(struct dictionary *dictionary);

/* Drops from content_log, and from memory, the rows that are not in these maps. */
void dictionary_prune_log(struct dictionary *dictionary,
                          const struct id_map used[static CONTENT_KINDS]);

/* Drops what memory holds, after a rollback. */
void dictionary_forget(struct dictionary *dictionary);

#endif
