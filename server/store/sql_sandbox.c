/* The authorizer decides what a statement may do, but not what it may read: it is not asked about
 * the columns of a join's USING, and it names a view in a way that a WITH clause can imitate. So
 * that is decided from the compiled program, by the tables that it opens. */
#include "server/store/sql_sandbox.h"

#include "server/store/clickhouse/clickhouse.h"
#include "server/store/clickhouse/sql_views.h"
#include "server/store/sql_functions.h"
#include "server/store/sql_result.h"
#include "server/store/sql_stack_text.h"
#include "server/store/sql_tables.h"

#include <string.h>

#define BUSY_TIMEOUT_MS 5000

/* Columns of EXPLAIN. */
enum {
    EXPLAIN_OPCODE = 1,
    EXPLAIN_ROOT_PAGE = 3,
};

struct sandbox {
    sqlite3 *connection;
    bool over_clickhouse;         /* then its database is empty, and every table virtual */
    GHashTable *public_tables;    /* those that the public views are made of */
    GHashTable *barred_functions; /* those that SQLite itself marks as having side effects */
};

static void restrict_connection(sqlite3 *connection)
{
    static const char *modules[] = {"json_each", "json_tree", NULL};
    static const struct {
        int kind;
        int value;
    } limits[] = {
        {SQLITE_LIMIT_LENGTH, 64 << 20},  {SQLITE_LIMIT_SQL_LENGTH, 2 << 20},
        {SQLITE_LIMIT_ATTACHED, 0},       {SQLITE_LIMIT_VDBE_OP, 1000000},
        {SQLITE_LIMIT_WORKER_THREADS, 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        sqlite3_limit(connection, limits[i].kind, limits[i].value);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_drop_modules(connection, modules);
    sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
}

static int note_name(void *names, int count, char **values, char **columns)
{
    (void)count;
    (void)columns;
    g_hash_table_add(names, g_strdup(values[0]));
    return 0;
}

static int note_table(void *tables, int action, const char *table, const char *column,
                      const char *schema, const char *view)
{
    static const char *const secret[] = {"records", "state", "symbols", NULL};

    (void)column;
    (void)schema;
    (void)view;
    if (action == SQLITE_READ && !g_strv_contains(secret, table))
        g_hash_table_add(tables, g_strdup(table));
    return SQLITE_OK;
}

static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view)
{
    const struct sandbox *sandbox = context;

    (void)schema;
    (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
        return SQLITE_OK;
    case SQLITE_FUNCTION:
        return g_hash_table_contains(sandbox->barred_functions, second) ? SQLITE_DENY : SQLITE_OK;
    case SQLITE_PRAGMA:
        return g_ascii_strcasecmp(first, "table_info") == 0 ? SQLITE_OK : SQLITE_DENY;
    default:
        return SQLITE_DENY;
    }
}

/* The first use of a table-valued function looks like a write to the authorizer, so each is used
 * once before that is installed. One transaction spans the checks and the statement. */
static bool furnish(struct sandbox *sandbox, const char *path)
{
    sqlite3 *connection = sandbox->connection;
    sqlite3_stmt *views = NULL;

    restrict_connection(connection);
    if (!sql_functions_add(connection) || !sql_tables_add(connection, path) ||
        sqlite3_exec(connection, "PRAGMA cache_size = -65536; PRAGMA temp_store = FILE", NULL, NULL,
                     NULL) != SQLITE_OK ||
        !(sandbox->over_clickhouse ? sql_views_add : sql_stack_text_add)(connection) ||
        sqlite3_exec(
            connection,
            "BEGIN;"
            "SELECT 1 FROM sqlite_schema, json_each, json_tree, pragma_table_info, samples,"
            " markers LIMIT 0;"
            "SELECT name FROM pragma_function_list"
            " WHERE flags & " G_STRINGIFY(SQLITE_DIRECTONLY),
            note_name, sandbox->barred_functions, NULL) != SQLITE_OK)
        return false;
    sqlite3_set_authorizer(connection, note_table, sandbox->public_tables);
    if (sqlite3_prepare_v2(connection, "SELECT * FROM main.callstacks, functions, profiles", -1,
                           &views, NULL) != SQLITE_OK)
        return false;
    sqlite3_finalize(views);
    return sqlite3_set_authorizer(connection, authorize, sandbox) == SQLITE_OK;
}

static bool check_root_page(const struct sandbox *sandbox, int page, GError **error)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT tbl_name FROM sqlite_schema WHERE rootpage = %d", page);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    void *name = NULL;

    if (sqlite3_exec(sandbox->connection, sql, note_name, names, NULL) != SQLITE_OK)
        return sql_refuse(sandbox->connection, error);
    for (g_hash_table_iter_init(&each, names); g_hash_table_iter_next(&each, &name, NULL);)
        if (!g_hash_table_contains(sandbox->public_tables, name))
            return refuse(
                error, ERROR_BAD_INPUT,
                "%s is private; query callstacks, functions, profiles, samples or markers",
                (char *)name);
    return true;
}

