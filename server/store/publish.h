/* Keeps the table `chunks`, which the SQL views read, in step with the rollups and names.
 *
 * A sheet is published whole, with each stack and function once, so that the views need not group
 * its entries. That takes time in proportion to its size at every change. So a huge sheet is
 * published loose instead, part by part, and only its new parts cost anything. So is any sheet, for
 * the time being, where there is no time to publish it whole. */
#ifndef FIELDPROF_STORE_PUBLISH_H
#define FIELDPROF_STORE_PUBLISH_H

#include "server/store/instance.h"

/* Works out each stale sheet on the caller's thread; the writer only stores the result.
 * After the monotonic time `hurry_us` it takes the quick way, and sets `*unfinished` if a later
 * call should make up for that. */
bool publish_catch_up(struct store *store, int64_t hurry_us, bool *unfinished, GError **error);

#endif
