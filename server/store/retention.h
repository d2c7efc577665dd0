/* Keeps a store within the age and size that its options ask for. */
#ifndef FIELDPROF_STORE_RETENTION_H
#define FIELDPROF_STORE_RETENTION_H

#include "server/store/instance.h"

/* Removal by age comes in batches, once the oldest profile is overdue by this share of the limit.
 */
#define AGE_SLACK_DIVISOR 100

/* What one pass leaves for the next. Starts as all zeros. */
struct retention {
    size_t unswept;       /* profiles removed since the last sweep */
    int64_t exempt_bytes; /* as last measured */
};

/* Quick when there is nothing to remove. Sweeps, so the caller must keep other sweeps out. */
bool retention_apply(struct retention *retention, struct store *store, bool *removed_any,
                     GError **error);

#endif
