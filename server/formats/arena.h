/* Memory for protobuf-c that is freed all at once. Every request counts against a budget, since
 * a crafted message makes the library ask for many times its size. */
#ifndef FIELDPROF_FORMATS_ARENA_H
#define FIELDPROF_FORMATS_ARENA_H

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

struct arena {
    ProtobufCAllocator allocator;
    size_t *budget; /* NULL for none */
    bool exhausted;
    GSList *blocks;
    char *next;
    size_t left;
};

/* The arena must not move afterwards. */
void arena_init(struct arena *arena, size_t *budget);
void arena_clear(struct arena *arena);

/* Returns NULL once the budget is spent. The memory is not zeroed. */
void *arena_allocate(struct arena *arena, size_t size);

typedef struct arena Arena;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)

#endif
