/* What a process has read of the table `content`, and of the kinds: all that never changes. */
#ifndef FIELDPROF_CLICKHOUSE_ATLAS_H
#define FIELDPROF_CLICKHOUSE_ATLAS_H

#include "server/store/clickhouse/entry.h"
#include "server/store/clickhouse/kind.h"
#include "server/store/clickhouse/wire.h"

#include <pthread.h>

struct atlas_entry {
    struct content_hash hash;
    uint32_t parent; /* of a segment; or 0 */
    uint32_t first;  /* in `texts`, or in `paths` */
    uint8_t count;   /* of a segment's frames */
    bool loaded;
};

struct atlas_frame {
    uint64_t offset;
    uint32_t texts[FRAME_TEXTS]; /* entries */
    uint32_t line;
    uint32_t file_offsets;
};

/* Item 0 of `entries`, `frames` and `texts` stands for nothing. */
struct atlas {
    atomic_uint references;
    size_t max_bytes;
    /* It lacks something that it refers to, or is full: new snapshots need a new one. */
    atomic_bool spent;

    pthread_mutex_t lock; /* guards the rest */
    GArray *entries;
    GArray *frames;
    GArray *paths; /* uint32_t: the segments' frames */
    GPtrArray *texts;
    struct id_index entry_index;
    struct id_index frame_index;
    GArray *missing;           /* uint32_t: entries that are not loaded yet */
    GHashTable *kinds;         /* by hash */
    GHashTable *symbol_tables; /* by digest */
    size_t other_bytes;
    GError *failure;
};

struct atlas *atlas_new(size_t max_bytes);
struct atlas *atlas_ref(struct atlas *atlas);
void atlas_unref(struct atlas *atlas);

/* The entries of hashes. Needs the lock, which is kept until after atlas_fetch(). */
void atlas_number_all(struct atlas *atlas, const struct content_hash *hashes, uint32_t *numbers,
                      size_t count);

/* Loads all entries that were numbered, and all that they refer to. Needs the lock. */
void atlas_fetch(struct atlas *atlas, struct session *session);

static inline const struct atlas_entry *atlas_entry(const struct atlas *atlas, uint32_t number)
{
    return &g_array_index(atlas->entries, struct atlas_entry, number);
}

/* NULL for entry 0. */
static inline const char *atlas_text(const struct atlas *atlas, uint32_t number)
{
    return atlas_entry(atlas, number)->count
               ? NULL
               : atlas->texts->pdata[atlas_entry(atlas, number)->first];
}

/* NULL for a kind that was not added. It lasts as long as the atlas. These two take the lock. */
const struct kind *atlas_kind(struct atlas *atlas, const struct content_hash *hash);
void atlas_add_kind(struct atlas *atlas, struct kind *kind);

#endif
