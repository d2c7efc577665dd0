/* The parts of a rollup, which hold its values by stack.
 *
 * A part is compressed: the steps from one stack's row to the next, then a column of values. New
 * sums go in a new part, which absorbs earlier ones that aren't much larger, so a value is
 * rewritten only a logarithmic number of times and a rollup has few parts. */
#ifndef FIELDPROF_STORE_PART_H
#define FIELDPROF_STORE_PART_H

#include "server/store/database.h"
#include "server/store/vector.h"

/* The `day` of the census and of rollups that covers all time. */
#define ALL_TIME (-1)

/* Replaces the vector with the part in a row's columns `entries` and, next, `data`. */
void part_read(struct database *database, sqlite3_stmt *row, int entries_column,
               struct vector *vector);

/* The same, for the part with this id. Returns its day. */
int64_t part_load(struct database *database, int64_t id, struct vector *vector);

/* Each takes a reduced vector. No stored part holds a negative value. */
void rollup_add(struct database *database, int64_t series, int64_t day,
                const struct vector *vector);
void rollup_subtract(struct database *database, int64_t series, int64_t day,
                     const struct vector *vector);

#endif
