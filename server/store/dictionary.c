#include "server/store/dictionary.h"

#include "server/store/hash_filter.h"

#include <limits.h>
#include <string.h>

#define FIRST_SLOT_COUNT 4096
#define BITS_BEFORE_KIND 5
/* Reading all of content_index pays only where new content keeps coming. */
#define MISSES_BEFORE_FILTER 4096
#define FILTER_DIVISOR 4
#define PREFETCH_DISTANCE 16
#define MAX_LOG_ROW_BYTES ((size_t)1 << 20)

/* Also an entry of content_log, where the row is little-endian. */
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
    GByteArray *unlogged;       /* entries of this transaction */
    bool complete;              /* memory holds content_index too, so a miss there is final */
    struct hash_filter indexed; /* of all in content_index, unless it has no words */
    size_t misses;              /* in content_index */
};

struct dictionary *dictionary_new(struct database *database, size_t max_bytes)
{
    struct dictionary *dictionary = g_new0(struct dictionary, 1);

    dictionary->database = database;
    dictionary->max_slot_count = max_bytes / sizeof(struct slot);
    dictionary->indexed.word_count = max_bytes / FILTER_DIVISOR / sizeof(uint64_t) + 1;
    dictionary->unlogged = g_byte_array_new();
    return dictionary;
}

void dictionary_free(struct dictionary *dictionary)
{
    g_byte_array_unref(dictionary->unlogged);
    g_free(dictionary->slots);
    g_free(dictionary->indexed.words);
    g_free(dictionary);
}

void dictionary_forget(struct dictionary *dictionary)
{
    g_clear_pointer(&dictionary->slots, g_free);
    g_byte_array_set_size(dictionary->unlogged, 0);
    g_clear_pointer(&dictionary->indexed.words, g_free);
    dictionary->misses = 0;
}

