/* The part of a summed tree that a flame graph shows. */
#ifndef FIELDPROF_QUERY_FLAME_H
#define FIELDPROF_QUERY_FLAME_H

#include "server/query/sum.h"

bool path_step_takes(const struct path_step *step, const char *name);

/* The largest node at the end of the path, or NO_NODE. */
uint32_t flame_follow(const struct call_tree *tree, const int64_t *totals,
                      const struct path_step *path, size_t length);

struct flame_row {
    uint32_t node;
    int32_t parent; /* an earlier row; -1 for the first */
};

/* `top` and its largest descendants, `limit` in all, as struct flame_row in depth-first order with
 * larger children first. */
GArray *flame_rows(const struct call_tree *tree, const int64_t *totals, uint32_t top, size_t limit);

#endif
