/* What a selection does to a loaded profile, and tallies and sums made from such profiles. These
 * serve the selections that no rollup can: those of the time inside a marker. */
#ifndef FIELDPROF_STORE_NARROW_H
#define FIELDPROF_STORE_NARROW_H

#include "server/store/store.h"

/* Keeps only the time inside the markers of this name, each on its own thread. Needs all the
 * profile's parts. Returns false if it has no such marker. */
bool narrow_to_marker(struct profile *profile, const char *name);

void narrow_scale_to_fleet(struct profile *profile);

void tally_of_profile(struct profile *profile, tally_callback *on_tally, void *context);
void values_of_profile(const struct profile *profile, values_callback *on_values, void *context);

#endif
