/* Turns snapshot_visit(), which pushes profiles, into something that SQLite can pull from. The
 * visit runs on a thread of its own, but never at the same time as the caller. */
#ifndef FIELDPROF_STORE_SQL_FEED_H
#define FIELDPROF_STORE_SQL_FEED_H

#include "server/store/store.h"

struct feed;

/* The snapshot and what the selection points to must outlive the feed. */
struct feed *feed_new(struct snapshot *snapshot, const struct selection *selection, unsigned parts,
                      GError **error);
void feed_free(struct feed *feed);

/* The profile lasts until the next call. NULL is the end, or a failure if the error is set. */
const struct profile *feed_next(struct feed *feed, GError **error);

#endif
