#include "server/store/sweep.h"

#include "server/store/catalog.h"
#include "server/store/marker_record.h"
#include "server/store/record.h"
#include "server/store/stack_row.h"

struct marks {
    struct id_map used[CONTENT_KINDS];
    int64_t last_profile;
};

static void mark(struct marks *marks, enum content_kind kind, uint32_t row)
{
    id_map_set(&marks->used[kind], row, true);
}

static bool is_marked(const struct marks *marks, enum content_kind kind, uint32_t row)
{
    return id_map_get(&marks->used[kind], row);
}

static void mark_shape(struct marks *marks, const struct known_shape *shape, uint32_t row)
{
    if (is_marked(marks, CONTENT_SHAPE, row))
        return;
    mark(marks, CONTENT_SHAPE, row);
    for (size_t i = 0; i < shape->metric_count; i++)
        mark(marks, CONTENT_METRIC, shape->metrics[i]->row);
    for (size_t i = 0; i < shape->cell_count; i++)
        mark(marks, CONTENT_LABELS, shape->cells[i].labels->row);
}

/* Each returns false for a damaged blob. */
static bool mark_samples(struct marks *marks, const struct directory *directory, struct blob blob)
{
    struct cursor samples = cursor_over(blob);

    for (guint i = 0; i < directory->threads->len; i++)
        mark(marks, CONTENT_LABELS,
             g_array_index(directory->threads, struct directory_thread, i).label_set);
    for (guint i = 0; i < directory->lanes->len; i++) {
        const struct directory_lane *lane =
            &g_array_index(directory->lanes, struct directory_lane, i);
        g_autofree uint32_t *stacks = g_new(uint32_t, lane->count + 1);

        take_stack_list(&samples, stacks, lane->count);
        for (size_t row = 0; row < lane->count; row++)
            mark(marks, CONTENT_STACK, stacks[row]);
        for (uint32_t column = 0; column < lane->column_count; column++)
            take_column(&samples, NULL, lane->count);
    }
    return !samples.broken;
}

static bool mark_markers(struct marks *marks, const struct directory *directory, struct blob blob)
{
    if (!blob.size)
        return true;

    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(Profile) profile = profile_new(NULL);
    g_autofree uint32_t *threads = g_new0(uint32_t, directory->threads->len + 1);

    if (!decompress_bytes(bytes, blob) ||
        !marker_record_take(profile, bytes, threads, directory->threads->len))
        return false;
    for (guint i = 0; i < profile->markers->len; i++)
        if (g_array_index(profile->markers, struct marker, i).node != NO_NODE)
            mark(marks, CONTENT_STACK, g_array_index(profile->markers, struct marker, i).node);
    return true;
}

/* Marks what the profiles after the last marked one use themselves. */
static void mark_profiles(struct marks *marks, struct database *database)
{
    sqlite3_stmt *row =
        database_query(database,
                       "SELECT id, label_set, shape, product, directory, samples, markers "
                       "FROM profile_heads JOIN profile_bodies USING (id) WHERE id > ? ORDER BY id",
                       SQL_INTEGER(marks->last_profile));
    g_auto(Directory) directory = {0};
    g_auto(Catalog) catalog;

    catalog_init(&catalog, database, NULL);
    while (database_next(database, row)) {
        catalog_trim(&catalog);

        const struct known_shape *shape = catalog_shape(&catalog, sqlite3_column_int64(row, 2));

        marks->last_profile = sqlite3_column_int64(row, 0);
        mark(marks, CONTENT_LABELS, sqlite3_column_int64(row, 1));
        mark_shape(marks, shape, sqlite3_column_int64(row, 2));
        mark(marks, CONTENT_NAME, sqlite3_column_int64(row, 3));
        if (!directory_read(&directory, column_blob(row, 4), shape->cell_count) ||
            !mark_samples(marks, &directory, column_blob(row, 5)) ||
            !mark_markers(marks, &directory, column_blob(row, 6)))
            database_damaged(database, "a profile is cut short");
    }
}

static void mark_stack_parts(struct marks *marks, struct database *database)
{
    sqlite3_stmt *row =
        database_query(database, "SELECT " STACK_ROW_COLUMNS " FROM stacks ORDER BY id DESC");
    struct stack_row stack;

    while (database_next(database, row)) {
        if (!is_marked(marks, CONTENT_STACK, sqlite3_column_int64(row, 0)))
            continue;
        stack_row_take(database, row, &stack);
        mark(marks, CONTENT_STACK, stack.parent);
        for (uint32_t i = 0; i < stack.count; i++)
            mark(marks, CONTENT_FRAME, stack.frames[i]);
    }
}

