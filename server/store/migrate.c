#include "server/store/migrate.h"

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

    database_script(database, "BEGIN IMMEDIATE");
    for (; version < CURRENT_VERSION; version++)
        database_script(database, migrations[version]);
    database_script(database, stamp);
    return database_end_transaction(database, error);
}
