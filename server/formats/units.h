/* What other formats' units, metrics and times mean here. */
#ifndef FIELDPROF_FORMATS_UNITS_H
#define FIELDPROF_FORMATS_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define UNIT_BYTES "bytes"

/* The length of a unit of time, such as "ms" or "seconds"; 0 for any other unit. */
int64_t unit_nanoseconds(const char *unit);

/* Whether a metric of this name is a level, not a count of events. */
bool is_gauge(const char *metric);

/* Whether this can be a real date. Files often hold 0, or the time since the machine started. */
bool plausible_time(double unix_ns);

/* Rounds to a whole number, and carries the error over to the next call, which keeps a total.
 * `exact` must lie from 0 to 2^53. */
int64_t round_carrying(double exact, double *carried);

#endif
