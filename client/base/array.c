#include "client/base/array.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Pages that are never touched cost nothing, and every mapping costs two system calls. */
#define SMALLEST_MAPPING ((size_t)64 * 1024)

struct arena_block {
    struct arena_block *previous;
    size_t size;
    size_t used;
};

void *pages_map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

void pages_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

void pages_keep_small(void *array, size_t size)
{
    size_t page_size = getpagesize();
    size_t skipped = -(uintptr_t)array % page_size;
    int saved_errno = errno;

    madvise((char *)array + skipped, (size - skipped) / page_size * page_size, MADV_NOHUGEPAGE);
    errno = saved_errno;
}

bool pages_grow(void *items_pointer, size_t *bytes, size_t needed)
{
    size_t size = *bytes ? *bytes : SMALLEST_MAPPING;
    void *items;

    while (size < needed)
        size *= 2;
    memcpy(&items, items_pointer, sizeof items);
    items = items ? mremap(items, *bytes, size, MREMAP_MAYMOVE) : pages_map(size);
    if (!items || items == MAP_FAILED)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *bytes = size;
    return true;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->block;

    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    if (!block || block->size - block->used < size) {
        size_t block_size = SMALLEST_MAPPING + size;

        block = pages_map(block_size);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        *block = (struct arena_block){arena->block, block_size, sizeof *block};
        arena->block = block;
    }
    block->used += size;
    return (char *)block + block->used - size;
}

void arena_free(struct arena *arena)
{
    while (arena->block) {
        struct arena_block *block = arena->block;

        arena->block = block->previous;
        pages_unmap(block, block->size);
    }
    arena->failed = false;
}
