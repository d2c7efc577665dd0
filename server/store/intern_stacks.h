/* Finds or adds the rows of a profile's stacks, and of their frames and modules. */
#ifndef FIELDPROF_STORE_INTERN_STACKS_H
#define FIELDPROF_STORE_INTERN_STACKS_H

#include "server/store/writer.h"

/* The row of each used segment, by segment. The caller frees it. Known stacks, which are most,
 * cost one look-up each: their prefixes and frames are looked up only after a miss. */
uint32_t *intern_stacks(struct transaction *transaction, const struct profile_content *content);

#endif
