#include "server/store/instance.h"

#include "server/profile/time_text.h"
#include "server/profile/validate.h"
#include "server/store/clickhouse/clickhouse.h"
#include "server/store/encoding.h"
#include "server/store/ingest.h"
#include "server/store/maintenance.h"
#include "server/store/migrate.h"
#include "server/store/naming.h"
#include "server/store/removal.h"
#include "server/store/roll.h"
#include "server/symbols/table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char writer_settings[] = "PRAGMA synchronous = FULL;"
                                      /* Erases deleted rows where that takes no extra write. */
                                      "PRAGMA secure_delete = FAST;"
                                      "PRAGMA journal_size_limit = 67108864;";

#define FILE_MODE 0644

/* A file that root makes goes to its folder's owner. Otherwise a command that ran just before a
 * service's first start would shut the service out. */
static int open_or_create(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    struct stat owner;

    if (file < 0)
        return open(path, O_RDWR | O_CREAT | O_CLOEXEC, FILE_MODE);
    if (geteuid() == 0 && stat(folder, &owner) == 0 && owner.st_uid != 0 &&
        fchown(file, owner.st_uid, owner.st_gid) != 0)
        g_warning("can't give %s to its folder's owner: %s", path, g_strerror(errno));
    return file;
}

/* The lock is flock()'s, which SQLite's own don't see. Closing any descriptor of the file drops
 * those, so this one stays open until every connection is closed. */
static bool lock_file(struct store *store, GError **error)
{
    const char *path = store->options.path;

    store->lock_descriptor = open_or_create(path);
    if (store->lock_descriptor < 0)
        return refuse(error, ERROR_BAD_INPUT, "can't write to %s: %s", path, g_strerror(errno));
    if (flock(store->lock_descriptor, LOCK_EX | LOCK_NB) != 0)
        return refuse(error, ERROR_UNAVAILABLE, "another process is writing to %s", path);
    return true;
}

static bool open_for_writing(struct store *store, GError **error)
{
    if (!lock_file(store, error))
        return false;

    g_autoptr(Database) database =
        database_open(store->options.path, store->options.memory_budget / 16, error);

    if (!database || !migrate(database, error))
        return false;
    database_script(database, writer_settings);

    sqlite3_stmt *state = database_query(database, "SELECT secret FROM state");

    if (database_next(database, state) && column_blob(state, 0).size == SECRET_BYTES)
        memcpy(&store->secret, column_blob(state, 0).data, SECRET_BYTES);
    else
        database_damaged(database, "its state is missing");
    sqlite3_reset(state);
    if (!database_check(database, error))
        return false;
    store->writer =
        writer_start(g_steal_pointer(&database), &store->secret, store->options.memory_budget);
    if (!clickhouse_open(store, error))
        return false;
    if (!store->clickhouse)
        store->maintenance = maintenance_start(store);
    return true;
}

static bool open_for_reading(struct store *store, GError **error)
{
    const char *path = store->options.path;
    bool outdated = false;

    if (access(path, R_OK) != 0)
        return refuse(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_BAD_INPUT,
                      "can't read %s: %s", path, g_strerror(errno));

    g_autoptr(Database) database = database_open(path, 0, error);

    if (!database || !migrate_is_needed(database, &outdated, error))
        return false;

    bool unshipped = !outdated && !store->options.leave_unshipped && clickhouse_is_used(database) &&
                     database_integer(database, "SELECT 1 FROM profile_heads LIMIT 1");

    g_clear_pointer(&database, database_close);
    if (outdated || unshipped) {
        g_autoptr(Store) writable = store_open(&(struct store_options){.path = path}, error);

        if (!writable || (unshipped && !store_refresh_views(writable, error)))
            return false;
    }
    return clickhouse_open(store, error);
}

static void close_reader(void *database)
{
    database_close(database);
}

struct store *store_open(const struct store_options *options, GError **error)
{
    g_autoptr(Store) store = g_new0(struct store, 1);

    store->options = *options;
    store->options.path = g_strdup(options->path);
    store->options.memory_budget = options->memory_budget ?: DEFAULT_MEMORY_BUDGET;
    store->lock_descriptor = -1;
    store->resolvers = resolver_cache_new(store->options.memory_budget);
    store->idle_readers = g_ptr_array_new_with_free_func(close_reader);
    pthread_mutex_init(&store->readers_lock, NULL);
    if (options->read_only ? open_for_reading(store, error) : open_for_writing(store, error))
        return g_steal_pointer(&store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->clickhouse)
        clickhouse_close(store->clickhouse);
    if (store->maintenance)
        maintenance_stop(store->maintenance);
    g_ptr_array_unref(store->idle_readers);
    if (store->writer)
        writer_stop(store->writer);
    if (store->lock_descriptor >= 0)
        close(store->lock_descriptor);
    resolver_cache_free(store->resolvers);
    g_free((char *)store->options.path);
    g_free(store);
}

