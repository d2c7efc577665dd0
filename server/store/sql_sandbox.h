/* A connection that can read profile data, and nothing else. For a statement's own process. */
#ifndef FIELDPROF_STORE_SQL_SANDBOX_H
#define FIELDPROF_STORE_SQL_SANDBOX_H

#include "server/profile/error.h"

#include <sqlite3.h>

/* Opens the database, and prepares the text if it is one SELECT of what is public. The connection
 * lasts as long as the process. */
sqlite3_stmt *sql_sandbox_prepare(const char *path, GBytes *text, GError **error);

#endif
