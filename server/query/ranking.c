#include "server/query/ranking.h"

#define VALUE_BITS 64

struct ordering {
    const int64_t *values;
    tie_breaker *break_tie;
    const void *context;
};

static int compare(const void *left, const void *right, void *data)
{
    const struct ordering *ordering = data;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    if (ordering->values[a] != ordering->values[b])
        return ordering->values[a] > ordering->values[b] ? -1 : 1;
    return (ordering->break_tie ? ordering->break_tie(a, b, ordering->context) : 0)
               ?: (a > b) - (a < b);
}

GArray *rank_largest(const int64_t *values, uint32_t count, size_t limit, tie_breaker *break_tie,
                     const void *context, size_t *positive)
{
    /* Counting values by their highest bit finds a floor that few more than `limit` reach. */
    size_t by_top_bit[VALUE_BITS] = {0};
    size_t reaching = 0;
    size_t all = 0;
    int floor_bit = VALUE_BITS - 1;

    for (uint32_t i = 0; i < count; i++)
        by_top_bit[VALUE_BITS - 1 - __builtin_clzll(values[i] | 1)] += values[i] > 0;
    while (floor_bit > 0 && reaching < MAX(limit, 1))
        reaching += by_top_bit[--floor_bit];
    for (int bit = 0; bit < VALUE_BITS; bit++)
        all += by_top_bit[bit];
    if (positive)
        *positive = all;

    GArray *ranked = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), reaching);

    for (uint32_t i = 0; i < count; i++)
        if (values[i] >= INT64_C(1) << floor_bit)
            g_array_append_val(ranked, i);
    g_array_sort_with_data(ranked, compare, &(struct ordering){values, break_tie, context});
    return g_array_set_size(ranked, MIN(ranked->len, limit));
}
