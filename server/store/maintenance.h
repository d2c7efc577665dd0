/* The thread that follows up on writes: retention, renaming, rollups and the SQL views. No query
 * waits for it, since queries read whatever is not yet rolled up from the profiles themselves. */
#ifndef FIELDPROF_STORE_MAINTENANCE_H
#define FIELDPROF_STORE_MAINTENANCE_H

#include "server/store/instance.h"

struct maintenance *maintenance_start(struct store *store);

/* Catches up first. */
void maintenance_stop(struct maintenance *maintenance);

/* Says that something was written. Any thread. */
void maintenance_notify(struct maintenance *maintenance);

/* Says that this many profiles were added. Under a flood, the caller may then roll some up. */
void maintenance_note_profiles(struct maintenance *maintenance, size_t count);

/* Does all that is pending, now, on the caller's thread. */
bool maintenance_catch_up(struct maintenance *maintenance, GError **error);

/* Removes unused rows and free pages, and then catches up, on the caller's thread. */
bool maintenance_tidy(struct maintenance *maintenance, GError **error);

#endif
