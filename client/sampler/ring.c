#include "client/sampler/ring.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "client/base/array.h"

/* Only the pages that fill between two readings are ever touched, since an empty ring starts over.
 * The rest is for when the reader is kept waiting. */
#define RING_SIZE (UINT32_C(2) * 1024 * 1024)
#define WAKING_LEVEL (UINT32_C(128) * 1024)

/* Free bytes are zero, so that a record's state is "being written" from its reservation on. */
enum record_state {
    RECORD_UNFINISHED,
    RECORD_READY,
    RECORD_PADDING
};

struct header {
    atomic_uint state;
    uint32_t size;
};

union span {
    uint64_t bits;
    struct {
        uint32_t start;
        uint32_t used;
    };
};

static _Alignas(64) unsigned char bytes[RING_SIZE];
static _Atomic uint64_t span_bits;

__attribute__((constructor(101))) static void keep_small(void)
{
    pages_keep_small(bytes, sizeof bytes);
}

static struct header *header_at(uint32_t offset)
{
    return (struct header *)(bytes + offset % RING_SIZE);
}

void ring_reset(void)
{
    union span span = {span_bits};

    /* A forked child may have caught the reader between clearing a record and freeing it. */
    for (uint32_t i = 0; i < span.used; i += sizeof(struct header))
        *header_at(span.start + i) = (struct header){0};
    span_bits = 0;
}

void *ring_reserve(size_t size, bool *wants_reader)
{
    uint32_t total = (size + 2 * sizeof(struct header) - 1) & ~(sizeof(struct header) - 1);
    union span before = {span_bits};
    union span after;
    uint32_t end;
    uint32_t padding;

    do {
        end = (before.start + before.used) % RING_SIZE;
        padding = end + total > RING_SIZE ? RING_SIZE - end : 0;
        after = (union span){.start = before.start, .used = before.used + padding + total};
        if (after.used > RING_SIZE)
            return NULL;
    } while (!atomic_compare_exchange_weak(&span_bits, &before.bits, after.bits));
    if (padding) {
        header_at(end)->size = padding;
        atomic_store_explicit(&header_at(end)->state, RECORD_PADDING, memory_order_release);
    }
    *wants_reader = before.used < WAKING_LEVEL && after.used >= WAKING_LEVEL;
    header_at(end + padding)->size = total;
    return header_at(end + padding) + 1;
}

void ring_commit(void *record)
{
    atomic_store_explicit(&((struct header *)record - 1)->state, RECORD_READY,
                          memory_order_release);
}

const void *ring_peek(void)
{
    for (union span span = {span_bits}; span.used; span.bits = span_bits) {
        struct header *header = header_at(span.start);

        if (header->state != RECORD_PADDING)
            return header->state == RECORD_READY ? header + 1 : NULL;
        ring_release();
    }
    return NULL;
}

void ring_release(void)
{
    union span before = {span_bits};
    union span after;
    uint32_t size = header_at(before.start)->size;

    memset(header_at(before.start), 0, size);
    do {
        after.used = before.used - size;
        after.start = after.used ? (before.start + size) % RING_SIZE : 0;
    } while (!atomic_compare_exchange_weak(&span_bits, &before.bits, after.bits));
}
