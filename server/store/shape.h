/* A profile's totals are a list of numbers, and its shape says what each one counts. Like profiles
 * share a shape, so the census adds them up number by number.
 *
 * Packed: the fleet scale; the metrics that were measured; the cells, each a label set and a
 * metric (0 for a thread with no samples); the names of the losses. Each list starts with its
 * length. The totals are one number per cell, then one per loss. */
#ifndef FIELDPROF_STORE_SHAPE_H
#define FIELDPROF_STORE_SHAPE_H

#include "server/store/writer.h"

struct profile_shape {
    uint32_t row;
    GString *totals;
    uint32_t *thread_label_sets; /* by thread */
    uint32_t *cells;             /* for each column of each lane in turn */
};

void profile_shape_init(struct profile_shape *shape, struct transaction *transaction,
                        const struct profile *profile);
void profile_shape_clear(struct profile_shape *shape);

#endif
