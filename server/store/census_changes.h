/* Gathers changes to the table `census`, so that each row is written once. */
#ifndef FIELDPROF_STORE_CENSUS_CHANGES_H
#define FIELDPROF_STORE_CENSUS_CHANGES_H

#include "server/store/database.h"

struct census_key {
    uint32_t coarse;
    int32_t day;
    uint32_t label_set;
    uint32_t shape;
};

GHashTable *census_changes_new(void);

/* Adds a profile with this many totals, or with a sign of -1 takes it away. */
void census_changes_add(GHashTable *changes, struct census_key key, int sign, struct blob totals,
                        size_t total_count);

void census_changes_write(GHashTable *changes, struct database *database);

#endif
