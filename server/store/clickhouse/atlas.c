#include "server/store/clickhouse/atlas.h"

#include "server/store/symbol_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LOOK_AHEAD 16
#define HASHES_PER_STATEMENT 20000
/* What an unpacked kind takes, for each byte of a packed one. */
#define KIND_GROWTH 5

static guint hash_hash(const void *hash)
{
    uint32_t bits = 0;

    memcpy(&bits, (const char *)hash + sizeof bits, sizeof bits);
    return bits;
}

static gboolean hashes_are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct content_hash)) == 0;
}

static void free_kind(void *kind)
{
    kind_free(kind);
}

struct atlas *atlas_new(size_t max_bytes)
{
    struct atlas *atlas = g_new0(struct atlas, 1);

    atlas->references = 1;
    atlas->max_bytes = max_bytes;
    pthread_mutex_init(&atlas->lock, NULL);
    atlas->entries = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct atlas_entry)), 1);
    atlas->frames = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct atlas_frame)), 1);
    atlas->paths = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    atlas->missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    atlas->texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(atlas->texts, NULL);
    atlas->kinds = g_hash_table_new_full(hash_hash, hashes_are_equal, NULL, free_kind);
    atlas->symbol_tables = symbol_cache_new();
    return atlas;
}

static void atlas_free(struct atlas *atlas)
{
    g_array_unref(atlas->entries);
    g_array_unref(atlas->frames);
    g_array_unref(atlas->paths);
    g_array_unref(atlas->missing);
    g_ptr_array_unref(atlas->texts);
    id_index_clear(&atlas->entry_index);
    id_index_clear(&atlas->frame_index);
    g_hash_table_unref(atlas->kinds);
    g_hash_table_unref(atlas->symbol_tables);
    g_clear_error(&atlas->failure);
    g_free(atlas);
}

struct atlas *atlas_ref(struct atlas *atlas)
{
    atlas->references++;
    return atlas;
}

void atlas_unref(struct atlas *atlas)
{
    if (atlas && --atlas->references == 0)
        atlas_free(atlas);
}

/* An atlas that is half full serves no further snapshot, so that each has room for its own. */
static bool has_room(struct atlas *atlas)
{
    size_t bytes = atlas->entries->len * sizeof(struct atlas_entry) +
                   atlas->frames->len * sizeof(struct atlas_frame) +
                   atlas->paths->len * sizeof(uint32_t) + id_index_bytes(&atlas->entry_index) +
                   id_index_bytes(&atlas->frame_index) + atlas->other_bytes;

    if (bytes > atlas->max_bytes / 2)
        atlas->spent = true;
    return bytes <= atlas->max_bytes;
}

static uint32_t atlas_number(struct atlas *atlas, const struct content_hash *hash)
{
    uint32_t bits = hash_hash(hash);

    ID_INDEX_FOR_EACH (number, &atlas->entry_index, bits)
        if (hashes_are_equal(&atlas_entry(atlas, number)->hash, hash))
            return number;
    if (hash_is_zero(hash))
        return 0;

    uint32_t number = atlas->entries->len;

    g_array_append_vals(atlas->entries, &(struct atlas_entry){.hash = *hash}, 1);
    g_array_append_val(atlas->missing, number);
    id_index_add(&atlas->entry_index, bits, number);
    return number;
}

void atlas_number_all(struct atlas *atlas, const struct content_hash *hashes, uint32_t *numbers,
                      size_t count)
{
    const struct id_index *index = &atlas->entry_index;

    for (size_t i = 0; i < count; i++) {
        if (index->slots && i + LOOK_AHEAD < count) {
            uint32_t near =
                index->slots[hash_hash(&hashes[i + LOOK_AHEAD / 2]) & index->mask].row_plus_one;

            __builtin_prefetch(&index->slots[hash_hash(&hashes[i + LOOK_AHEAD]) & index->mask]);
            __builtin_prefetch(atlas_entry(atlas, near ? near - 1 : 0));
        }
        numbers[i] = atlas_number(atlas, &hashes[i]);
    }
}

static uint32_t take_entry(struct atlas *atlas, struct cursor *cursor)
{
    return atlas_number(atlas, take_fixed(cursor, sizeof(struct content_hash)));
}

static uint32_t frame_number(struct atlas *atlas, const struct atlas_frame *frame)
{
    uint32_t bits = XXH3_64bits_withSeed(frame, sizeof *frame, id_index_seed);

    ID_INDEX_FOR_EACH (number, &atlas->frame_index, bits)
        if (!memcmp(&g_array_index(atlas->frames, struct atlas_frame, number), frame,
                    sizeof *frame))
            return number;
    id_index_add(&atlas->frame_index, bits, atlas->frames->len);
    return g_array_append_vals(atlas->frames, frame, 1)->len - 1;
}

