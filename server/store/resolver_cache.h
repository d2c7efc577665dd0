/* A store's current resolvers, and the memory that they and their readers share. Any thread. */
#ifndef FIELDPROF_STORE_RESOLVER_CACHE_H
#define FIELDPROF_STORE_RESOLVER_CACHE_H

#include "server/store/resolver.h"

struct resolver_cache;

struct resolver_cache *resolver_cache_new(size_t memory_budget);
void resolver_cache_free(struct resolver_cache *cache);

/* Lends a resolver that has room for new stacks. A caller that `can_retry` gets one with any room
 * at all. */
struct resolver *resolver_cache_lend(struct resolver_cache *cache, enum grouping grouping,
                                     int64_t generation, bool can_retry);
void resolver_cache_take_back(struct resolver_cache *cache, struct resolver *resolver);

/* Says that a reader who can't retry has run out of room. */
void resolver_cache_note_overflow(struct resolver_cache *cache);

/* Whether a reader with this many bytes needs a turn. Needs the lock of its resolver, if any. */
bool resolver_cache_is_large(const struct resolver_cache *cache, const struct resolver *resolver,
                             size_t bytes);

/* Waits for a turn. A thread may hold several, and any thread may end them. */
void resolver_cache_take_turn(struct resolver_cache *cache);
void resolver_cache_end_turn(struct resolver_cache *cache);

#endif
