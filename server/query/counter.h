/* Counts by name. */
#ifndef FIELDPROF_QUERY_COUNTER_H
#define FIELDPROF_QUERY_COUNTER_H

#include <glib.h>
#include <stdint.h>

struct named_count {
    char *name;
    int64_t count;
};

/* Sums of what is never negative stop at INT64_MAX. */
static inline int64_t add_capped(int64_t sum, int64_t amount)
{
    return __builtin_add_overflow(sum, amount, &sum) ? INT64_MAX : sum;
}

struct counter;

struct counter *counter_new(void);
void counter_add(struct counter *counter, const char *name, int64_t amount);

/* Adds to each name at most once in a round. Rounds count from 1. */
void counter_add_once(struct counter *counter, const char *name, int64_t amount, uint64_t round);

/* About what it takes, sorting included. */
size_t counter_bytes(const struct counter *counter);

/* Frees the counter. Returns its struct named_count, largest first and then by name. */
GArray *counter_finish(struct counter *counter);

#endif
