#include "server/store/migrate.h"

#include "server/store/encoding.h"
#include "server/store/identity.h"

/* "fprf" */
#define APPLICATION_ID 0x66707266

static const char *const migrations[] = {
#include "schema/migrations.inc"
};

#define CURRENT_VERSION ((int)G_N_ELEMENTS(migrations))

static bool read_version(struct database *database, int *version, GError **error)
{
    const char *path = sqlite3_db_filename(database->connection, "main");
    bool ours = database_integer(database, "PRAGMA application_id") == APPLICATION_ID;
    bool empty = !database_integer(database, "SELECT count(*) FROM sqlite_schema");

    *version = ours ? database_integer(database, "PRAGMA user_version") : 0;
    if (!database_check(database, error))
        return false;
    if ((!ours && !empty) || *version < 0)
        return refuse(error, ERROR_BAD_INPUT, "%s is not a fieldprof database", path);
    if (*version > CURRENT_VERSION)
        return refuse(error, ERROR_BAD_INPUT,
                      "%s is from a newer release of fieldprof: it has format %d, and this one "
                      "reads up to %d",
                      path, *version, CURRENT_VERSION);
    return true;
}

bool migrate_is_needed(struct database *database, bool *needed, GError **error)
{
    int version = 0;

    if (!read_version(database, &version, error))
        return false;
    *needed = version < CURRENT_VERSION;
    return true;
}

static void sql_compress(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    GString *compressed = g_string_new(NULL);
    const void *data = sqlite3_value_blob(arguments[0]);

    (void)count;
    compress_bytes(compressed, (struct blob){data, data ? sqlite3_value_bytes(arguments[0]) : 0},
                   EFFORT_THOROUGH);

    size_t size = compressed->len;

    sqlite3_result_blob64(call, g_string_free(compressed, FALSE), size, g_free);
}

static void sql_identity(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    struct profile_id id;
    const char *text = (const char *)sqlite3_value_text(arguments[0]);

    (void)count;
    if (text && identity_argument(text, &id).type == ARGUMENT_BLOB)
        sqlite3_result_blob(call, &id, sizeof id, SQLITE_TRANSIENT);
    else
        sqlite3_result_value(call, arguments[0]);
}

bool migrate(struct database *database, GError **error)
{
    int version = 0;

    if (!read_version(database, &version, error))
        return false;
    /* auto_vacuum takes effect only before the first write, which setting the journal mode is. */
    if (version == 0)
        database_script(database, "PRAGMA auto_vacuum = INCREMENTAL");
    database_script(database, "PRAGMA journal_mode = WAL");
    if (version == CURRENT_VERSION)
        return database_check(database, error);

    g_autofree char *stamp = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             APPLICATION_ID, CURRENT_VERSION);

    database_define(database, "compress", 1, sql_compress);
    database_define(database, "identity", 1, sql_identity);
    database_script(database, "BEGIN IMMEDIATE");
    for (; version < CURRENT_VERSION; version++)
        database_script(database, migrations[version]);
    database_script(database, stamp);
    return database_end_transaction(database, error);
}
