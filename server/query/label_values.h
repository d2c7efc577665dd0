/* The labels of a selection, and their values. Each gives struct named_count, counting profiles,
 * most used first. */
#ifndef FIELDPROF_QUERY_LABEL_VALUES_H
#define FIELDPROF_QUERY_LABEL_VALUES_H

#include "server/query/counter.h"
#include "server/store/store.h"

GArray *query_label_names(struct snapshot *snapshot, const struct selection *selection,
                          GError **error);

/* Only the values that start with `prefix`. */
GArray *query_label_values(struct snapshot *snapshot, const struct selection *selection,
                           const char *name, const char *prefix, GError **error);

#endif
