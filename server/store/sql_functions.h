/* REGEXP, percentile() and median(), which the SQLite library leaves out. */
#ifndef FIELDPROF_STORE_SQL_FUNCTIONS_H
#define FIELDPROF_STORE_SQL_FUNCTIONS_H

#include <sqlite3.h>
#include <stdbool.h>

bool sql_functions_add(sqlite3 *connection);

#endif
