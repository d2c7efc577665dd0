#include "server/store/part.h"

#include "server/store/encoding.h"

/* A part this small is always absorbed: it fits in a page, which is rewritten whole anyway. */
#define SMALL_PART_ENTRIES 2048
/* A part absorbs one of up to this many times its own size. */
#define MERGE_RATIO 2
/* Merging takes 36 bytes an entry, so no part grows past this by it. */
#define MAX_PART_ENTRIES 1000000

void part_read(struct database *database, sqlite3_stmt *row, int entries_column,
               struct vector *vector)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    size_t entries = sqlite3_column_int64(row, entries_column);
    bool whole =
        decompress_bytes(bytes, column_blob(row, entries_column + 1)) && entries <= bytes->len;
    struct cursor cursor = cursor_over(blob_of(bytes));

    vector->count = 0;
    vector_extend(vector, whole ? entries : 0);
    take_steps(&cursor, vector->stacks, vector->count);
    take_column(&cursor, vector->values, vector->count);
    if (!whole || cursor.broken)
        database_damaged(database, "a rollup is cut short");
}

int64_t part_load(struct database *database, int64_t id, struct vector *vector)
{
    sqlite3_stmt *row = database_query(
        database, "SELECT day, entries, data FROM rollups WHERE id = ?", SQL_INTEGER(id));

    vector->count = 0;
    if (!database_next(database, row))
        return 0;
    part_read(database, row, 1, vector);

    int64_t day = sqlite3_column_int64(row, 0);

    sqlite3_reset(row);
    return day;
}

static void part_insert(struct database *database, int64_t series, int64_t day,
                        const struct vector *vector)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) compressed = g_string_new(NULL);

    if (!vector->count)
        return;
    put_steps(bytes, vector->stacks, vector->count);
    put_column(bytes, vector->values, vector->count);
    compress_bytes(compressed, blob_of(bytes), EFFORT_QUICK);
    database_run(database, "INSERT INTO rollups VALUES (NULL, ?, ?, ?, ?)", SQL_INTEGER(series),
                 SQL_INTEGER(day), SQL_INTEGER(vector->count), SQL_BYTES(compressed));
}

static void part_delete(struct database *database, int64_t id)
{
    database_run(database, "DELETE FROM rollups WHERE id = ?", SQL_INTEGER(id));
}

void rollup_add(struct database *database, int64_t series, int64_t day, const struct vector *vector)
{
    g_auto(Vector) sum = {0};
    g_auto(Vector) part = {0};

    vector_append(&sum, vector);
    while (sum.count && sum.count < MAX_PART_ENTRIES) {
        size_t limit =
            MIN(MAX(MERGE_RATIO * sum.count, SMALL_PART_ENTRIES), MAX_PART_ENTRIES - sum.count);
        int64_t smallest =
            database_integer(database,
                             "SELECT id FROM rollups WHERE series = ? AND day = ? AND entries <= ? "
                             "ORDER BY entries LIMIT 1",
                             SQL_INTEGER(series), SQL_INTEGER(day), SQL_INTEGER(limit));

        if (!smallest)
            break;
        part_load(database, smallest, &part);
        part_delete(database, smallest);
        vector_add(&sum, &part);
    }
    part_insert(database, series, day, &sum);
}

void rollup_subtract(struct database *database, int64_t series, int64_t day,
                     const struct vector *vector)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_auto(Vector) owed = {0};
    g_auto(Vector) part = {0};

    vector_append(&owed, vector);
    database_integers(database, parts,
                      "SELECT id FROM rollups WHERE series = ? AND day = ? ORDER BY entries",
                      SQL_INTEGER(series), SQL_INTEGER(day));
    for (guint i = 0; i < parts->len && owed.count; i++) {
        part_load(database, g_array_index(parts, int64_t, i), &part);
        if (!vector_cancel(&part, &owed))
            continue;
        part_delete(database, g_array_index(parts, int64_t, i));
        part_insert(database, series, day, &part);
    }
}
