/* What goes to ClickHouse and comes back: literals, blocks to insert, and rows of replies. */
#ifndef FIELDPROF_CLICKHOUSE_WIRE_H
#define FIELDPROF_CLICKHOUSE_WIRE_H

#include "server/store/clickhouse/cluster.h"

#include <inttypes.h>

/* Numbers travel as they lie in memory. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Any bytes as a string literal, all of them escaped. */
GString *append_literal(GString *sql, const void *bytes, size_t size);
char *text_literal(const char *text);

/* Each adds an item to a list that is parted by commas. */
void list_number(GString *list, uint64_t number);
void list_literal(GString *list, const void *bytes, size_t size);

/* Rows in the Native format. That goes column by column, so a server that gets only a part of it
 * stores nothing. `columns` is as in "key String,sizes Array(UInt64)". */
struct block *block_new(const char *table, const char *columns);
void block_free(struct block *block);

typedef struct block Block;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Block, block_free)

/* Each fills the next column. A number is cut to its column's width. */
void block_number(struct block *block, uint64_t number);
void block_fixed(struct block *block, const void *bytes, size_t size);
void block_string(struct block *block, const void *bytes, size_t size);
void block_text(struct block *block, const char *text);
void block_array(struct block *block, const void *items, size_t count, size_t item_size);

/* Inserts the rows, if there are any, and empties the block. Sends them at most once. */
void block_insert(struct block *block, struct session *session);

/* The same for rows that do no harm twice. Waits its turn where replicas take one at a time. */
void block_insert_repeatable(struct block *block, struct session *session);

/* A reply in the RowBinary format. */
struct rows {
    struct session *session;
    GBytes *bytes;
    struct cursor cursor;
};

/* Takes the reference. */
struct rows rows_over(struct session *session, GBytes *reply);
#define rows_ask(session, ...) rows_over(session, session_ask(session, __VA_ARGS__))
void rows_clear(struct rows *rows);

typedef struct rows Rows;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

/* Whether another row starts here. Fails the session if the last one was cut short. */
bool rows_next(struct rows *rows);

/* Past the end these give zeros. What they point to lasts as long as the bytes. */
const void *take_fixed(struct cursor *cursor, uint8_t size);
uint64_t take_integer(struct cursor *cursor, uint8_t size);
struct blob take_array(struct cursor *cursor, size_t item_size);
#define take_string(cursor) take_array(cursor, 1)
#define take_u64(cursor) take_integer(cursor, sizeof(uint64_t))
#define take_u32(cursor) take_integer(cursor, sizeof(uint32_t))

/* The caller frees it. */
char *take_string_copy(struct cursor *cursor);

void put_string(GString *bytes, const void *data, size_t size);

/* The first column, of 64 bits, of the first row; or 0. Takes the reference. */
uint64_t first_number(GBytes *reply);
#define session_number(...) first_number(session_ask(__VA_ARGS__))

/* Unique, and later than those of earlier milliseconds. */
uint64_t stamp_new(void);

/* The last stamp of this moment's millisecond, and back. */
uint64_t stamp_at(int64_t time_ns);
int64_t stamp_time_ns(uint64_t stamp);

#endif
