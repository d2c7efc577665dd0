#include "server/store/publish.h"

#include "server/store/chunks.h"
#include "server/store/encoding.h"
#include "server/store/part.h"

/* How much one snapshot gathers before it is stored. */
#define BYTES_PER_TRANSACTION ((size_t)2 << 20)
/* Stacks are named this many at a time: 262,144 with the default budget. */
#define BUDGET_BYTES_PER_STACK 2048
#define ALL_PARTS 0
/* Just below 2^63, with room for the rounding of a sum in floating point. */
#define MAX_WHOLE_TOTAL 9e18

/* Stored in sheets.loose. */
enum looseness {
    WHOLE = 0,
    LOOSE = 1,
    LOOSE_IN_A_HURRY = 2,
};

struct sheet {
    int64_t id;
    int64_t changes;
    enum looseness loose;
    GString *kept_parts; /* a JSON array of those whose chunks still hold */
};

/* What one snapshot worked out. A sheet changes in the views all at once. */
struct edition {
    struct snapshot *snapshot;
    size_t max_stacks;
    int64_t hurry_us;
    bool hurried;
    int64_t generation;
    GArray *sheets;
    struct chunk_list *chunks;
};

static void sheet_clear(void *sheet)
{
    g_string_free(((struct sheet *)sheet)->kept_parts, TRUE);
}

static int compare_keys(const void *left, const void *right)
{
    int64_t a = ((const struct chunk_entry *)left)->key;
    int64_t b = ((const struct chunk_entry *)right)->key;

    return (a > b) - (a < b);
}

static void pack_functions(struct edition *edition, struct chunk_head head,
                           const struct mapper *mapper, const int64_t *self)
{
    g_autofree struct frame_value *values = call_tree_frame_values(mapper->tree, self);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct chunk_entry));

    for (uint32_t frame = 0; frame < mapper->tree->frame_count; frame++) {
        struct chunk_entry entry = {g_array_index(mapper->origins, int64_t, frame),
                                    values[frame].total, values[frame].self};

        if (entry.total)
            g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_keys);
    head.of_functions = true;
    chunk_list_pack(edition->chunks, &head, entries);
}

/* Of the stacks that have the same names, the first stands for all. Empties `self`. */
static void pack_stacks(struct edition *edition, struct chunk_head head, const uint32_t *stacks,
                        const uint32_t *nodes, size_t count, int64_t *self)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct chunk_entry));

    for (size_t i = 0; i < count; i++) {
        struct chunk_entry entry = {.key = stacks[i], .total = self[nodes[i]]};

        if (entry.total)
            g_array_append_val(entries, entry);
        self[nodes[i]] = 0;
    }
    chunk_list_pack(edition->chunks, &head, entries);
}

/* Names the first of the stacks, and lowers `*count` to how many that was. A resolver that fills
 * up on the way is replaced, so a second try gets as far as the budget allows. */
static struct mapper *name_stacks(struct edition *edition, const uint32_t *stacks, uint32_t *nodes,
                                  size_t *count)
{
    for (bool first_try = true;; first_try = false) {
        g_autoptr(Mapper) mapper = snapshot_new_mapper(edition->snapshot, GROUP_BY_NAME, true);
        size_t named = mapper_map(mapper, stacks, nodes, *count);

        if (named == *count || (named && !first_try)) {
            *count = named;
            return g_steal_pointer(&mapper);
        }
    }
}

/* Takes a reduced vector. Returns whether each stack and function came only once. */
static bool pack_vector(struct edition *edition, int64_t sheet, int64_t part,
                        const struct vector *vector)
{
    struct chunk_head head = {
        .sheet = sheet, .part = part, .scale = common_divisor(vector->values, vector->count)};
    size_t slices = 0;

    for (size_t first = 0; first < vector->count; slices++) {
        size_t count = MIN(vector->count - first, edition->max_stacks);
        g_autofree uint32_t *nodes = g_new(uint32_t, count);
        g_autoptr(Mapper) mapper = name_stacks(edition, vector->stacks + first, nodes, &count);
        g_autofree int64_t *self = g_new0(int64_t, mapper->tree->node_count);

        for (size_t i = 0; i < count; i++)
            self[nodes[i]] += vector->values[first + i];
        pack_functions(edition, head, mapper, self);
        pack_stacks(edition, head, vector->stacks + first, nodes, count, self);
        first += count;
    }
    return slices <= 1;
}

#define FROM_PARTS_OF_SHEET                                                                        \
    " FROM series CROSS JOIN rollups ON rollups.series = series.id "                               \
    "WHERE sheet = ?1 AND rollups.day = ?2"

static void prepare_whole(struct edition *edition, struct sheet *sheet)
{
    struct database *database = edition->snapshot->database;
    sqlite3_stmt *parts = database_query(database, "SELECT entries, data" FROM_PARTS_OF_SHEET,
                                         SQL_INTEGER(sheet->id), SQL_INTEGER(ALL_TIME));
    g_auto(Vector) sum = {0};
    g_auto(Vector) part = {0};

    while (database_next(database, parts)) {
        part_read(database, parts, 0, &part);
        vector_append(&sum, &part);
    }
    vector_reduce(&sum);
    sheet->loose = pack_vector(edition, sheet->id, ALL_PARTS, &sum) ? WHOLE : LOOSE;
}

