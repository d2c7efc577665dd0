/* A profile's markers as one blob, stored compressed: the lists of sites, markers, values, flow
 * ends and tallies, each after its length. A profile with none has an empty blob. */
#ifndef FIELDPROF_STORE_MARKER_RECORD_H
#define FIELDPROF_STORE_MARKER_RECORD_H

#include "server/store/content.h"
#include "server/store/encoding.h"

#define NO_THREAD UINT32_MAX

/* `rows` holds the row of each segment. */
void marker_record_put(GString *bytes, const struct profile_content *content, const uint32_t *rows);

/* Adds the markers of the stored threads that `threads` maps to one of the profile's, and not to
 * NO_THREAD. Their nodes are left as rows of stacks. Returns false for a damaged blob. */
bool marker_record_take(struct profile *profile, const GString *bytes, const uint32_t *threads,
                        size_t thread_count);

#endif
