/* The pieces of JSON that many replies share. Each returns a new reference. */
#ifndef FIELDPROF_API_REPLY_H
#define FIELDPROF_API_REPLY_H

#include "server/query/sum.h"

#include <jansson.h>

json_t *reply_labels(const struct labels *labels);
json_t *reply_time(int64_t unix_ns);
json_t *reply_profile_id(const struct profile_id *id);
json_t *reply_flow_id(uint64_t flow);

/* An object of struct named_count. */
json_t *reply_counts(const GArray *counts);

/* What starts a query's reply: metric, unit, profiles, and the total of each trigger. */
json_t *reply_head(const struct overview *overview);

/* The same, and the total. */
json_t *reply_sum_head(const struct sum *sum);

#endif
