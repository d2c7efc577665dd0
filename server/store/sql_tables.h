/* `samples` and `markers`, as virtual tables over the stored profiles. */
#ifndef FIELDPROF_STORE_SQL_TABLES_H
#define FIELDPROF_STORE_SQL_TABLES_H

#include <sqlite3.h>
#include <stdbool.h>

/* For one connection of a process. The store at `path` is opened when it is first needed. */
bool sql_tables_add(sqlite3 *connection, const char *path);

/* Lists each public table, as a row of its name, its description and a JSON array of columns. */
extern const char sql_schema_statement[];

#endif
