#include "server/store/dictionary.h"

#include <string.h>

#define FIRST_SLOT_COUNT 4096
/* Bounds both the pause of a flush and the reload after a crash to about a quarter of a second. */
#define MAX_LOG_ROWS 400000

struct slot {
    struct content_hash hash;
    uint32_t row;
};

struct dictionary {
    struct database *database;
    struct slot *slots; /* NULL until loaded */
    size_t slot_count;
    size_t max_slot_count;
    size_t used;
    size_t log_rows;
    bool complete; /* memory holds content_index too, so a miss there is final */
};

struct dictionary *dictionary_new(struct database *database, size_t max_bytes)
{
    struct dictionary *dictionary = g_new0(struct dictionary, 1);

    dictionary->database = database;
    dictionary->max_slot_count = max_bytes / sizeof(struct slot);
    return dictionary;
}

void dictionary_free(struct dictionary *dictionary)
{
    if (dictionary)
        g_free(dictionary->slots);
    g_free(dictionary);
}

void dictionary_forget(struct dictionary *dictionary)
{
    g_clear_pointer(&dictionary->slots, g_free);
}

static size_t first_place(const struct dictionary *dictionary, const struct content_hash *hash)
{
    uint32_t bits = 0;

    memcpy(&bits, hash->bytes + sizeof bits, sizeof bits);
    return bits & (dictionary->slot_count - 1);
}

/* The hash's slot, or the empty one that it would take. */
static struct slot *slot_for(const struct dictionary *dictionary, const struct content_hash *hash)
{
    size_t at = first_place(dictionary, hash);

    while (dictionary->slots[at].row &&
           memcmp(&dictionary->slots[at].hash, hash, sizeof *hash) != 0)
        at = (at + 1) & (dictionary->slot_count - 1);
    return &dictionary->slots[at];
}

static bool is_crowded(const struct dictionary *dictionary)
{
    return dictionary->used >= dictionary->slot_count / 4 * 3;
}

static void remember(struct dictionary *dictionary, const struct content_hash *hash, uint32_t row)
{
    if (is_crowded(dictionary)) {
        g_autofree struct slot *old = dictionary->slots;

        dictionary->slot_count *= 2;
        dictionary->slots = g_new0(struct slot, dictionary->slot_count);
        for (size_t i = 0; i < dictionary->slot_count / 2; i++)
            if (old[i].row)
                *slot_for(dictionary, &old[i].hash) = old[i];
    }
    *slot_for(dictionary, hash) = (struct slot){*hash, row};
    dictionary->used++;
}

static void load(struct dictionary *dictionary)
{
    struct database *database = dictionary->database;

    dictionary->slot_count = FIRST_SLOT_COUNT;
    dictionary->slots = g_new0(struct slot, dictionary->slot_count);
    dictionary->used = 0;
    dictionary->complete = !database_integer(database, "SELECT 1 FROM content_index LIMIT 1");

    sqlite3_stmt *rows = database_query(database, "SELECT hash, id FROM content_log");

    while (database_next(database, rows)) {
        struct blob hash = column_blob(rows, 0);

        if (hash.size == sizeof(struct content_hash))
            remember(dictionary, hash.data, sqlite3_column_int64(rows, 1));
        else
            database_damaged(database, "a content hash has the wrong size");
    }
    dictionary->log_rows = dictionary->used;
}

void dictionary_flush(struct dictionary *dictionary)
{
    database_run(dictionary->database,
                 "INSERT INTO content_index SELECT * FROM content_log ORDER BY hash");
    database_run(dictionary->database, "DELETE FROM content_log");
    dictionary->log_rows = 0;
}

void dictionary_prefetch(const struct dictionary *dictionary, const struct content_hash *hash)
{
    if (dictionary->slots)
        __builtin_prefetch(&dictionary->slots[first_place(dictionary, hash)]);
}

/* Starts afresh where growing would break the budget. */
static void make_ready(struct dictionary *dictionary)
{
    if (dictionary->slots && is_crowded(dictionary) &&
        2 * dictionary->slot_count > dictionary->max_slot_count) {
        dictionary_flush(dictionary);
        dictionary_forget(dictionary);
    }
    if (!dictionary->slots)
        load(dictionary);
}

uint32_t dictionary_find(struct dictionary *dictionary, const struct content_hash *hash)
{
    make_ready(dictionary);

    uint32_t row = slot_for(dictionary, hash)->row;

    if (row || dictionary->complete)
        return row;
    row = database_integer(dictionary->database, "SELECT id FROM content_index WHERE hash = ?",
                           SQL_BLOB(hash, sizeof *hash));
    if (row)
        remember(dictionary, hash, row);
    return row;
}

uint32_t dictionary_add(struct dictionary *dictionary, enum content_kind kind,
                        const struct content_hash *hash, int64_t row)
{
    if (row >= UINT32_MAX)
        database_fail(dictionary->database,
                      g_error_new_literal(FIELDPROF_ERROR, ERROR_INTERNAL,
                                          "the database has run out of ids for stacks"));
    if (dictionary->database->failure)
        return 0;
    make_ready(dictionary);
    database_run(dictionary->database, "INSERT INTO content_log VALUES (?, ?, ?)",
                 SQL_BLOB(hash, sizeof *hash), SQL_INTEGER(kind), SQL_INTEGER(row));
    remember(dictionary, hash, row);
    if (++dictionary->log_rows >= MAX_LOG_ROWS)
        dictionary_flush(dictionary);
    return row;
}