const char *store_path(const struct store *store)
{
    return store->options.path;
}

bool store_refresh_views(struct store *store, GError **error)
{
    if (store->clickhouse)
        return clickhouse_flush(store->clickhouse, error);
    return !store->maintenance || maintenance_catch_up(store->maintenance, error);
}

bool store_add(struct store *store, struct profile *const *profiles, size_t count,
               uint32_t series_quota, struct add_counts *counts, GError **error)
{
    static const struct profile_id no_id;

    for (size_t i = 0; i < count; i++) {
        struct profile *profile = profiles[i];

        if (memcmp(&profile->id, &no_id, sizeof no_id) == 0)
            profile->id = profile_id_random();
        profile->start_ns = profile->start_ns ?: time_now_ns();
        if (profile_validate(profile, error))
            continue;
        if (count > 1)
            g_prefix_error(error, "profile %zu: ", i + 1);
        return false;
    }
    if (!ingest(store->writer, &store->secret, profiles, count, series_quota, counts, error))
        return false;
    if (store->maintenance)
        maintenance_note_profiles(store->maintenance, counts->stored);
    return true;
}

bool store_delete(struct store *store, const struct selection *selection, size_t *deleted,
                  GError **error)
{
    *deleted = 0;
    if (store->clickhouse)
        return clickhouse_delete(store->clickhouse, selection, deleted, error);

    bool removed = remove_selected(store, selection, false, deleted, error);

    if (!store->maintenance)
        return removed;
    maintenance_notify(store->maintenance);
    /* Also when nothing matched, so that asking again finishes a deletion that was cut short. */
    return removed && maintenance_tidy(store->maintenance, error);
}

bool store_rebuild(struct store *store, GError **error)
{
    if (store->clickhouse)
        return clickhouse_rebuild(store->clickhouse, error);
    return roll_reset(store->writer, error) && maintenance_catch_up(store->maintenance, error);
}

struct symbols_job {
    const char *build_id;
    uint32_t rank;
    const GString *compressed;
    bool stored;
};

static void add_symbols(struct transaction *transaction, void *context)
{
    struct symbols_job *job = context;

    job->stored = naming_add_symbols(transaction, job->build_id, job->rank, job->compressed);
}

bool store_add_symbols(struct store *store, const char *build_id, uint32_t rank, GBytes *table,
                       bool *stored, GError **error)
{
    g_autoptr(GString) compressed = g_string_new(NULL);
    struct symbols_job job = {build_id, rank, compressed, false};

    /* Refused here, or it would fail the uploads that share its transaction. */
    if (g_bytes_get_size(table) > MAX_TABLE_BYTES)
        return refuse(error, ERROR_TOO_LARGE, "the symbols take more than %zu bytes",
                      MAX_TABLE_BYTES);
    if (store->clickhouse)
        return clickhouse_add_symbols(store->clickhouse, build_id, rank, table, stored, error);
    compress_bytes(compressed,
                   (struct blob){g_bytes_get_data(table, NULL), g_bytes_get_size(table)},
                   EFFORT_THOROUGH);
    if (!writer_run(store->writer, add_symbols, &job, error))
        return false;
    *stored = job.stored;

    bool named = naming_catch_up(store->writer, error);

    maintenance_notify(store->maintenance);
    return named;
}

struct record_job {
    const char *kind;
    const char *key;
    const char *value;
};

static void put_record(struct transaction *transaction, void *context)
{
    const struct record_job *job = context;

    if (job->value)
        database_run(transaction->database, "REPLACE INTO records VALUES (?, ?, ?)",
                     SQL_TEXT(job->kind), SQL_TEXT(job->key), SQL_TEXT(job->value));
    else
        database_run(transaction->database, "DELETE FROM records WHERE kind = ? AND key = ?",
                     SQL_TEXT(job->kind), SQL_TEXT(job->key));
}

bool store_put_record(struct store *store, const char *kind, const char *key, const char *value,
                      GError **error)
{
    if (store->clickhouse)
        return clickhouse_put_record(store->clickhouse, kind, key, value, error);
    return writer_run(store->writer, put_record, &(struct record_job){kind, key, value}, error);
}
