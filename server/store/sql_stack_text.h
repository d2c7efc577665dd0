/* Spells the stacks of the view `callstacks` in C, which is many times quicker than the SQL that
 * the stock shell has to use. */
#ifndef FIELDPROF_STORE_SQL_STACK_TEXT_H
#define FIELDPROF_STORE_SQL_STACK_TEXT_H

#include <sqlite3.h>
#include <stdbool.h>

/* For a connection to a store's file, which stays in one transaction from its first stack on. */
bool sql_stack_text_add(sqlite3 *connection);

#endif
