/* A statement's rows as JSON, and its failures as errors. */
#ifndef FIELDPROF_STORE_SQL_RESULT_H
#define FIELDPROF_STORE_SQL_RESULT_H

#include "server/profile/error.h"

#include <sqlite3.h>
#include <stdio.h>

#define SQL_OUT_OF_MEMORY "the statement needs more memory than it may have"

/* Writes what sql_run() returns. `rows` is as in struct sql_limits. */
bool sql_result_write(sqlite3_stmt *statement, size_t rows, FILE *stream, GError **error);

/* Sets the error from the connection's last failure, and returns false. */
bool sql_refuse(sqlite3 *connection, GError **error);

#endif
