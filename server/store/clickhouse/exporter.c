#include "server/store/clickhouse/exporter.h"

#include "server/profile/time_text.h"
#include "server/store/id_map.h"
#include "server/store/stack_row.h"

struct known_stack {
    struct content_hash hash;
    uint32_t level; /* its number of segments */
    uint32_t jump;  /* in `stacks`: the ancestor whose level lacks this one's lowest bit */
};

struct known_frame {
    uint64_t offset;
    uint32_t texts[FRAME_TEXTS]; /* in `texts` */
    uint32_t line;
    bool file_offsets;
};

/* What was shipped today, by its row in SQLite. Item 0 stands for nothing. */
struct memo {
    struct id_map places;
    GArray *items;
};

struct exporter {
    struct secret secret;
    size_t max_bytes;
    struct database *database;
    int64_t generation;
    int64_t day;
    struct memo stacks;
    struct memo frames;
    struct memo texts;     /* of struct content_hash; its places are those of rows of names */
    struct id_map modules; /* to a name's place in `texts`, which the build id follows */
    struct block *entries;
    GString *bytes;
    GString *text;
};

static void memo_reset(struct memo *memo)
{
    id_map_clear(&memo->places);
    g_array_set_size(memo->items, 1);
}

static uint32_t memo_add(struct memo *memo, const void *item)
{
    return g_array_append_vals(memo->items, item, 1)->len - 1;
}

static size_t memo_bytes(const struct memo *memo)
{
    return memo->places.bytes + (size_t)memo->items->len * g_array_get_element_size(memo->items);
}

static void forget(struct exporter *exporter)
{
    memo_reset(&exporter->stacks);
    memo_reset(&exporter->frames);
    memo_reset(&exporter->texts);
    id_map_clear(&exporter->modules);
}

struct exporter *exporter_new(const struct secret *secret, size_t max_bytes)
{
    struct exporter *exporter = g_new(struct exporter, 1);

    *exporter = (struct exporter){
        .secret = *secret,
        .max_bytes = max_bytes,
        .stacks.items = g_array_new(FALSE, TRUE, sizeof(struct known_stack)),
        .frames.items = g_array_new(FALSE, TRUE, sizeof(struct known_frame)),
        .texts.items = g_array_new(FALSE, TRUE, sizeof(struct content_hash)),
        .entries = block_new("content", "hash FixedString(12),shipped UInt32,data String"),
        .bytes = g_string_new(NULL),
        .text = g_string_new(NULL),
    };
    forget(exporter);
    return exporter;
}

void exporter_free(struct exporter *exporter)
{
    forget(exporter);
    g_array_unref(exporter->stacks.items);
    g_array_unref(exporter->frames.items);
    g_array_unref(exporter->texts.items);
    block_free(exporter->entries);
    g_string_free(exporter->bytes, TRUE);
    g_string_free(exporter->text, TRUE);
    g_free(exporter);
}

void exporter_begin(struct exporter *exporter, struct database *database, int64_t generation)
{
    int64_t today = time_now_ns() / NS_PER_DAY;
    size_t bytes = memo_bytes(&exporter->stacks) + memo_bytes(&exporter->frames) +
                   memo_bytes(&exporter->texts);

    if (generation != exporter->generation || today != exporter->day || bytes > exporter->max_bytes)
        forget(exporter);
    exporter->database = database;
    exporter->generation = generation;
    exporter->day = today;
}

void exporter_ship(struct exporter *exporter, struct session *session)
{
    session_check_database(session, exporter->database);
    block_insert_repeatable(exporter->entries, session);
    if (session->failure)
        forget(exporter);
}

static struct content_hash add_entry(struct exporter *exporter, const GString *bytes)
{
    struct content_hash hash =
        content_hash_of(&exporter->secret, CONTENT_STACK, bytes->str, bytes->len);

    block_fixed(exporter->entries, &hash, sizeof hash);
    block_number(exporter->entries, exporter->day);
    block_string(exporter->entries, bytes->str, bytes->len);
    return hash;
}

static uint32_t add_text(struct exporter *exporter, const char *text)
{
    put_text(g_string_append_c(g_string_truncate(exporter->text, 0), ENTRY_TEXT), text);

    struct content_hash hash = add_entry(exporter, exporter->text);

    return memo_add(&exporter->texts, &hash);
}

static uint32_t name_place(struct exporter *exporter, uint32_t row)
{
    uint32_t place = id_map_get(&exporter->texts.places, row);

    if (place || !row)
        return place;

    sqlite3_stmt *name =
        database_query(exporter->database, "SELECT text FROM names WHERE id = ?", SQL_INTEGER(row));

    if (database_require(exporter->database, name, "a name is missing"))
        place = id_map_set(&exporter->texts.places, row, add_text(exporter, column_text(name, 0)));
    return place;
}

