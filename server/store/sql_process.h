/* Users' SQL. A statement runs in a process of its own, which the kernel holds to its limits: one
 * call of a function such as instr() can take hours, and SQLite can't interrupt it. */
#ifndef FIELDPROF_STORE_SQL_PROCESS_H
#define FIELDPROF_STORE_SQL_PROCESS_H

#include "server/store/store.h"

#define MAX_SQL_ROWS 1000000
#define MAX_SQL_RESULT_BYTES ((size_t)128 << 20)
#define MAX_SQL_HEAP_BYTES ((size_t)256 << 20)

struct sql_limits {
    /* Rows past this many are left out. With 0, more than MAX_SQL_ROWS are an error. */
    size_t rows;
    unsigned seconds;
};

/* Returns JSON: {"columns": [...], "rows": [[...]], "truncated": false}. Any thread. */
GBytes *sql_run(struct store *store, GBytes *statement, const struct sql_limits *limits,
                GError **error);

#endif
