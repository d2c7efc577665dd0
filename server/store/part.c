#include "server/store/part.h"

#include "server/store/encoding.h"

/* A part this small is always absorbed: it fits in a page, which is rewritten whole anyway. */
#define SMALL_PART_ENTRIES 2048
/* A part absorbs one of up to this many times its own size. */
#define MERGE_RATIO 2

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
    return sqlite3_column_int64(row, 0);
}

static void part_insert(struct database *database, int64_t series, int64_t day,
                        const struct vector *vector)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autoptr(GString) compressed = g_string_new(NULL);

    put_steps(bytes, vector->stacks, vector->count);
    put_column(bytes, vector->values, vector->count);
    compress_bytes(compressed, blob_of(bytes));
    database_run(database, "INSERT INTO rollups VALUES (NULL, ?, ?, ?, ?)", SQL_INTEGER(series),
                 SQL_INTEGER(day), SQL_INTEGER(vector->count), SQL_BYTES(compressed));
}

void rollup_add(struct database *database, int64_t series, int64_t day, const struct vector *vector,
                bool merge_all)
{
    g_auto(Vector) sum = {0};
    g_auto(Vector) part = {0};

    vector_add(&sum, vector);
    for (;;) {
        sqlite3_stmt *latest = database_query(
            database,
            "SELECT id, entries, data FROM rollups WHERE entries <= ?3 AND "
            "id = (SELECT max(id) FROM rollups WHERE series = ?1 AND day = ?2)",
            SQL_INTEGER(series), SQL_INTEGER(day),
            SQL_INTEGER(merge_all ? INT64_MAX : MAX(MERGE_RATIO * sum.count, SMALL_PART_ENTRIES)));

        if (!database_next(database, latest))
            break;

        int64_t id = sqlite3_column_int64(latest, 0);

        part_read(database, latest, 1, &part);
        sqlite3_reset(latest);
        vector_add(&sum, &part);
        database_run(database, "DELETE FROM rollups WHERE id = ?", SQL_INTEGER(id));
    }
    if (sum.count)
        part_insert(database, series, day, &sum);
}
