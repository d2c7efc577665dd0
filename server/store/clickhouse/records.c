#include "server/store/clickhouse/records.h"

#include "server/store/naming.h"

/* A merge holds 8192 rows in memory. */
#define PIECE_BYTES ((size_t)32 << 10)
#define PIECES_PER_INSERT 2048

static struct block *records_block(void)
{
    return block_new("records", "kind String,key String,version UInt64,value String");
}

static void add_record(struct block *block, const char *kind, const char *key, uint64_t version,
                       const char *value)
{
    block_text(block, kind);
    block_text(block, key);
    block_number(block, version);
    block_text(block, value ?: "");
}

static void insert(struct session *session, const char *kind, const char *key, uint64_t version,
                   const char *value)
{
    g_autoptr(Block) block = records_block();

    add_record(block, kind, key, version, value);
    block_insert_repeatable(block, session);
}

static GBytes *ask_record(struct session *session, const char *what, const char *kind,
                          const char *key)
{
    g_autofree char *kind_literal = text_literal(kind);
    g_autofree char *key_literal = text_literal(key);

    return session_ask(session, "SELECT %s FROM records WHERE kind = %s AND key = %s", what,
                       kind_literal, key_literal);
}

void records_put(struct session *session, const char *kind, const char *key, const char *value)
{
    uint64_t next = first_number(ask_record(session, "max(version)", kind, key)) + 1;
    uint64_t now = stamp_new();

    insert(session, kind, key, MAX(next, now), value);
}

void records_offer(struct session *session, const char *kind, const char *key, const char *value)
{
    insert(session, kind, key, 0, value);
}

char *records_get(struct session *session, const char *kind, const char *key)
{
    g_auto(Rows) rows =
        rows_over(session, ask_record(session, "argMax(value, version)", kind, key));

    return take_string_copy(&rows.cursor);
}

void records_offer_file(struct session *session, struct database *database)
{
    g_autoptr(Block) block = records_block();
    sqlite3_stmt *row =
        database_query(database, "SELECT kind, key, value FROM records WHERE kind NOT LIKE '.%'");

    while (database_next(database, row))
        add_record(block, column_text(row, 0), column_text(row, 1), 0, column_text(row, 2));
    block_insert_repeatable(block, session);
    row = database_query(database, "SELECT build_id, rank, data FROM symbols");
    while (!session->failure && database_next(database, row)) {
        g_autoptr(GBytes) table = naming_unpack_symbols(database, column_blob(row, 2));

        if (!database->failure)
            symbols_put(session, column_text(row, 0), sqlite3_column_int64(row, 1),
                        (struct blob){g_bytes_get_data(table, NULL), g_bytes_get_size(table)});
    }
    session_check_database(session, database);
}

/* The version of a build id's record is its rank, so the best table wins any race. */
uint32_t symbols_rank(struct session *session, const char *build_id)
{
    return first_number(ask_record(session, "max(version)", RECORDS_OF_SYMBOLS, build_id));
}

bool symbols_put(struct session *session, const char *build_id, uint32_t rank, struct blob table)
{
    if (symbols_rank(session, build_id) >= rank)
        return false;

    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, table.data, table.size);
    g_autoptr(Block) block = block_new("symbols", "digest String,piece UInt32,data String");

    for (size_t piece = 0; piece * PIECE_BYTES < table.size; piece++) {
        block_text(block, digest);
        block_number(block, piece);
        block_string(block, (const char *)table.data + piece * PIECE_BYTES,
                     MIN(PIECE_BYTES, table.size - piece * PIECE_BYTES));
        if ((piece + 1) % PIECES_PER_INSERT == 0)
            block_insert_repeatable(block, session);
    }
    block_insert_repeatable(block, session);
    insert(session, RECORDS_OF_SYMBOLS, build_id, rank, digest);
    return !session->failure;
}

GBytes *symbols_list(struct session *session)
{
    return session_ask(session, "SELECT key, argMax(value, version) FROM records WHERE kind = "
                                "'" RECORDS_OF_SYMBOLS "' GROUP BY key ORDER BY key");
}

GBytes *symbols_get(struct session *session, const char *digest)
{
    g_autofree char *literal = text_literal(digest);
    GString *table = g_string_new(NULL);
    g_auto(Rows) rows = rows_ask(
        session, "SELECT piece, data FROM symbols WHERE digest = %s ORDER BY piece", literal);

    while (rows_next(&rows)) {
        uint32_t piece = take_u32(&rows.cursor);
        struct blob data = take_string(&rows.cursor);

        if (piece * PIECE_BYTES == table->len)
            g_string_append_len(table, data.data, (gssize)data.size);
    }

    g_autofree char *actual =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)table->str, table->len);

    if (strcmp(actual, digest) != 0)
        session_damaged(session, "a symbol table is incomplete");
    return g_string_free_to_bytes(table);
}