/* By the hash's first bits, its kind aside, so that the slots are nearly in order. */
static size_t first_place(const struct dictionary *dictionary, const struct content_hash *hash)
{
    uint64_t bits = 0;

    memcpy(&bits, hash->bytes, sizeof bits);
    bits = GUINT64_FROM_BE(bits);
    bits = (bits & ~(UINT64_MAX >> BITS_BEFORE_KIND)) | bits << CHAR_BIT >> BITS_BEFORE_KIND;
    return (__uint128_t)bits * dictionary->slot_count >> 64;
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

static struct slot logged_entry(struct blob entries, size_t index)
{
    struct slot entry;

    memcpy(&entry, (const struct slot *)entries.data + index, sizeof entry);
    entry.row = GUINT32_FROM_LE(entry.row);
    return entry;
}

static enum content_kind kind_of(const struct slot *entry)
{
    return entry->hash.bytes[0] & CONTENT_KIND_MASK;
}

static void load(struct dictionary *dictionary)
{
    struct database *database = dictionary->database;
    size_t logged = database_integer(database, "SELECT total(length(entries)) FROM content_log") /
                    sizeof(struct slot);

    dictionary->slot_count = MAX(FIRST_SLOT_COUNT, (size_t)1 << g_bit_storage(logged / 3 * 4));
    dictionary->slots = g_new0(struct slot, dictionary->slot_count);
    dictionary->used = 0;
    dictionary->complete = !database_integer(database, "SELECT 1 FROM content_index LIMIT 1");

    sqlite3_stmt *rows = database_query(database, "SELECT entries FROM content_log");

    while (database_next(database, rows)) {
        struct blob entries = column_blob(rows, 0);
        size_t count = entries.size / sizeof(struct slot);

        for (size_t i = 0; i < count; i++) {
            struct slot entry = logged_entry(entries, i);
            struct slot ahead = logged_entry(entries, MIN(i + PREFETCH_DISTANCE, count - 1));

            dictionary_prefetch(dictionary, &ahead.hash);
            remember(dictionary, &entry.hash, entry.row);
        }
    }
}

void dictionary_save(struct dictionary *dictionary)
{
    GByteArray *entries = dictionary->unlogged;

    if (entries->len)
        database_run(dictionary->database, "INSERT INTO content_log VALUES (?)",
                     SQL_BLOB(entries->data, entries->len));
    g_byte_array_set_size(entries, 0);
}

void dictionary_prune_log(struct dictionary *dictionary,
                          const struct id_map used[static CONTENT_KINDS])
{
    struct database *database = dictionary->database;
    g_autoptr(GString) kept = g_string_new(NULL);

    dictionary_save(dictionary);
    dictionary_forget(dictionary);

    sqlite3_stmt *rows = database_query(database, "SELECT rowid, entries FROM content_log");

    while (database_next(database, rows)) {
        struct argument row = SQL_INTEGER(sqlite3_column_int64(rows, 0));
        struct blob entries = column_blob(rows, 1);

        g_string_truncate(kept, 0);
        for (size_t i = 0; i < entries.size / sizeof(struct slot); i++) {
            struct slot entry = logged_entry(entries, i);

            if (kind_of(&entry) < CONTENT_KINDS && id_map_get(&used[kind_of(&entry)], entry.row))
                g_string_append_len(kept, (const char *)entries.data + i * sizeof entry,
                                    sizeof entry);
        }
        if (kept->len < entries.size)
            database_run(database, "UPDATE content_log SET entries = ? WHERE rowid = ?",
                         SQL_BYTES(kept), row);
    }
    database_run(database, "DELETE FROM content_log WHERE length(entries) = 0");
}

/* Moves all that memory holds into content_index, in order, so that each page is written once. */
static void spill(struct dictionary *dictionary)
{
    const struct slot *end = dictionary->slots + dictionary->slot_count;

    for (const struct slot *entry = dictionary->slots; entry < end; entry++) {
        if (!entry->row)
            continue;
        database_run(dictionary->database, "INSERT OR IGNORE INTO content_index VALUES (?, ?, ?)",
                     SQL_BLOB(&entry->hash, sizeof entry->hash), SQL_INTEGER(kind_of(entry)),
                     SQL_INTEGER(entry->row));
        if (dictionary->indexed.words)
            hash_filter_add(&dictionary->indexed, &entry->hash);
    }
    database_run(dictionary->database, "DELETE FROM content_log");
    g_clear_pointer(&dictionary->slots, g_free);
    g_byte_array_set_size(dictionary->unlogged, 0);
}

/* Gives up on an index so large that the filter would claim most hashes. */
static void make_filter(struct dictionary *dictionary)
{
    struct hash_filter *filter = &dictionary->indexed;
    sqlite3_stmt *rows = database_query(dictionary->database, "SELECT hash FROM content_index");
    size_t room = filter->word_count * sizeof *filter->words * 2;

    filter->words = g_new0(uint64_t, filter->word_count);
    for (; room && database_next(dictionary->database, rows); room--)
        if (column_blob(rows, 0).size == sizeof(struct content_hash))
            hash_filter_add(filter, column_blob(rows, 0).data);
    sqlite3_reset(rows);
    if (!room)
        g_clear_pointer(&filter->words, g_free);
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
        2 * dictionary->slot_count > dictionary->max_slot_count)
        spill(dictionary);
    if (!dictionary->slots)
        load(dictionary);
}

uint32_t dictionary_find(struct dictionary *dictionary, const struct content_hash *hash)
{
    make_ready(dictionary);

    uint32_t row = slot_for(dictionary, hash)->row;

    if (row || dictionary->complete ||
        (dictionary->indexed.words && !hash_filter_claims(&dictionary->indexed, hash)))
        return row;
    row = database_integer(dictionary->database, "SELECT id FROM content_index WHERE hash = ?",
                           SQL_BLOB(hash, sizeof *hash));
    if (row)
        remember(dictionary, hash, row);
    else if (++dictionary->misses == MISSES_BEFORE_FILTER)
        make_filter(dictionary);
    return row;
}

uint32_t dictionary_add(struct dictionary *dictionary, const struct content_hash *hash, int64_t row)
{
    if (row >= UINT32_MAX)
        database_fail(dictionary->database,
                      g_error_new_literal(FIELDPROF_ERROR, ERROR_INTERNAL,
                                          "the database has run out of ids for stacks"));
    if (dictionary->database->failure)
        return 0;
    make_ready(dictionary);
    remember(dictionary, hash, row);

    struct slot entry = {*hash, GUINT32_TO_LE(row)};

    g_byte_array_append(dictionary->unlogged, (const guint8 *)&entry, sizeof entry);
    if (dictionary->unlogged->len >= MAX_LOG_ROW_BYTES)
        dictionary_save(dictionary);
    return row;
}
