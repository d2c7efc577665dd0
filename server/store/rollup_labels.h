/* The labels by which series, and the coarse census, are kept. */
#ifndef FIELDPROF_STORE_ROLLUP_LABELS_H
#define FIELDPROF_STORE_ROLLUP_LABELS_H

#include "server/profile/labels.h"
#include "server/profile/selector.h"

/* Those among them that the SQL views show, in the order of their columns. */
#define VIEW_LABEL_COUNT 6
extern const char *const view_labels[VIEW_LABEL_COUNT];

bool is_rollup_label(const char *name);
bool needs_only_rollup_labels(const struct selector *selector);

/* Those of a lane, whose own hide its profile's. The caller clears them. */
struct labels rollup_labels_of(const struct labels *profile, const struct labels *lane);

#endif
