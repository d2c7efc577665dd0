#include "server/store/naming.h"

#include "server/store/encoding.h"
#include "server/store/intern.h"
#include "server/store/symbol_cache.h"
#include "server/symbols/table.h"

/* About 50 ms of work. */
#define FRAMES_PER_TRANSACTION 10000
#define MAX_CACHED_BUILD_IDS 4096
/* A frame's names are stored joined, which makes the SQL views quick. In a large C++ library,
 * longer ones than this took eight times the room of the names themselves. */
#define MAX_JOINED_BYTES 256

/* The `text` and `sources` of a row of frames. */
struct naming {
    GString *text; /* a number, which SQLite stores as one; an array; or empty */
    GString *sources;
};

GBytes *naming_unpack_symbols(struct database *database, struct blob compressed)
{
    GString *table = g_string_new(NULL);

    if (!decompress_bytes(table, compressed))
        database_damaged(database, "a symbol table is cut short");
    return g_string_free_to_bytes(table);
}

/* NULL where the build id has no symbols. Lasts until the next call. */
static struct symbol_table *find_table(struct transaction *transaction, const char *build_id)
{
    struct database *database = transaction->database;
    void *table = NULL;

    if (!build_id || !*build_id ||
        g_hash_table_lookup_extended(transaction->symbol_tables, build_id, NULL, &table))
        return table;
    if (g_hash_table_size(transaction->symbol_tables) >= MAX_CACHED_BUILD_IDS)
        g_hash_table_remove_all(transaction->symbol_tables);

    sqlite3_stmt *row =
        database_query(database, "SELECT data FROM symbols WHERE build_id = ?", SQL_TEXT(build_id));

    if (database_next(database, row)) {
        symbol_cache_trim(transaction->symbol_tables, transaction->max_symbol_bytes);

        g_autoptr(GBytes) bytes = naming_unpack_symbols(database, column_blob(row, 0));

        table = database->failure ? NULL : symbol_table_open(bytes, &database->failure);
    }
    sqlite3_reset(row);
    g_hash_table_insert(transaction->symbol_tables, g_strdup(build_id), table);
    return table;
}

static uint32_t intern_symbol_text(struct transaction *transaction, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return intern_name(transaction, valid);
}

static void name_from_sources(struct transaction *transaction, const struct source_frame *sources,
                              size_t count, struct naming *naming)
{
    g_autoptr(GString) joined = g_string_new(NULL);

    g_string_truncate(naming->sources, 0);
    g_string_truncate(naming->text, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t name = intern_symbol_text(transaction, sources[i].function);

        put_decimal(g_string_append_c(naming->text, i ? ',' : '['), name);
        put_number(naming->sources, name);
        put_number(naming->sources, intern_symbol_text(transaction, sources[i].file));
        put_number(naming->sources, sources[i].line);
        g_string_append(g_string_append(joined, i ? ";" : ""), sources[i].function);
    }
    if (count > 1 && joined->len > MAX_JOINED_BYTES)
        g_string_append_c(naming->text, ']');
    else if (count)
        put_decimal(g_string_truncate(naming->text, 0),
                    intern_symbol_text(transaction, joined->str));
}

static void name_from_symbols(struct transaction *transaction, const struct module *module,
                              uint64_t offset, struct naming *naming)
{
    struct source_frame sources[MAX_INLINE_DEPTH];
    struct symbol_table *table = find_table(transaction, module->build_id);

    name_from_sources(transaction, sources,
                      table ? symbol_table_lookup(table, offset, module->file_offsets, sources) : 0,
                      naming);
}

int64_t naming_insert_frame(struct transaction *transaction, const struct frame *frame,
                            const struct module *module, uint32_t module_row)
{
    g_autoptr(GString) sources = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    struct naming naming = {text, sources};

    if (frame->name)
        name_from_sources(
            transaction, &(struct source_frame){frame->name, frame->file, frame->line}, 1, &naming);
    else
        name_from_symbols(transaction, module, frame->offset, &naming);
    return database_insert(
        transaction->database, "INSERT INTO frames VALUES (NULL, ?, ?, ?, nullif(?, ''), ?)",
        SQL_INTEGER(module_row), SQL_INTEGER(frame->offset), SQL_INTEGER(frame->name != NULL),
        SQL_TEXT(text->str), SQL_BYTES(sources));
}

bool naming_add_symbols(struct transaction *transaction, const char *build_id, uint32_t rank,
                        const GString *compressed)
{
    struct database *database = transaction->database;

    if (database_integer(database, "SELECT rank FROM symbols WHERE build_id = ?",
                         SQL_TEXT(build_id)) >= rank)
        return false;
    database_run(database, "REPLACE INTO symbols VALUES (?, ?, ?)", SQL_TEXT(build_id),
                 SQL_INTEGER(rank), SQL_BYTES(compressed));
    database_run(database, "UPDATE modules SET rename_after = 0 WHERE build_id = ?",
                 SQL_TEXT(build_id));
    g_hash_table_remove(transaction->symbol_tables, build_id);
    return true;
}

/* Returns whether any name changed. */
static bool rename_frames(struct transaction *transaction, const struct module *module,
                          const GArray *frames)
{
    struct database *database = transaction->database;
    g_autoptr(GString) sources = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    struct naming naming = {text, sources};
    bool changed = false;

    for (guint i = 0; i < frames->len; i++) {
        int64_t frame = g_array_index(frames, int64_t, i);
        uint64_t offset = database_integer(database, "SELECT offset FROM frames WHERE id = ?",
                                           SQL_INTEGER(frame));

        name_from_symbols(transaction, module, offset, &naming);
        database_run(database,
                     "UPDATE frames SET text = nullif(?1, ''), sources = ?2 "
                     "WHERE id = ?3 AND sources != ?2",
                     SQL_TEXT(text->str), SQL_BYTES(sources), SQL_INTEGER(frame));
        changed |= sqlite3_changes(database->connection) > 0;
    }
    return changed;
}

static void rename_some(struct transaction *transaction, void *context)
{
    struct database *database = transaction->database;
    bool *more = context;
    sqlite3_stmt *row =
        database_query(database, "SELECT id, build_id, file_offsets, rename_after FROM modules "
                                 "WHERE rename_after IS NOT NULL LIMIT 1");

    *more = database_next(database, row);
    if (!*more)
        return;

    int64_t id = sqlite3_column_int64(row, 0);
    g_autofree char *build_id = g_strdup(column_text(row, 1));
    struct module module = {.build_id = build_id, .file_offsets = sqlite3_column_int(row, 2)};
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(int64_t));

    database_integers(
        database, frames,
        "SELECT id FROM frames WHERE module = ? AND id > ? AND NOT given ORDER BY id LIMIT ?",
        SQL_INTEGER(id), SQL_INTEGER(sqlite3_column_int64(row, 3)),
        SQL_INTEGER(FRAMES_PER_TRANSACTION));
    sqlite3_reset(row);
    if (rename_frames(transaction, &module, frames))
        database_run(database, "UPDATE state SET generation = generation + 1");
    database_run(database, "UPDATE modules SET rename_after = nullif(?, 0) WHERE id = ?",
                 SQL_INTEGER(frames->len == FRAMES_PER_TRANSACTION
                                 ? g_array_index(frames, int64_t, frames->len - 1)
                                 : 0),
                 SQL_INTEGER(id));
}

bool naming_catch_up(struct writer *writer, GError **error)
{
    return writer_repeat(writer, rename_some, error);
}
