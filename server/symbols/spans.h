/* Ranges of addresses that belong to something. */
#ifndef FIELDPROF_SYMBOLS_SPANS_H
#define FIELDPROF_SYMBOLS_SPANS_H

#include <glib.h>
#include <stdint.h>

struct span {
    uint64_t start;
    uint64_t end; /* exclusive */
    uint32_t owner;
};

GArray *spans_new(void);

/* Passes over an empty range. */
void spans_add(GArray *spans, uint64_t start, uint64_t end, uint32_t owner);

/* Puts the spans in order and ends their overlaps: an address goes to the highest owner. */
void spans_flatten(GArray *spans);

/* Of flat spans: the number of the first that ends after the address, or their count. */
size_t spans_search(const GArray *spans, uint64_t address);

/* Of flat spans: the one that holds the address, or NULL. */
const struct span *spans_find(const GArray *spans, uint64_t address);

static inline const struct span *span_at(const GArray *spans, size_t index)
{
    return &g_array_index(spans, struct span, index);
}

#endif
