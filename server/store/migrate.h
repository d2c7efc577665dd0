/* The file's format version, and the migrations of schema/ that lead to the current one. */
#ifndef FIELDPROF_STORE_MIGRATE_H
#define FIELDPROF_STORE_MIGRATE_H

#include "server/store/database.h"

/* Only reads. Refuses another program's file, and one from a newer release. */
bool migrate_is_needed(struct database *database, bool *needed, GError **error);

/* Applies the missing migrations, all or none. */
bool migrate(struct database *database, GError **error);

#endif
