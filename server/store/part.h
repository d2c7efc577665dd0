/* Values by stack, and the parts of a rollup that hold them.
 *
 * A part is compressed: the steps from one stack's row to the next, then a column of values. New
 * sums go in a new part, which absorbs earlier ones that aren't much larger, so a value is
 * rewritten only a logarithmic number of times and a rollup has few parts. */
#ifndef FIELDPROF_STORE_PART_H
#define FIELDPROF_STORE_PART_H

#include "server/store/database.h"

/* The `day` of the census and of rollups that covers all time. */
#define ALL_TIME (-1)

/* All zeros is empty. */
struct vector {
    uint32_t *stacks;
    int64_t *values;
    size_t count;
    size_t capacity;
};

void vector_clear(struct vector *vector);

typedef struct vector Vector;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Vector, vector_clear)

/* Lengthens the vector by entries that the caller fills. Returns the first one's index. */
size_t vector_extend(struct vector *vector, size_t count);

void vector_sort(struct vector *vector);

/* Sorts by stack, adds up each stack's entries, and drops zeros. */
void vector_reduce(struct vector *vector);

/* Adds one reduced vector to another. */
void vector_add(struct vector *sum, const struct vector *other);

/* Replaces the vector with the part in a row's columns `entries` and, next, `data`. */
void part_read(struct database *database, sqlite3_stmt *row, int entries_column,
               struct vector *vector);

/* Adds a reduced vector to a rollup. With `merge_all` one part is left, as taking away needs:
 * no stored part holds a negative value. */
void rollup_add(struct database *database, int64_t series, int64_t day, const struct vector *vector,
                bool merge_all);

#endif
