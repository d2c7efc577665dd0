/* A comparison by call path: as a table, and as a differential flame graph. */
#ifndef FIELDPROF_ANALYSIS_PATHS_H
#define FIELDPROF_ANALYSIS_PATHS_H

#include "server/analysis/diff.h"

/* At most `limit` of struct path_change, for the time that ends in each path. */
GArray *paths_compare(const struct sample_table *table, struct estimator *estimator, double odds,
                      size_t limit);

/* The `limit` largest calls, as struct flame_row. */
GArray *flame_compare(const struct sample_table *table, struct estimator *estimator, double odds,
                      size_t limit);

#endif
