/* Chooses what to read for a selection: rolled-up days where it can, and single profiles for the
 * rest. Those are only candidates, which the filter still has to pass. */
#ifndef FIELDPROF_STORE_PLAN_H
#define FIELDPROF_STORE_PLAN_H

#include "server/store/filter.h"

struct candidate {
    int64_t id;
    int64_t start_ns;
};

/* The profiles (struct candidate) that may be selected within these times, in order of id. */
GArray *plan_candidates(struct filter *filter, int64_t from_ns, int64_t until_ns);

/* Drops those that have no markers. */
void plan_keep_marked(struct database *database, GArray *candidates);

struct plan {
    /* The days to read rolled up, from first_day until before end_day: none, some, or ALL_TIME. */
    int64_t first_day;
    int64_t end_day;
    GArray *candidates; /* what those days leave out */
};

/* `rollups_suffice` says that the selector needs no label that the rolled-up rows lack. */
struct plan plan_make(struct filter *filter, int64_t step_ns, bool rollups_suffice);

/* The start times of the first and the last stored profile. */
void plan_stored_range(struct database *database, int64_t *first_ns, int64_t *last_ns);

#endif
