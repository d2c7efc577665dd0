/* A comparison as JSON. */
#ifndef FIELDPROF_API_DIFF_REPLY_H
#define FIELDPROF_API_DIFF_REPLY_H

#include "server/api/analysis.h"

/* Adds the total, at most `limit` changes, the paths, the mix and any flame graph. */
void add_diff(json_t *answer, const struct diff *diff, size_t limit);

/* Which regressions are over this percentage. A new reference. */
json_t *reply_gate(const struct diff *diff, double over);

#endif
