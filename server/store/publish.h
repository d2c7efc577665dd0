/* Keeps the table `published`, which the SQL views read, in step with the rollups and names. */
#ifndef FIELDPROF_STORE_PUBLISH_H
#define FIELDPROF_STORE_PUBLISH_H

#include "server/store/instance.h"

/* Works out each stale series on the caller's thread; the writer only stores the result. */
bool publish_catch_up(struct store *store, GError **error);

/* Resolves every rolled-up stack ahead of the first query, until `*stop` is set. */
bool publish_warm_up(struct store *store, const _Atomic bool *stop, GError **error);

#endif
