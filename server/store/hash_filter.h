/* A Bloom filter of content hashes: it may claim one that was never added, but never denies one. */
#ifndef FIELDPROF_STORE_HASH_FILTER_H
#define FIELDPROF_STORE_HASH_FILTER_H

#include "server/store/content.h"

#include <string.h>

/* At a byte for each hash, about 3 in 100 others are claimed. */
struct hash_filter {
    uint64_t *words;
    size_t word_count;
};

/* Four bits of one word, so that a look-up misses the cache only once. */
static inline uint64_t *hash_filter_place(const struct hash_filter *filter,
                                          const struct content_hash *hash, uint64_t *bits)
{
    uint32_t word = 0;

    memcpy(&word, hash->bytes + 4, sizeof word);
    *bits = 0;
    for (size_t i = 8; i < sizeof hash->bytes; i++)
        *bits |= UINT64_C(1) << hash->bytes[i] % 64;
    return &filter->words[(uint64_t)word * filter->word_count >> 32];
}

static inline void hash_filter_add(struct hash_filter *filter, const struct content_hash *hash)
{
    uint64_t bits = 0;
    uint64_t *word = hash_filter_place(filter, hash, &bits);

    *word |= bits;
}

static inline bool hash_filter_claims(const struct hash_filter *filter,
                                      const struct content_hash *hash)
{
    uint64_t bits = 0;
    const uint64_t *word = hash_filter_place(filter, hash, &bits);

    return (*word & bits) == bits;
}

#endif