static void mark_frame_parts(struct marks *marks, struct database *database)
{
    sqlite3_stmt *row = database_query(database, "SELECT id, module, text, sources FROM frames");

    while (database_next(database, row)) {
        if (!is_marked(marks, CONTENT_FRAME, sqlite3_column_int64(row, 0)))
            continue;
        mark(marks, CONTENT_MODULE, sqlite3_column_int64(row, 1));
        mark(marks, CONTENT_NAME, sqlite3_column_int64(row, 2));
        for (struct cursor sources = cursor_over(column_blob(row, 3)); sources.at < sources.end;
             take_number(&sources)) {
            mark(marks, CONTENT_NAME, take_number(&sources));
            mark(marks, CONTENT_NAME, take_number(&sources));
        }
    }
}

static void mark_series(struct marks *marks, struct database *database)
{
    database_script(database, "DELETE FROM series WHERE profiles = 0;"
                              "DELETE FROM sheets WHERE id NOT IN (SELECT sheet FROM series);"
                              "DELETE FROM chunks WHERE sheet NOT IN (SELECT id FROM sheets)");

    sqlite3_stmt *row =
        database_query(database, "SELECT label_set FROM series UNION ALL "
                                 "SELECT label_set FROM census WHERE coarse = 1 AND day = -1");

    while (database_next(database, row))
        mark(marks, CONTENT_LABELS, sqlite3_column_int64(row, 0));
}

static void sql_is_used(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    const struct marks *marks = sqlite3_value_pointer(arguments[0], "marks");
    unsigned kind = sqlite3_value_int(arguments[1]);

    (void)count;
    sqlite3_result_int(call, !marks || kind >= CONTENT_KINDS ||
                                 is_marked(marks, kind, sqlite3_value_int64(arguments[2])));
}

static void remove_unused(struct transaction *transaction, void *context)
{
    static const char *const removals[CONTENT_KINDS] = {
        [CONTENT_NAME] = "DELETE FROM names WHERE NOT is_used(?, ?, id)",
        [CONTENT_STACK] = "DELETE FROM stacks WHERE NOT is_used(?, ?, id)",
        [CONTENT_FRAME] = "DELETE FROM frames WHERE NOT is_used(?, ?, id)",
        [CONTENT_MODULE] = "DELETE FROM modules WHERE NOT is_used(?, ?, id)",
        [CONTENT_LABELS] = "DELETE FROM label_sets WHERE NOT is_used(?, ?, id)",
        [CONTENT_METRIC] = "DELETE FROM metrics WHERE NOT is_used(?, ?, id)",
        [CONTENT_SHAPE] = "DELETE FROM shapes WHERE NOT is_used(?, ?, id)",
    };
    struct database *database = transaction->database;
    struct marks *marks = context;
    int64_t removed = 0;

    mark_profiles(marks, database);
    mark_stack_parts(marks, database);
    mark_frame_parts(marks, database);
    mark_series(marks, database);
    database_define(database, "is_used", 3, sql_is_used);
    for (int kind = 0; kind < CONTENT_KINDS; kind++) {
        database_run(database, removals[kind], SQL_POINTER(marks, "marks"), SQL_INTEGER(kind));
        removed += sqlite3_changes(database->connection);
    }
    database_run(
        database,
        "DELETE FROM flows WHERE NOT EXISTS (SELECT 1 FROM profile_heads WHERE id = profile)");
    if (!removed)
        return;
    dictionary_prune_log(transaction->dictionary, marks->used);
    database_run(database, "DELETE FROM content_index WHERE NOT is_used(?, kind, id)",
                 SQL_POINTER(marks, "marks"));
    database_run(database, "UPDATE state SET generation = generation + 1");
}

bool sweep(struct store *store, GError **error)
{
    struct snapshot *snapshot = store_snapshot(store, error);
    struct marks marks = {0};

    if (!snapshot)
        return false;
    mark_profiles(&marks, snapshot->database);

    bool done = database_check(snapshot->database, error);

    snapshot_free(snapshot);
    done = done && writer_run(store->writer, remove_unused, &marks, error);
    for (int kind = 0; kind < CONTENT_KINDS; kind++)
        id_map_clear(&marks.used[kind]);
    return done;
}

static void release_some_pages(struct transaction *transaction, void *more)
{
    database_script(transaction->database, "PRAGMA incremental_vacuum(4096)");
    *(bool *)more = database_integer(
        transaction->database,
        "SELECT freelist_count AND auto_vacuum FROM pragma_freelist_count, pragma_auto_vacuum");
}

bool release_free_pages(struct writer *writer, GError **error)
{
    if (!writer_repeat(writer, release_some_pages, error))
        return false;
    writer_checkpoint(writer);
    return true;
}