static void prepare_new_parts(struct edition *edition, struct sheet *sheet, bool names_changed)
{
    struct database *database = edition->snapshot->database;
    sqlite3_stmt *parts = database_query(
        database,
        "SELECT rollups.id, EXISTS (SELECT 1 FROM chunks WHERE sheet = ?1 AND of_functions = 0 "
        "AND part = rollups.id)" FROM_PARTS_OF_SHEET,
        SQL_INTEGER(sheet->id), SQL_INTEGER(ALL_TIME));
    g_auto(Vector) part = {0};

    while (database_next(database, parts)) {
        int64_t id = sqlite3_column_int64(parts, 0);

        if (sqlite3_column_int(parts, 1) && !names_changed) {
            put_decimal(g_string_append_c(sheet->kept_parts, ','), id);
        } else {
            part_load(database, id, &part);
            pack_vector(edition, sheet->id, id, &part);
        }
    }
}

/* A sheet can be added up here if its stacks can be named at once and its total fits 64 bits. */
static bool suits_whole(struct edition *edition, int64_t sheet)
{
    return database_integer(
        edition->snapshot->database,
        "SELECT total(entries) <= ?3 AND "
        "(SELECT total(total) FROM series WHERE sheet = ?1) < ?4" FROM_PARTS_OF_SHEET,
        SQL_INTEGER(sheet), SQL_INTEGER(ALL_TIME), SQL_INTEGER(edition->max_stacks),
        SQL_REAL(MAX_WHOLE_TOTAL));
}

/* With new names every part is new, so there is no quick way. */
static void prepare_sheet(struct edition *edition, struct sheet *sheet, bool names_changed)
{
    bool in_a_hurry = !names_changed && g_get_monotonic_time() >= edition->hurry_us;
    bool suits = suits_whole(edition, sheet->id);

    if (suits && !in_a_hurry) {
        prepare_whole(edition, sheet);
        return;
    }
    prepare_new_parts(edition, sheet, names_changed);
    sheet->loose = suits ? LOOSE_IN_A_HURRY : LOOSE;
    edition->hurried |= suits;
}

/* Prepares some of the stale sheets after `*cursor`, and moves that past them. */
static bool prepare_some(struct store *store, int64_t *cursor, struct edition *edition,
                         GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    sqlite3_stmt *stale = database_query(
        snapshot->database,
        "SELECT id, changes, published_generation IS NOT ?2 AS names_changed FROM sheets "
        "WHERE id > ?1 AND (published_changes IS NOT changes OR names_changed OR loose = ?3) "
        "ORDER BY id",
        SQL_INTEGER(*cursor), SQL_INTEGER(snapshot->generation), SQL_INTEGER(LOOSE_IN_A_HURRY));

    edition->snapshot = snapshot;
    edition->generation = snapshot->generation;
    while (chunk_list_bytes(edition->chunks) < BYTES_PER_TRANSACTION &&
           database_next(snapshot->database, stale)) {
        struct sheet sheet = {sqlite3_column_int64(stale, 0), sqlite3_column_int64(stale, 1),
                              .kept_parts = g_string_new("[-1")};

        prepare_sheet(edition, &sheet, sqlite3_column_int(stale, 2));
        g_string_append_c(sheet.kept_parts, ']');
        g_array_append_val(edition->sheets, sheet);
        *cursor = sheet.id;
    }
    edition->snapshot = NULL;
    return database_check(snapshot->database, error);
}

static void store_edition(struct transaction *transaction, void *context)
{
    struct database *database = transaction->database;
    const struct edition *edition = context;

    for (guint i = 0; i < edition->sheets->len; i++) {
        const struct sheet *sheet = &g_array_index(edition->sheets, struct sheet, i);

        database_run(
            database,
            "DELETE FROM chunks WHERE sheet = ? AND part NOT IN (SELECT value FROM json_each(?))",
            SQL_INTEGER(sheet->id), SQL_TEXT(sheet->kept_parts->str));
        database_run(database,
                     "UPDATE sheets SET published_changes = ?, published_generation = ?, "
                     "loose = ?, divisor = (SELECT max(total(profiles), 1) FROM series CROSS JOIN "
                     "metrics ON metrics.id = series.metric WHERE sheet = sheets.id AND gauge) "
                     "WHERE id = ?",
                     SQL_INTEGER(sheet->changes), SQL_INTEGER(edition->generation),
                     SQL_INTEGER(sheet->loose), SQL_INTEGER(sheet->id));
    }
    chunk_list_store(edition->chunks, database);
}

bool publish_catch_up(struct store *store, int64_t hurry_us, bool *unfinished, GError **error)
{
    for (int64_t cursor = 0;;) {
        g_autoptr(GArray) sheets = g_array_new(FALSE, FALSE, sizeof(struct sheet));
        g_autoptr(ChunkList) chunks = chunk_list_new();
        struct edition edition = {
            .max_stacks = store->options.memory_budget / BUDGET_BYTES_PER_STACK,
            .hurry_us = hurry_us,
            .sheets = sheets,
            .chunks = chunks,
        };

        g_array_set_clear_func(sheets, sheet_clear);
        if (!prepare_some(store, &cursor, &edition, error))
            return false;
        *unfinished |= edition.hurried;
        if (sheets->len == 0)
            return true;
        if (!writer_run(store->writer, store_edition, &edition, error))
            return false;
    }
}
