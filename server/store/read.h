/* The three readings of store.h, from the SQLite file. None heeds `marker`, and the visit doesn't
 * heed `scale_to_fleet`: narrow.h adds those. */
#ifndef FIELDPROF_STORE_READ_H
#define FIELDPROF_STORE_READ_H

#include "server/store/mapper.h"

bool read_tallies(struct database *database, const struct selection *selection, int64_t step_ns,
                  const char *label, tally_callback *on_tally, void *context, GError **error);

bool read_sums(struct mapper *mapper, const struct selection *selection, int64_t step_ns,
               values_callback *on_values, void *context, GError **error);

bool read_profiles(struct mapper *mapper, const struct selection *selection,
                   const struct visit *visit, GError **error);

#endif
