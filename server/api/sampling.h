/* The limits on each product's sampling, which reporters learn from an upload's reply. */
#ifndef FIELDPROF_API_SAMPLING_H
#define FIELDPROF_API_SAMPLING_H

#include "server/api/api.h"

/* NULL if there are none, or they can't be read. The caller owns the result. Any thread. */
json_t *sampling_limits(struct store *store, const char *product);

#endif
