/* Memory straight from the kernel. The host's malloc may be locked, exhausted or not thread-safe,
 * and memory given back here really leaves the process. */
#ifndef FIELDPROF_CLIENT_BASE_ARRAY_H
#define FIELDPROF_CLIENT_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed pages, or NULL. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);

/* For a large static array that is mostly unused. Where huge pages are the default, as in Debian,
 * the first touch would cost two megabytes. */
void pages_keep_small(void *array, size_t size);

/* A growable array. All zeros is an empty one. Growing may move the items. */
#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t bytes;                                                                              \
    }

bool pages_grow(void *items_pointer, size_t *bytes, size_t needed);

/* Makes room for `more` items. Returns false if memory ran out. */
#define array_reserve(array, more)                                                                 \
    (((array)->count + (more)) * sizeof *(array)->items <= (array)->bytes ||                       \
     pages_grow(&(array)->items, &(array)->bytes,                                                  \
                ((array)->count + (more)) * sizeof *(array)->items))

/* Appends an item with unspecified contents, and returns it or NULL. */
#define array_add(array) (array_reserve(array, 1) ? &(array)->items[(array)->count++] : NULL)

#define array_free(array)                                                                          \
    (pages_unmap((array)->items, (array)->bytes), (array)->items = NULL, (array)->count = 0,       \
     (array)->bytes = 0)

/* Allocations that are freed together. All zeros is an empty one. */
struct arena {
    struct arena_block *block;
    bool failed; /* some allocation returned NULL */
};

/* Zeroed and aligned for any scalar, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);
void arena_free(struct arena *arena);

#define arena_new(arena, type, count) ((type *)arena_allocate(arena, (count) * sizeof(type)))

#endif