static void note_module(struct exporter *exporter, sqlite3_stmt *row, struct known_frame *frame)
{
    uint32_t module = sqlite3_column_int64(row, 3);

    if (!module)
        return;
    if (!id_map_get(&exporter->modules, module)) {
        id_map_set(&exporter->modules, module, add_text(exporter, column_text(row, 4)));
        add_text(exporter, column_text(row, 5));
    }
    frame->texts[TEXT_MODULE] = id_map_get(&exporter->modules, module);
    frame->texts[TEXT_BUILD_ID] = frame->texts[TEXT_MODULE] + 1;
    frame->file_offsets = sqlite3_column_int(row, 6);
}

static uint32_t load_frame(struct exporter *exporter, uint32_t row)
{
    sqlite3_stmt *stored = database_query(
        exporter->database,
        "SELECT offset, given, sources, module, name, build_id, file_offsets FROM frames "
        "LEFT JOIN modules ON modules.id = module WHERE frames.id = ?",
        SQL_INTEGER(row));

    if (!database_require(exporter->database, stored, "a frame is missing"))
        return 0;

    struct known_frame frame = {.offset = sqlite3_column_int64(stored, 0)};
    struct cursor sources = cursor_over(column_blob(stored, 2));

    note_module(exporter, stored, &frame);
    if (sqlite3_column_int(stored, 1)) {
        frame.texts[TEXT_FUNCTION] = name_place(exporter, take_number(&sources));
        frame.texts[TEXT_FILE] = name_place(exporter, take_number(&sources));
        frame.line = take_number(&sources);
    }
    return id_map_set(&exporter->frames.places, row, memo_add(&exporter->frames, &frame));
}

static void put_hash(GString *bytes, const struct content_hash *hash)
{
    g_string_append_len(bytes, (const char *)hash, sizeof *hash);
}

static void put_frame(struct exporter *exporter, const struct known_frame *frame,
                      const struct known_frame *previous)
{
    GString *bytes = exporter->bytes;
    size_t flags_at = bytes->len;
    unsigned flags = frame->file_offsets ? FLAG_FILE_OFFSETS : 0;
    const struct content_hash *hashes = (const struct content_hash *)exporter->texts.items->data;

    g_string_append_c(bytes, 0);
    for (int i = 0; i < FRAME_TEXTS; i++) {
        if (frame->texts[i] != previous->texts[i]) {
            flags |= 1U << i;
            put_hash(bytes, &hashes[frame->texts[i]]);
        }
    }
    bytes->str[flags_at] = (char)flags;
    put_number(bytes, frame->offset);
    if (frame->texts[TEXT_FUNCTION])
        put_number(bytes, frame->line);
}

static uint32_t add_segment(struct exporter *exporter, uint32_t parent,
                            const struct stack_row *segment)
{
    const struct known_stack *stacks = (const struct known_stack *)exporter->stacks.items->data;
    struct known_stack stack = {.level = stacks[parent].level + 1, .jump = parent};
    struct known_frame previous = {0};

    while (stacks[stack.jump].level > (stack.level & (stack.level - 1)))
        stack.jump = stacks[stack.jump].jump;

    bool jumps = stack.jump && stack.jump != parent;

    g_string_append_c(g_string_truncate(exporter->bytes, 0), ENTRY_SEGMENT);
    g_string_append_c(exporter->bytes, (parent != 0) + jumps);
    if (parent)
        put_hash(exporter->bytes, &stacks[parent].hash);
    if (jumps)
        put_hash(exporter->bytes, &stacks[stack.jump].hash);
    for (uint32_t i = 0; i < segment->count; i++) {
        uint32_t place = id_map_get(&exporter->frames.places, segment->frames[i])
                             ?: load_frame(exporter, segment->frames[i]);
        struct known_frame frame = g_array_index(exporter->frames.items, struct known_frame, place);

        put_frame(exporter, &frame, &previous);
        previous = frame;
    }
    stack.hash = add_entry(exporter, exporter->bytes);
    return id_map_set(&exporter->stacks.places, segment->id, memo_add(&exporter->stacks, &stack));
}

static uint32_t load_stack(struct exporter *exporter, uint32_t row)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct stack_row));
    uint32_t place = stack_rows_unknown(exporter->database, row, &exporter->stacks.places, path);

    for (guint i = path->len; i > 0; i--)
        place = add_segment(exporter, place, &g_array_index(path, struct stack_row, i - 1));
    return place;
}

void exporter_hash(struct exporter *exporter, const uint32_t *rows, size_t count,
                   struct content_hash *hashes)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t place =
            id_map_get(&exporter->stacks.places, rows[i]) ?: load_stack(exporter, rows[i]);

        hashes[i] = g_array_index(exporter->stacks.items, struct known_stack, place).hash;
    }
}
