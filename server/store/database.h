/* One SQLite connection, for one thread at a time.
 *
 * Its first failure sticks: later statements do nothing and give no rows, until database_check()
 * hands the failure over. Code between two checks can therefore ignore errors. */
#ifndef FIELDPROF_STORE_DATABASE_H
#define FIELDPROF_STORE_DATABASE_H

#include "server/profile/error.h"

#include <sqlite3.h>
#include <stdint.h>

struct database {
    sqlite3 *connection;
    GHashTable *statements; /* by the address of their SQL */
    GError *failure;
};

struct database *database_open(const char *path, size_t cache_bytes, GError **error);

/* Takes a connection that is open already. */
struct database *database_over(sqlite3 *connection);

void database_close(struct database *database);

typedef struct database Database;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Whether all went well since the last check. */
bool database_check(struct database *database, GError **error);

/* Records a failure that was found elsewhere. Takes the error. */
void database_fail(struct database *database, GError *error);
void database_damaged(struct database *database, const char *what);

struct blob {
    const void *data;
    size_t size;
};

static inline struct blob blob_of(const GString *bytes)
{
    return (struct blob){bytes->str, bytes->len};
}

enum argument_type {
    ARGUMENT_END,
    ARGUMENT_INTEGER,
    ARGUMENT_REAL,
    ARGUMENT_TEXT,
    ARGUMENT_BLOB,
    ARGUMENT_POINTER,
};

/* Text and blobs are not copied, and a NULL pointer is SQL's NULL. */
struct argument {
    enum argument_type type;
    union {
        int64_t integer;
        double real;
        struct blob blob;
        struct {
            void *address;
            const char *type;
        } pointer;
    };
};

#define SQL_INTEGER(value) ((struct argument){ARGUMENT_INTEGER, .integer = (int64_t)(value)})
#define SQL_REAL(value) ((struct argument){ARGUMENT_REAL, .real = (value)})
#define SQL_TEXT(text) ((struct argument){ARGUMENT_TEXT, .blob = {(text), 0}})
#define SQL_BLOB(data, size) ((struct argument){ARGUMENT_BLOB, .blob = {(data), (size)}})
#define SQL_POINTER(address, type)                                                                 \
    ((struct argument){ARGUMENT_POINTER, .pointer = {(address), (type)}})
#define SQL_BYTES(string) SQL_BLOB((string)->str, (string)->len)

/* Starts a statement. `sql` is a literal; starting it again ends its earlier run. */
#define database_query(database, sql, ...)                                                         \
    database_start(database, sql, (const struct argument[]){__VA_ARGS__ __VA_OPT__(, ){0}})
sqlite3_stmt *database_start(struct database *database, const char *sql,
                             const struct argument *arguments);

/* Moves to the next row, if there is one. */
bool database_next(struct database *database, sqlite3_stmt *rows);

/* The same, for a row that must be there: without it, the database is damaged in this way. */
bool database_require(struct database *database, sqlite3_stmt *row, const char *damage);

/* Moves a statement of the form "SELECT id, ... WHERE id >= ? ORDER BY id" to the row with this id,
 * and returns it, or NULL if there is no such row. Much quicker than a query for each, where ids
 * ascend closely. Not for a transaction that writes. */
sqlite3_stmt *database_seek(struct database *database, const char *sql, int64_t id);

#define database_run(database, ...) database_next(database, database_query(database, __VA_ARGS__))

/* The first value of the first row, or 0. */
#define database_integer(database, ...)                                                            \
    database_first_integer(database, database_query(database, __VA_ARGS__))
int64_t database_first_integer(struct database *database, sqlite3_stmt *rows);

/* Appends the first value of each row to an array of int64_t. */
#define database_integers(database, array, ...)                                                    \
    database_append_integers(database, array, database_query(database, __VA_ARGS__))
void database_append_integers(struct database *database, GArray *array, sqlite3_stmt *rows);

/* The new row's id, or 0 if none was inserted. */
#define database_insert(database, ...)                                                             \
    database_inserted_row(database, database_query(database, __VA_ARGS__))
int64_t database_inserted_row(struct database *database, sqlite3_stmt *insert);

/* Adds an SQL function, unless the connection has it already. */
void database_define(struct database *database, const char *name, int argument_count,
                     void (*function)(sqlite3_context *, int, sqlite3_value **));

/* Runs several statements, without keeping them. */
void database_script(struct database *database, const char *sql);

/* Ends all statements, and commits unless something failed; then it rolls back. */
bool database_end_transaction(struct database *database, GError **error);

/* These last until the statement moves on. */
static inline struct blob column_blob(sqlite3_stmt *row, int column)
{
    const void *data = sqlite3_column_blob(row, column);

    return (struct blob){data ?: "", data ? sqlite3_column_bytes(row, column) : 0};
}

static inline const char *column_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

#endif
