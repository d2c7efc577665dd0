/* Values by stack, as two columns. */
#ifndef FIELDPROF_STORE_VECTOR_H
#define FIELDPROF_STORE_VECTOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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

void vector_append(struct vector *vector, const struct vector *other);

void vector_sort(struct vector *vector);

/* Sorts by stack, adds up each stack's entries, and drops zeros. */
void vector_reduce(struct vector *vector);

/* Adds one reduced vector to another. */
void vector_add(struct vector *sum, const struct vector *other);

/* Takes from two reduced vectors as much of each stack as both have. Returns whether any was. */
bool vector_cancel(struct vector *one, struct vector *other);

/* Keeps about one entry in `stride`, evenly by value, and so all that are that many times the mean.
 */
void vector_thin(struct vector *vector, size_t stride);

#endif
