/* Checks a store's file, and copies it. Both only read, so a collector may be running. */
#include "server/store/instance.h"

#include "server/store/clickhouse/clickhouse.h"
#include "server/store/load_profile.h"
#include "server/store/part.h"
#include "server/store/series.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_PROBLEMS 100

/* Sums of each value times a hash of its stack and day: equal only if the values agree. */
struct fingerprints {
    uint64_t by_day;
    uint64_t all_time;
    int64_t profiles;
};

struct inspection {
    struct database *database;
    GPtrArray *problems;
    struct fingerprints stored;
    struct fingerprints rolled;
};

/* Turns the database's failure, if any, into a problem. */
static void note_failure(struct inspection *inspection)
{
    g_autoptr(GError) error = NULL;

    if (!database_check(inspection->database, &error) && inspection->problems->len < MAX_PROBLEMS)
        g_ptr_array_add(inspection->problems, g_strdup(error->message));
}

static uint64_t fingerprint(int64_t day, const uint32_t *stacks, const int64_t *values,
                            size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += (uint64_t)values[i] * (id_index_hash_number((uint64_t)day << 32 | stacks[i]) | 1);
    return sum;
}

static void check_pages(struct inspection *inspection)
{
    sqlite3_stmt *rows = database_query(inspection->database, "PRAGMA integrity_check");

    while (database_next(inspection->database, rows))
        if (strcmp(column_text(rows, 0), "ok") != 0)
            g_ptr_array_add(inspection->problems, g_strdup(column_text(rows, 0)));
    note_failure(inspection);
}

static void check_profile(struct inspection *inspection, struct mapper *mapper,
                          const struct profile *profile, int64_t bypass)
{
    bool rolled = bypass == BYPASS_NONE;

    inspection->stored.profiles += rolled;
    for (guint i = 0; i < profile->lanes->len; i++) {
        struct lane *lane = profile->lanes->pdata[i];

        for (size_t column = 0; bypass != BYPASS_VIEWS_TOO && column < lane->column_count;
             column++) {
            const int64_t *values = lane->columns[column].values;

            if (rolled)
                inspection->stored.by_day +=
                    fingerprint(profile->start_ns / NS_PER_DAY, lane->nodes, values, lane->count);
            inspection->stored.all_time += fingerprint(ALL_TIME, lane->nodes, values, lane->count);
        }
        mapper_map(mapper, lane->nodes, lane->nodes, lane->count);
    }
}

static size_t check_profiles(struct inspection *inspection, struct snapshot *snapshot)
{
    const struct visit everything = {.parts = PARTS_SAMPLES | PARTS_TIMES | PARTS_MARKERS};
    const struct selection all = {0};
    g_autoptr(Mapper) mapper = snapshot_new_mapper(snapshot, GROUP_BY_NAME, false);
    sqlite3_stmt *rows =
        database_query(inspection->database,
                       "SELECT profile_heads.id, iif(profile_heads.id <= rolled_until, bypass, ?) "
                       "FROM state, profile_heads",
                       SQL_INTEGER(BYPASS_VIEWS_TOO));
    g_auto(Filter) filter;
    size_t count = 0;

    filter_init(&filter, inspection->database, &all);
    for (; database_next(inspection->database, rows); count++) {
        g_autoptr(Profile) profile =
            load_profile(&filter, sqlite3_column_int64(rows, 0), &everything, mapper->tree);

        if (profile)
            check_profile(inspection, mapper, profile, sqlite3_column_int64(rows, 1));
        note_failure(inspection);
    }
    note_failure(inspection);
    return count;
}

static void check_rollups(struct inspection *inspection)
{
    struct database *database = inspection->database;
    sqlite3_stmt *parts = database_query(database, "SELECT day, entries, data FROM rollups");
    g_auto(Vector) vector = {0};

    while (database_next(database, parts)) {
        int64_t day = sqlite3_column_int64(parts, 0);

        part_read(database, parts, 1, &vector);
        *(day == ALL_TIME ? &inspection->rolled.all_time : &inspection->rolled.by_day) +=
            fingerprint(day, vector.stacks, vector.values, vector.count);
    }
    /* The census counts each profile four times. */
    inspection->rolled.profiles = database_integer(
        database, "SELECT iif(count(*) = 4 AND min(n) = max(n), min(n), -count(*)) FROM "
                  "(SELECT sum(profiles) AS n FROM census GROUP BY coarse, day < 0)");
    note_failure(inspection);
    if (memcmp(&inspection->stored, &inspection->rolled, sizeof inspection->stored) != 0)
        g_ptr_array_add(
            inspection->problems,
            g_strdup("the rollups differ from the profiles; `fieldprof rebuild` makes them anew"));
}

GPtrArray *snapshot_check(struct snapshot *snapshot, size_t *profiles)
{
    if (snapshot->inquiry)
        return inquiry_inspect(snapshot->inquiry, profiles);

    struct inspection inspection = {.database = snapshot->database,
                                    .problems = g_ptr_array_new_with_free_func(g_free)};

    check_pages(&inspection);
    *profiles = check_profiles(&inspection, snapshot);
    check_rollups(&inspection);
    return inspection.problems;
}

static bool sync_path(const char *path, GError **error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool synced = descriptor >= 0 && fsync(descriptor) == 0;

    if (!synced)
        set_error(error, ERROR_UNAVAILABLE, "can't write %s: %s", path, g_strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return synced;
}

static bool copy_into(const struct store *store, const char *partial, const char *path,
                      GError **error)
{
    g_autoptr(Database) database =
        database_open(store->options.path, store->options.memory_budget / 16, error);
    g_autofree char *folder = g_path_get_dirname(path);

    if (!database)
        return false;
    database_run(database, "VACUUM INTO ?", SQL_TEXT(partial));
    if (!database_check(database, error) || !sync_path(partial, error))
        return false;
    if (rename(partial, path) != 0)
        return refuse(error, ERROR_BAD_INPUT, "can't write %s: %s", path, g_strerror(errno));
    return sync_path(folder, error);
}

bool store_backup(const struct store *store, const char *path, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *partial = g_strconcat(absolute, ".partial-XXXXXX", NULL);

    if (store->clickhouse)
        return refuse(error, ERROR_BAD_INPUT,
                      "the profiles of %s are in ClickHouse: back them up with its own tools",
                      store->options.path);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return refuse(error, ERROR_BAD_INPUT, "%s exists already; a backup replaces nothing", path);

    int descriptor = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);

    if (descriptor < 0)
        return refuse(error, ERROR_BAD_INPUT, "can't write %s: %s", path, g_strerror(errno));
    close(descriptor);
    if (copy_into(store, partial, absolute, error))
        return true;
    g_unlink(partial);
    return false;
}
