/* Finds the series that takes a cell of a profile, and makes it if need be.
 *
 * A profile that would overrun its key's quota bypasses the rollups, and queries read it by itself.
 * The SQL views can't, so it goes to series that only they read, and that make no new sheets but
 * for those labelled LABEL_PAST_QUOTA. */
#ifndef FIELDPROF_STORE_SERIES_H
#define FIELDPROF_STORE_SERIES_H

#include "server/store/catalog.h"
#include "server/store/writer.h"

#define LABEL_PAST_QUOTA "[past the label quota]"

/* In profile_heads.bypass. Any other value is from series_next_sheet(). */
#define BYPASS_NONE 0
#define BYPASS_VIEWS_TOO (-1)

/* How many series each upload key has made today, counted when first needed. For one transaction.
 */
GHashTable *series_spending_new(void);

/* Returns 0 where the series would be new and the upload key has spent its quota, unless that is
 * 0. `profile` is the profile's labels. */
int64_t series_find(struct transaction *transaction, GHashTable *spending,
                    const struct labels *profile, const struct known_cell *cell, double fleet_scale,
                    uint32_t quota);

/* Above the id of every sheet so far, and at most that of any to come. */
int64_t series_next_sheet(struct database *database);

/* Only sheets before `next_sheet` count, so a cell is later taken from where it was put. */
int64_t series_find_for_views(struct transaction *transaction, const struct labels *profile,
                              const struct known_cell *cell, int64_t next_sheet);

#endif
