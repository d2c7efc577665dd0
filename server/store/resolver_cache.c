#include "server/store/resolver_cache.h"

#include <malloc.h>
#include <stdatomic.h>

/* Eighths of the budget. The writer has the half that a resolver and its reader leave. */
#define RESOLVER_EIGHTHS 4
#define SMALL_READER_EIGHTHS 1
#define IDLE_EIGHTHS 2
#define IDLE_EIGHTHS_BESIDE_LARGE_READER 1
/* For this long after a query's stacks didn't fit, memory is crowded: each reader then has a
 * resolver of its own, and fewer count as small. */
#define CROWDED_US (60 * G_TIME_SPAN_SECOND)
#define CROWDED_READER_DIVISOR 4

struct resolver_cache {
    size_t eighth;
    _Atomic int64_t crowded_until_us;

    pthread_mutex_t lock; /* guards the rest */
    struct resolver *resolvers[GROUPING_COUNT];
    bool outgrown; /* a resolver has filled up */
    pthread_cond_t turn_ended;
    pthread_t turn_holder;
    size_t turns;
};

struct resolver_cache *resolver_cache_new(size_t memory_budget)
{
    struct resolver_cache *cache = g_new0(struct resolver_cache, 1);

    cache->eighth = memory_budget / 8;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->turn_ended, NULL);
    return cache;
}

void resolver_cache_free(struct resolver_cache *cache)
{
    for (int i = 0; i < GROUPING_COUNT; i++)
        g_clear_pointer(&cache->resolvers[i], resolver_free);
    pthread_cond_destroy(&cache->turn_ended);
    pthread_mutex_destroy(&cache->lock);
    g_free(cache);
}

void resolver_cache_note_overflow(struct resolver_cache *cache)
{
    cache->crowded_until_us = g_get_monotonic_time() + CROWDED_US;
}

static bool is_crowded(const struct resolver_cache *cache)
{
    return cache->crowded_until_us && g_get_monotonic_time() < cache->crowded_until_us;
}

static void discard(struct resolver_cache *cache, struct resolver *resolver)
{
    bool large = resolver_bytes(resolver) > cache->eighth;

    resolver_free(resolver);
    /* Or the memory would stay with one of malloc's arenas, while the next reader uses another. */
    if (large)
        malloc_trim(0);
}

static void evict(struct resolver_cache *cache, enum grouping grouping)
{
    struct resolver *resolver = g_steal_pointer(&cache->resolvers[grouping]);

    if (!resolver->readers)
        discard(cache, resolver);
}

static size_t wanted_room(const struct resolver_cache *cache, bool can_retry)
{
    size_t all = RESOLVER_EIGHTHS * cache->eighth;

    if (can_retry)
        return 0;
    return is_crowded(cache) ? all / 4 * 3 : all / 8;
}

/* Keeps this much of the resolvers that nobody is reading. The least used groupings go first. */
static void limit_idle(struct resolver_cache *cache, size_t eighths)
{
    size_t left = eighths * cache->eighth;

    for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        const struct resolver *resolver = cache->resolvers[grouping];
        size_t bytes = resolver && !resolver->readers ? resolver_bytes(resolver) : 0;

        if (bytes > left)
            evict(cache, grouping);
        else
            left -= bytes;
    }
}

static void evict_unless_fit(struct resolver_cache *cache, enum grouping grouping, bool can_retry)
{
    struct resolver *resolver = cache->resolvers[grouping];

    if (!resolver)
        return;
    pthread_mutex_lock(&resolver->lock);

    size_t room = resolver_room(resolver);

    pthread_mutex_unlock(&resolver->lock);
    cache->outgrown |= room == 0;
    /* When crowded, one reader must not use up another's room. */
    if (room <= wanted_room(cache, can_retry) || (is_crowded(cache) && resolver->readers))
        evict(cache, grouping);
}

struct resolver *resolver_cache_lend(struct resolver_cache *cache, enum grouping grouping,
                                     int64_t generation, bool can_retry)
{
    pthread_mutex_lock(&cache->lock);
    for (enum grouping each = 0; each < GROUPING_COUNT; each++)
        if (cache->resolvers[each] && cache->resolvers[each]->generation < generation)
            evict(cache, each);
    evict_unless_fit(cache, grouping, can_retry);

    struct resolver *resolver = cache->resolvers[grouping];

    /* A snapshot older than the cached resolver keeps its own to itself. */
    if (!resolver || resolver->generation != generation) {
        resolver = resolver_new(grouping, generation, RESOLVER_EIGHTHS * cache->eighth);
        resolver->outgrown = cache->outgrown;
        cache->resolvers[grouping] = cache->resolvers[grouping] ?: resolver;
    }
    resolver->readers++;
    limit_idle(cache, IDLE_EIGHTHS);
    pthread_mutex_unlock(&cache->lock);
    return resolver;
}

void resolver_cache_take_back(struct resolver_cache *cache, struct resolver *resolver)
{
    pthread_mutex_lock(&cache->lock);
    if (--resolver->readers == 0) {
        cache->outgrown |= resolver->full;
        if (cache->resolvers[resolver->grouping] != resolver)
            discard(cache, resolver);
        else if (resolver->full)
            evict(cache, resolver->grouping);
    }
    pthread_mutex_unlock(&cache->lock);
}

bool resolver_cache_is_large(const struct resolver_cache *cache, const struct resolver *resolver,
                             size_t bytes)
{
    size_t small = SMALL_READER_EIGHTHS * cache->eighth;

    if (!is_crowded(cache))
        return bytes > small;
    return bytes + (resolver ? resolver_bytes(resolver) : 0) > small / CROWDED_READER_DIVISOR;
}

void resolver_cache_take_turn(struct resolver_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    while (cache->turns && !pthread_equal(cache->turn_holder, pthread_self()))
        pthread_cond_wait(&cache->turn_ended, &cache->lock);
    cache->turn_holder = pthread_self();
    cache->turns++;
    limit_idle(cache, IDLE_EIGHTHS_BESIDE_LARGE_READER);
    pthread_mutex_unlock(&cache->lock);
    if (is_crowded(cache))
        malloc_trim(0);
}

void resolver_cache_end_turn(struct resolver_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    if (--cache->turns == 0)
        pthread_cond_signal(&cache->turn_ended);
    pthread_mutex_unlock(&cache->lock);
}
