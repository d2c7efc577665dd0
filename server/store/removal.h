/* Removes whole profiles, with their part in the rollups. What only they used waits for sweep(). */
#ifndef FIELDPROF_STORE_REMOVAL_H
#define FIELDPROF_STORE_REMOVAL_H

#include "server/store/instance.h"

/* Adds the number of profiles removed to `*count`. With `expire`, their ids are remembered, so that
 * a resend is taken for a repeat. */
bool remove_selected(struct store *store, const struct selection *selection, bool expire,
                     size_t *count, GError **error);

#endif
