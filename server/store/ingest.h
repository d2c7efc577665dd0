/* Stores validated profiles. */
#ifndef FIELDPROF_STORE_INGEST_H
#define FIELDPROF_STORE_INGEST_H

#include "server/store/store.h"
#include "server/store/writer.h"

/* Hashes on the caller's thread, and leaves only look-ups and inserts to the writer's. */
bool ingest(struct writer *writer, const struct secret *secret, struct profile *const *profiles,
            size_t count, uint32_t series_quota, struct add_counts *counts, GError **error);

#endif
