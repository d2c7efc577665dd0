#include "server/store/chunks.h"

#define KEY_BASE 127
#define KEY_DIGITS 2
#define MAX_WIDTH 19
/* SQLite copies a chunk whenever it reads an entry. The table `places` counts far enough. */
#define MAX_CHUNK_BYTES 500

struct chunk {
    struct chunk_head head;
    int64_t first_key;
    size_t width;
    size_t start; /* in the list's bytes */
    size_t size;
};

struct chunk_list {
    GArray *chunks;
    GByteArray *bytes;
};

struct open_chunk {
    int64_t first_key;
    size_t size;
    uint8_t bytes[MAX_CHUNK_BYTES];
};

struct chunk_list *chunk_list_new(void)
{
    struct chunk_list *list = g_new(struct chunk_list, 1);

    list->chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk));
    list->bytes = g_byte_array_new();
    return list;
}

void chunk_list_free(struct chunk_list *list)
{
    g_array_unref(list->chunks);
    g_byte_array_unref(list->bytes);
    g_free(list);
}

static void close_chunk(struct chunk_list *list, const struct chunk_head *head, size_t width,
                        struct open_chunk *open)
{
    struct chunk chunk = {*head, open->first_key, width, list->bytes->len, open->size};

    if (!open->size)
        return;
    g_array_append_val(list->chunks, chunk);
    g_byte_array_append(list->bytes, open->bytes, open->size);
    open->size = 0;
}

static size_t entry_size(const struct chunk_head *head, size_t width)
{
    return KEY_DIGITS + (head->of_functions ? 2 * width : width);
}

static size_t decimal_width(int64_t value)
{
    size_t width = 1;

    while (value /= 10)
        width++;
    return width;
}

static void put_digits(struct open_chunk *open, int64_t value, size_t width)
{
    for (size_t place = width; place > 0; place--, value /= 10)
        open->bytes[open->size + place - 1] = '0' + value % 10;
    open->size += width;
}

/* Each width fills a chunk of its own, since most values are small and a few are huge. */
void chunk_list_pack(struct chunk_list *list, const struct chunk_head *head, const GArray *entries)
{
    struct open_chunk by_width[MAX_WIDTH + 1] = {0};

    for (guint i = 0; i < entries->len; i++) {
        const struct chunk_entry *entry = &g_array_index(entries, struct chunk_entry, i);
        int64_t total = entry->total / head->scale;
        size_t width = decimal_width(total);
        struct open_chunk *open = &by_width[width];

        if (entry->key - open->first_key >= (int64_t)KEY_BASE * KEY_BASE ||
            open->size + entry_size(head, width) > MAX_CHUNK_BYTES)
            close_chunk(list, head, width, open);
        if (!open->size)
            open->first_key = entry->key;
        open->bytes[open->size++] = 1 + (entry->key - open->first_key) % KEY_BASE;
        open->bytes[open->size++] = 1 + (entry->key - open->first_key) / KEY_BASE;
        put_digits(open, total, width);
        if (head->of_functions)
            put_digits(open, entry->self / head->scale, width);
    }
    for (size_t width = 1; width <= MAX_WIDTH; width++)
        close_chunk(list, head, width, &by_width[width]);
}

size_t chunk_list_bytes(const struct chunk_list *list)
{
    return list->bytes->len + list->chunks->len * sizeof(struct chunk);
}

void chunk_list_store(const struct chunk_list *list, struct database *database)
{
    for (guint i = 0; i < list->chunks->len; i++) {
        const struct chunk *chunk = &g_array_index(list->chunks, struct chunk, i);

        database_run(database, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     SQL_INTEGER(chunk->head.sheet), SQL_INTEGER(chunk->head.of_functions),
                     SQL_INTEGER(chunk->head.part), SQL_INTEGER(chunk->first_key),
                     SQL_INTEGER(chunk->head.scale), SQL_INTEGER(chunk->width),
                     SQL_INTEGER(entry_size(&chunk->head, chunk->width)),
                     SQL_BLOB(list->bytes->data + chunk->start, chunk->size));
    }
}
