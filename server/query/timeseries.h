/* A metric, or one function's part of it, over time. */
#ifndef FIELDPROF_QUERY_TIMESERIES_H
#define FIELDPROF_QUERY_TIMESERIES_H

#include "server/query/overview.h"

#define MAX_POINTS 100000

struct point {
    int64_t time_ns; /* the start of its step */
    int64_t profiles;
    int64_t value; /* for a function, its total */
    int64_t self;
};

/* A step that gives at most about 200 points over the selected profiles. */
bool query_fitting_step(struct snapshot *snapshot, const struct selection *selection,
                        int64_t *step_ns, GError **error);

/* The struct point of each step that has profiles, in order. `function` may be NULL. */
GArray *query_timeseries(struct snapshot *snapshot, const struct selection *selection,
                         const struct metric_overview *metric, int64_t step_ns,
                         const char *function, GError **error);

#endif
