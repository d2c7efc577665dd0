/* Finds or adds the rows of a profile's stacks, and of their frames and modules. */
#ifndef FIELDPROF_STORE_INTERN_STACKS_H
#define FIELDPROF_STORE_INTERN_STACKS_H

#include "server/store/writer.h"

/* The row of each used segment, by segment. The caller frees it. Known stacks, which are most,
 * cost one look-up each: their prefixes and frames are looked up only after a miss. */
uint32_t *intern_stacks(struct transaction *transaction, const struct profile_content *content);

/* Reads the `frames` of a row of stacks. Returns how many, or 0 if the text is damaged. */
size_t stack_frames_parse(const char *json, uint32_t frames[static SEGMENT_FRAMES]);

#endif
