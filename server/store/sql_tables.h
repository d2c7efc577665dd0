/* `samples` and `markers`, as virtual tables over the stored profiles. */
#ifndef FIELDPROF_STORE_SQL_TABLES_H
#define FIELDPROF_STORE_SQL_TABLES_H

#include "server/store/sql_rows.h"

/* For one connection of a process. The store at `path` is opened when it is first needed. */
bool sql_tables_add(sqlite3 *connection, const char *path);

/* For further tables of that connection. */
bool sql_tables_add_kind(sqlite3 *connection, const struct row_kind *kind);
struct snapshot *sql_tables_snapshot(GError **error);

/* SQLite's code for the error, which may be NULL. Takes it, and leaves the table its message. */
int sql_tables_status(sqlite3_vtab *table, GError *error);

/* Lists each public table, as a row of its name, its description and a JSON array of columns. */
extern const char sql_schema_statement[];

#endif
