#include "server/store/database.h"

#include <inttypes.h>

#define BUSY_TIMEOUT_MS 5000
/* Starting a statement again costs about as much as passing this many rows. */
#define MAX_STEPS_TO_SEEK 4

void database_fail(struct database *database, GError *error)
{
    if (database->failure)
        g_error_free(error);
    else
        database->failure = error;
}

void database_damaged(struct database *database, const char *what)
{
    if (!database->failure)
        set_error(&database->failure, ERROR_INTERNAL, "%s is damaged: %s",
                  sqlite3_db_filename(database->connection, "main"), what);
}

static void note_result(struct database *database, int result)
{
    bool passing = result == SQLITE_FULL || result == SQLITE_IOERR || result == SQLITE_NOMEM ||
                   result == SQLITE_BUSY || result == SQLITE_CANTOPEN;

    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || database->failure)
        return;
    set_error(&database->failure, passing ? ERROR_UNAVAILABLE : ERROR_INTERNAL, "%s: %s",
              sqlite3_db_filename(database->connection, "main"),
              sqlite3_errmsg(database->connection));
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

struct database *database_over(sqlite3 *connection)
{
    struct database *database = g_new0(struct database, 1);

    database->connection = connection;
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    return database;
}

struct database *database_open(const char *path, size_t cache_bytes, GError **error)
{
    g_autoptr(Database) database = database_over(NULL);
    /* SQLite gives some names, such as ":memory:" and "file:...", another meaning. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    int result = sqlite3_open_v2(absolute, &database->connection,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

    if (result != SQLITE_OK) {
        set_error(error, ERROR_UNAVAILABLE, "%s: %s", path, sqlite3_errstr(result));
        return NULL;
    }
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);

    g_autofree char *settings = g_strdup_printf("PRAGMA cache_size = -%zu", cache_bytes / 1024);

    database_script(database, settings);
    return database_check(database, error) ? g_steal_pointer(&database) : NULL;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    sqlite3_close(database->connection);
    g_clear_error(&database->failure);
    g_free(database);
}

bool database_check(struct database *database, GError **error)
{
    if (!database->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&database->failure));
    return false;
}

static int bind(sqlite3_stmt *statement, int place, const struct argument *argument)
{
    switch (argument->type) {
    case ARGUMENT_INTEGER:
        return sqlite3_bind_int64(statement, place, argument->integer);
    case ARGUMENT_REAL:
        return sqlite3_bind_double(statement, place, argument->real);
    case ARGUMENT_TEXT:
        return sqlite3_bind_text(statement, place, argument->blob.data, -1, SQLITE_STATIC);
    case ARGUMENT_POINTER:
        return sqlite3_bind_pointer(statement, place, argument->pointer.address,
                                    argument->pointer.type, NULL);
    default:
        return sqlite3_bind_blob64(statement, place, argument->blob.data, argument->blob.size,
                                   SQLITE_STATIC);
    }
}

sqlite3_stmt *database_start(struct database *database, const char *sql,
                             const struct argument *arguments)
{
    if (database->failure)
        return NULL;

    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);

    if (statement) {
        sqlite3_reset(statement);
    } else {
        note_result(database, sqlite3_prepare_v3(database->connection, sql, -1,
                                                 SQLITE_PREPARE_PERSISTENT, &statement, NULL));
        if (!statement)
            return NULL;
        g_hash_table_insert(database->statements, (void *)sql, statement);
    }
    for (int i = 0; arguments[i].type != ARGUMENT_END; i++)
        note_result(database, bind(statement, i + 1, &arguments[i]));
    return statement;
}

bool database_next(struct database *database, sqlite3_stmt *rows)
{
    if (database->failure)
        return false;

    int result = sqlite3_step(rows);

    note_result(database, result);
    return result == SQLITE_ROW;
}

bool database_require(struct database *database, sqlite3_stmt *row, const char *damage)
{
    if (database_next(database, row))
        return true;
    database_damaged(database, damage);
    return false;
}

sqlite3_stmt *database_seek(struct database *database, const char *sql, int64_t id)
{
    sqlite3_stmt *rows = g_hash_table_lookup(database->statements, sql);
    int64_t at = sqlite3_data_count(rows) ? sqlite3_column_int64(rows, 0) : INT64_MAX;

    if (at >= id || id - at > MAX_STEPS_TO_SEEK)
        rows = database_query(database, sql, SQL_INTEGER(id));
    while (database_next(database, rows)) {
        at = sqlite3_column_int64(rows, 0);
        if (at >= id)
            return at == id ? rows : NULL;
    }
    return NULL;
}

int64_t database_first_integer(struct database *database, sqlite3_stmt *rows)
{
    int64_t value = database_next(database, rows) ? sqlite3_column_int64(rows, 0) : 0;

    sqlite3_reset(rows);
    return value;
}

void database_append_integers(struct database *database, GArray *array, sqlite3_stmt *rows)
{
    while (database_next(database, rows)) {
        int64_t value = sqlite3_column_int64(rows, 0);

        g_array_append_val(array, value);
    }
}

int64_t database_inserted_row(struct database *database, sqlite3_stmt *insert)
{
    database_next(database, insert);
    if (database->failure || sqlite3_changes(database->connection) == 0)
        return 0;
    return sqlite3_last_insert_rowid(database->connection);
}

void database_define(struct database *database, const char *name, int argument_count,
                     void (*function)(sqlite3_context *, int, sqlite3_value **))
{
    if (!database_integer(database, "SELECT 1 FROM pragma_function_list WHERE name = ?",
                          SQL_TEXT(name)))
        note_result(database, sqlite3_create_function(database->connection, name, argument_count,
                                                      SQLITE_UTF8, NULL, function, NULL, NULL));
}

void database_script(struct database *database, const char *sql)
{
    if (!database->failure)
        note_result(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

bool database_end_transaction(struct database *database, GError **error)
{
    GHashTableIter statements;
    void *statement = NULL;

    g_hash_table_iter_init(&statements, database->statements);
    while (g_hash_table_iter_next(&statements, NULL, &statement))
        sqlite3_reset(statement);
    database_run(database, "COMMIT");
    /* Even a rollback can run out of memory, and a transaction left open would swallow the next. */
    for (int attempt = 0; attempt < 3 && !sqlite3_get_autocommit(database->connection); attempt++)
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    return database_check(database, error);
}
