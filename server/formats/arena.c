#include "server/formats/arena.h"

#include <stdalign.h>

#define BLOCK_BYTES 32768

static void *new_block(struct arena *arena, size_t size)
{
    if (arena->budget && size > *arena->budget) {
        arena->exhausted = true;
        return NULL;
    }
    if (arena->budget)
        *arena->budget -= size;
    arena->blocks = g_slist_prepend(arena->blocks, g_malloc(size));
    return arena->blocks->data;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > BLOCK_BYTES / 4)
        return new_block(arena, size);
    size = (size / alignof(uint64_t) + 1) * alignof(uint64_t);
    if (size > arena->left) {
        arena->next = new_block(arena, BLOCK_BYTES);
        arena->left = arena->next ? BLOCK_BYTES : 0;
        if (!arena->next)
            return NULL;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

static void *allocate(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

static void free_nothing(G_GNUC_UNUSED void *arena, G_GNUC_UNUSED void *memory)
{
}

void arena_init(struct arena *arena, size_t *budget)
{
    *arena = (struct arena){.allocator = {allocate, free_nothing, arena}};
    arena->budget = budget;
}

void arena_clear(struct arena *arena)
{
    g_slist_free_full(arena->blocks, g_free);
}
