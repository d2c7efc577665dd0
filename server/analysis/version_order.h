/* The order of version names. */
#ifndef FIELDPROF_ANALYSIS_VERSION_ORDER_H
#define FIELDPROF_ANALYSIS_VERSION_ORDER_H

#include <stdbool.h>

/* Numbers compare by value, and a pre-release comes before its release:
 * 1.9 < 1.10-beta2 < 1.10-rc1 < 1.10 < 1.10-2 < 1.10.1. */
int version_compare(const char *left, const char *right);

/* Whether the name tells its place. A commit's hash does not, nor does a name without digits. */
bool version_has_order(const char *version);

#endif
