#include "server/store/clickhouse/wire.h"

#include "server/profile/profile.h"
#include "server/profile/time_text.h"

#define STAMP_RANDOM_BITS 21
#define STAMP_RANDOM_MASK ((UINT64_C(1) << STAMP_RANDOM_BITS) - 1)
#define QUORUM_ATTEMPTS 40
#define QUORUM_PAUSE_US 100000

GString *append_literal(GString *sql, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    size_t start = sql->len;
    char *at = g_string_set_size(sql, start + 4 * size + 2)->str + start;

    *at++ = '\'';
    for (const uint8_t *byte = bytes; size > 0; size--, byte++) {
        *at++ = '\\';
        *at++ = 'x';
        *at++ = digits[*byte / 16];
        *at++ = digits[*byte % 16];
    }
    *at = '\'';
    return sql;
}

char *text_literal(const char *text)
{
    return g_string_free(append_literal(g_string_new(NULL), text, strlen(text)), FALSE);
}

void list_number(GString *list, uint64_t number)
{
    g_string_append_printf(list, "%s%" PRIu64, list->len ? "," : "", number);
}

void list_literal(GString *list, const void *bytes, size_t size)
{
    append_literal(g_string_append(list, list->len ? "," : ""), bytes, size);
}

struct block_column {
    GStrv name_and_type;
    size_t number_size;
    uint64_t items;
    GString *offsets; /* of an array */
    GString *data;
};

struct block {
    const char *table;
    size_t filled; /* values, in all columns */
    size_t count;
    struct block_column columns[];
};

struct block *block_new(const char *table, const char *columns)
{
    g_auto(GStrv) declarations = g_strsplit(columns, ",", 0);
    size_t count = g_strv_length(declarations);
    struct block *block = g_malloc(sizeof *block + count * sizeof *block->columns);

    *block = (struct block){.table = table, .count = count};
    for (size_t i = 0; i < count; i++) {
        const char *integer = strstr(declarations[i], "Int");

        block->columns[i] = (struct block_column){
            .name_and_type = g_strsplit(declarations[i], " ", 2),
            .number_size = integer ? strtoul(integer + strlen("Int"), NULL, 10) / CHAR_BIT : 0,
            .offsets = g_string_new(NULL),
            .data = g_string_new(NULL),
        };
    }
    return block;
}

void block_free(struct block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        g_strfreev(block->columns[i].name_and_type);
        g_string_free(block->columns[i].offsets, TRUE);
        g_string_free(block->columns[i].data, TRUE);
    }
    g_free(block);
}

static struct block_column *next_column(struct block *block)
{
    return &block->columns[block->filled++ % block->count];
}

void block_number(struct block *block, uint64_t number)
{
    struct block_column *column = next_column(block);

    g_string_append_len(column->data, (const char *)&number, (gssize)column->number_size);
}

void block_fixed(struct block *block, const void *bytes, size_t size)
{
    g_string_append_len(next_column(block)->data, bytes, (gssize)size);
}

void put_string(GString *bytes, const void *data, size_t size)
{
    put_number(bytes, size);
    g_string_append_len(bytes, data, (gssize)size);
}

void block_string(struct block *block, const void *bytes, size_t size)
{
    put_string(next_column(block)->data, bytes, size);
}

void block_text(struct block *block, const char *text)
{
    block_string(block, text, strlen(text));
}

void block_array(struct block *block, const void *items, size_t count, size_t item_size)
{
    struct block_column *column = next_column(block);

    column->items += count;
    g_string_append_len(column->offsets, (const char *)&column->items, sizeof column->items);
    g_string_append_len(column->data, items, (gssize)(count * item_size));
}

static void move_bytes(GString *to, GString *from)
{
    g_string_append_len(to, from->str, (gssize)from->len);
    g_string_truncate(from, 0);
}

/* UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE. */
static bool is_out_of_turn(const struct session *session)
{
    return session->failure && strstr(session->failure->message, "Code: 286");
}

static void insert(struct block *block, struct session *session, int attempts)
{
    if (!block->filled)
        return;

    g_autofree char *statement = g_strdup_printf("INSERT INTO %s FORMAT Native", block->table);
    g_autoptr(GString) data = g_string_new(NULL);

    put_number(data, block->count);
    put_number(data, block->filled / block->count);
    for (struct block_column *column = block->columns; column < block->columns + block->count;
         column++) {
        put_string(data, column->name_and_type[0], strlen(column->name_and_type[0]));
        put_string(data, column->name_and_type[1], strlen(column->name_and_type[1]));
        move_bytes(data, column->offsets);
        move_bytes(data, column->data);
        column->items = 0;
    }
    block->filled = 0;
    while (!session->failure) {
        g_bytes_unref(session_send(session, statement, data));
        if (--attempts == 0 || !is_out_of_turn(session))
            break;
        g_clear_error(&session->failure);
        g_usleep(g_random_int_range(0, QUORUM_PAUSE_US));
    }
}

void block_insert(struct block *block, struct session *session)
{
    insert(block, session, 1);
}

void block_insert_repeatable(struct block *block, struct session *session)
{
    insert(block, session, QUORUM_ATTEMPTS);
}

struct rows rows_over(struct session *session, GBytes *reply)
{
    gsize size = 0;
    const void *data = g_bytes_get_data(reply, &size);

    return (struct rows){session, reply, cursor_over((struct blob){data ?: "", size})};
}

void rows_clear(struct rows *rows)
{
    g_clear_pointer(&rows->bytes, g_bytes_unref);
}

bool rows_next(struct rows *rows)
{
    if (rows->cursor.broken)
        session_fail(rows->session, ERROR_UNAVAILABLE, "ClickHouse's answer is cut short");
    return !rows->session->failure && rows->cursor.at < rows->cursor.end;
}

const void *take_fixed(struct cursor *cursor, uint8_t size)
{
    static const uint8_t zeros[UINT8_MAX];

    cursor->broken |= cursor->end - cursor->at < size;
    if (cursor->broken)
        return zeros;
    cursor->at += size;
    return cursor->at - size;
}

uint64_t take_integer(struct cursor *cursor, uint8_t size)
{
    uint64_t number = 0;

    memcpy(&number, take_fixed(cursor, size), size);
    return number;
}

struct blob take_array(struct cursor *cursor, size_t item_size)
{
    uint64_t count = take_number(cursor);

    cursor->broken |= count > (size_t)(cursor->end - cursor->at) / item_size;

    struct blob items = {cursor->at, cursor->broken ? 0 : count * item_size};

    cursor->at += items.size;
    return items;
}

char *take_string_copy(struct cursor *cursor)
{
    struct blob text = take_string(cursor);

    return g_strndup(text.data, text.size);
}

uint64_t first_number(GBytes *reply)
{
    g_auto(Rows) rows = rows_over(NULL, reply);

    return take_u64(&rows.cursor);
}

uint64_t stamp_at(int64_t time_ns)
{
    return (uint64_t)(time_ns / NS_PER_MS) << STAMP_RANDOM_BITS | STAMP_RANDOM_MASK;
}

uint64_t stamp_new(void)
{
    return stamp_at(time_now_ns()) ^ (g_random_int() & STAMP_RANDOM_MASK);
}

int64_t stamp_time_ns(uint64_t stamp)
{
    return (int64_t)(stamp >> STAMP_RANDOM_BITS) * NS_PER_MS;
}