static bool check_tables(const struct sandbox *sandbox, sqlite3_stmt *statement, GError **error)
{
    static const char *const openers[] = {"OpenRead", "OpenWrite", "ReopenIdx", NULL};
    g_autofree char *sql = g_strconcat("EXPLAIN ", sqlite3_sql(statement), NULL);
    sqlite3_stmt *program = NULL;
    int step = sqlite3_prepare_v2(sandbox->connection, sql, -1, &program, NULL);

    if (step != SQLITE_OK)
        return sql_refuse(sandbox->connection, error);
    while ((step = sqlite3_step(program)) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, EXPLAIN_OPCODE);

        if (!opcode)
            return refuse(error, ERROR_UNPROCESSABLE, SQL_OUT_OF_MEMORY);
        if (g_strv_contains(openers, opcode) &&
            !check_root_page(sandbox, sqlite3_column_int(program, EXPLAIN_ROOT_PAGE), error))
            return false;
    }
    if (step != SQLITE_DONE)
        return sql_refuse(sandbox->connection, error);
    sqlite3_finalize(program);
    return true;
}

static bool prepare_one(const struct sandbox *sandbox, const char *sql, sqlite3_stmt **statement,
                        GError **error)
{
    sqlite3_stmt *second = NULL;
    const char *rest = NULL;

    if (sqlite3_prepare_v2(sandbox->connection, sql, -1, statement, &rest) != SQLITE_OK)
        return sql_refuse(sandbox->connection, error);
    if (!*statement)
        return refuse(error, ERROR_BAD_INPUT, "there is no statement");
    if (sqlite3_prepare_v2(sandbox->connection, rest, -1, &second, NULL) != SQLITE_OK || second)
        return refuse(error, ERROR_BAD_INPUT, "there must be only one statement");
    if (!sqlite3_stmt_readonly(*statement))
        return refuse(error, ERROR_BAD_INPUT, "only SELECT is allowed");
    if (sqlite3_bind_parameter_count(*statement) > 0)
        return refuse(error, ERROR_BAD_INPUT, "a statement cannot have parameters");
    /* An EXPLAIN reads no rows. */
    return sqlite3_stmt_isexplain(*statement) || check_tables(sandbox, *statement, error);
}

static bool open_connection(struct sandbox *sandbox, const char *path, GError **error)
{
    g_autoptr(Database) file = database_open(path, 0, error);

    if (!file)
        return false;
    sandbox->over_clickhouse = clickhouse_is_used(file);
    if (!database_check(file, error))
        return false;

    int mode = sandbox->over_clickhouse ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;

    if (sqlite3_open_v2(sandbox->over_clickhouse ? ":memory:" : path, &sandbox->connection,
                        mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        !furnish(sandbox, path))
        return refuse(error, ERROR_INTERNAL, "cannot open the database for SQL: %s",
                      sqlite3_errmsg(sandbox->connection));
    return true;
}

sqlite3_stmt *sql_sandbox_prepare(const char *path, GBytes *text, GError **error)
{
    static struct sandbox sandbox;
    gsize size = 0;
    const char *data = g_bytes_get_data(text, &size);
    g_autofree char *sql = g_strndup(data ? data : "", size);
    sqlite3_stmt *statement = NULL;

    if (!g_utf8_validate_len(sql, size, NULL)) {
        set_error(error, ERROR_BAD_INPUT, "the statement is not UTF-8 text");
        return NULL;
    }
    sandbox.public_tables = g_hash_table_new(g_str_hash, g_str_equal);
    sandbox.barred_functions = g_hash_table_new(g_str_hash, g_str_equal);
    if (!open_connection(&sandbox, path, error))
        return NULL;
    return prepare_one(&sandbox, sql, &statement, error) ? statement : NULL;
}
