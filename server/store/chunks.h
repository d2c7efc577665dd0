/* Packs values by key into rows of the table `chunks`, which the view sheet_entries unpacks.
 *
 * A chunk's entries are of one size: the key's distance from the chunk's first, in two base-127
 * digits (lowest first, each stored plus one); the total in `width` decimal digits; and, for a
 * function, its own value in as many more. Values count in multiples of `scale`.
 *
 * A stack's key is its row in `stacks`. A function's is its row in `names`, or minus the row of an
 * unresolved frame. */
#ifndef FIELDPROF_STORE_CHUNKS_H
#define FIELDPROF_STORE_CHUNKS_H

#include "server/store/database.h"

struct chunk_entry {
    int64_t key;
    int64_t total; /* above 0 */
    int64_t self;  /* of a function */
};

struct chunk_head {
    int64_t sheet;
    bool of_functions;
    int64_t part;
    int64_t scale; /* divides every value */
};

/* Chunks that wait to be stored. */
struct chunk_list;

struct chunk_list *chunk_list_new(void);
void chunk_list_free(struct chunk_list *list);

typedef struct chunk_list ChunkList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkList, chunk_list_free)

/* The entries (struct chunk_entry) are in order of key. */
void chunk_list_pack(struct chunk_list *list, const struct chunk_head *head, const GArray *entries);

size_t chunk_list_bytes(const struct chunk_list *list);
void chunk_list_store(const struct chunk_list *list, struct database *database);

#endif
