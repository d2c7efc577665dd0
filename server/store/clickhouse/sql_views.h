/* `callstacks`, `functions` and `profiles` over ClickHouse, for the process that runs users' SQL.
 * That SQL is SQLite's, and never reaches ClickHouse. */
#ifndef FIELDPROF_CLICKHOUSE_SQL_VIEWS_H
#define FIELDPROF_CLICKHOUSE_SQL_VIEWS_H

#include <sqlite3.h>
#include <stdbool.h>

/* For an empty database in memory, after sql_tables_add(). */
bool sql_views_add(sqlite3 *connection);

#endif