static void take_segment(struct atlas *atlas, struct cursor *cursor, struct atlas_entry *entry)
{
    size_t ancestors = take_index(cursor, 3);
    struct atlas_frame frame = {0};
    uint32_t frames[SEGMENT_FRAMES];

    entry->parent = ancestors > 0 ? take_entry(atlas, cursor) : 0;
    if (ancestors > 1)
        take_entry(atlas, cursor);
    while (cursor->at < cursor->end && !cursor->broken && entry->count < SEGMENT_FRAMES) {
        unsigned flags = take_number(cursor);

        for (int i = 0; i < FRAME_TEXTS; i++)
            if (flags >> i & 1)
                frame.texts[i] = take_entry(atlas, cursor);
        frame.file_offsets = (flags & FLAG_FILE_OFFSETS) != 0;
        frame.offset = take_number(cursor);
        frame.line = frame.texts[TEXT_FUNCTION] ? take_number(cursor) : 0;
        frames[entry->count++] = frame_number(atlas, &frame);
    }
    cursor->broken |= !entry->count;
    entry->first = atlas->paths->len;
    g_array_append_vals(atlas->paths, frames, entry->count);
}

static void load_entries(struct atlas *atlas, struct rows *rows)
{
    while (rows_next(rows)) {
        uint32_t number = take_entry(atlas, &rows->cursor);
        struct cursor data = cursor_over(take_string(&rows->cursor));
        struct atlas_entry entry = *atlas_entry(atlas, number);

        if (entry.loaded || !number)
            continue;
        if (take_number(&data) == ENTRY_SEGMENT) {
            take_segment(atlas, &data, &entry);
        } else {
            entry.first = atlas->texts->len;
            atlas->other_bytes += data.end - data.at;
            g_ptr_array_add(atlas->texts, g_strdup(take_text(&data)));
        }
        entry.loaded = !data.broken;
        g_array_index(atlas->entries, struct atlas_entry, number) = entry;
    }
}

static int compare_hashes(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct content_hash));
}

/* In order, so that all statements together read the table at most once. */
static void fetch_hashes(struct atlas *atlas, struct session *session, GArray *hashes)
{
    g_autoptr(GString) list = g_string_new(NULL);

    g_array_sort(hashes, compare_hashes);
    for (guint i = 0; i < hashes->len && !session->failure; i++) {
        list_literal(list, &g_array_index(hashes, struct content_hash, i),
                     sizeof(struct content_hash));
        if ((i + 1) % HASHES_PER_STATEMENT != 0 && i + 1 < hashes->len)
            continue;

        g_auto(Rows) rows =
            rows_ask(session, "SELECT hash, data FROM content WHERE hash IN (%s)", list->str);

        load_entries(atlas, &rows);
        g_string_truncate(list, 0);
        if (!has_room(atlas))
            session_fail(session, ERROR_UNPROCESSABLE,
                         "the selection has more stacks than --memory holds; select less");
    }
}

static void fetch_round(struct atlas *atlas, struct session *session)
{
    g_autoptr(GArray) wanted = atlas->missing;
    g_autoptr(GArray) hashes = g_array_new(FALSE, FALSE, sizeof(struct content_hash));
    const uint32_t *numbers = (const uint32_t *)wanted->data;

    atlas->missing = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (guint i = 0; i < wanted->len; i++)
        if (!atlas_entry(atlas, numbers[i])->loaded)
            g_array_append_val(hashes, atlas_entry(atlas, numbers[i])->hash);
    fetch_hashes(atlas, session, hashes);
    for (guint i = 0; i < wanted->len && !session->failure; i++)
        if (!atlas_entry(atlas, numbers[i])->loaded)
            session_damaged(session, "a part of a stack is missing");
}

void atlas_fetch(struct atlas *atlas, struct session *session)
{
    if (atlas->failure)
        session_fail(session, ERROR_UNAVAILABLE, "%s", atlas->failure->message);
    while (atlas->missing->len && !atlas->failure) {
        fetch_round(atlas, session);
        if (session->failure) {
            atlas->failure = g_error_copy(session->failure);
            atlas->spent = true;
        }
    }
}

const struct kind *atlas_kind(struct atlas *atlas, const struct content_hash *hash)
{
    pthread_mutex_lock(&atlas->lock);

    const struct kind *kind = g_hash_table_lookup(atlas->kinds, hash);

    pthread_mutex_unlock(&atlas->lock);
    return kind;
}

void atlas_add_kind(struct atlas *atlas, struct kind *kind)
{
    pthread_mutex_lock(&atlas->lock);
    if (g_hash_table_contains(atlas->kinds, &kind->hash)) {
        kind_free(kind);
    } else {
        g_hash_table_insert(atlas->kinds, &kind->hash, kind);
        atlas->other_bytes += KIND_GROWTH * g_bytes_get_size(kind->packed);
        has_room(atlas);
    }
    pthread_mutex_unlock(&atlas->lock);
}
