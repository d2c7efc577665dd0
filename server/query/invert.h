/* Turns a summed tree upside down: leaves become roots, and callers their children. */
#ifndef FIELDPROF_QUERY_INVERT_H
#define FIELDPROF_QUERY_INVERT_H

#include "server/query/sum.h"

/* Replaces the sum's tree and values. With a view, only the nodes that flame_rows() would give for
 * it have their children; any other holds its whole total as its own value. */
bool invert(struct sum *sum, const struct view *view, GError **error);

#endif
