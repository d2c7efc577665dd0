/* The largest few of many values, without sorting them all. */
#ifndef FIELDPROF_QUERY_RANKING_H
#define FIELDPROF_QUERY_RANKING_H

#include <glib.h>
#include <stdint.h>

/* Orders equal values, by their indexes. */
typedef int tie_breaker(uint32_t left, uint32_t right, const void *context);

/* The indexes (uint32_t) of at most `limit` positive values, largest first. With no tie breaker,
 * equal ones keep their order. `positive`, unless NULL, gets the number of positive values. */
GArray *rank_largest(const int64_t *values, uint32_t count, size_t limit, tie_breaker *break_tie,
                     const void *context, size_t *positive);

#endif
