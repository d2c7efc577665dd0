#include "server/store/sql_result.h"

#include "server/profile/hex.h"
#include "server/store/sql_process.h"

#include <float.h>
#include <jansson.h>
#include <math.h>

bool sql_refuse(sqlite3 *connection, GError **error)
{
    const char *message = sqlite3_errmsg(connection);

    switch (sqlite3_errcode(connection)) {
    case SQLITE_ERROR:
    case SQLITE_MISMATCH:
    case SQLITE_RANGE:
        return refuse(error, ERROR_BAD_INPUT, "%.1000s", message);
    case SQLITE_AUTH:
    case SQLITE_READONLY:
        return refuse(error, ERROR_BAD_INPUT, "only SELECT is allowed");
    case SQLITE_NOMEM:
        return refuse(error, ERROR_UNPROCESSABLE, SQL_OUT_OF_MEMORY);
    case SQLITE_TOOBIG:
        return refuse(error, ERROR_UNPROCESSABLE, "%s", message);
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return refuse(error, ERROR_UNPROCESSABLE,
                      "%s: the statement may need more temporary space than it can have", message);
    case SQLITE_BUSY:
        return refuse(error, ERROR_UNAVAILABLE, "%s", message);
    default:
        return refuse(error, ERROR_INTERNAL, "%s", message);
    }
}

static json_t *text_value(const char *text, size_t size)
{
    json_t *json = json_stringn(text ? text : "", size);
    g_autofree char *valid = json ? NULL : g_utf8_make_valid(text, (gssize)size);

    return json ? json : json_string(valid);
}

static json_t *hexadecimal_value(const guint8 *data, size_t size)
{
    g_autofree char *text = g_malloc(2 * size + 1);

    return json_stringn_nocheck(hex_encode(data, size, text), 2 * size);
}

static json_t *column_value(sqlite3_stmt *row, int column)
{
    const void *data = NULL;

    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return isfinite(sqlite3_column_double(row, column))
                   ? json_real(sqlite3_column_double(row, column))
                   : json_string((const char *)sqlite3_column_text(row, column));
    case SQLITE_TEXT:
        data = sqlite3_column_text(row, column);
        return text_value(data, sqlite3_column_bytes(row, column));
    case SQLITE_BLOB:
        data = sqlite3_column_blob(row, column);
        return hexadecimal_value(data, sqlite3_column_bytes(row, column));
    default:
        return json_null();
    }
}

static json_t *column_name(sqlite3_stmt *statement, int column)
{
    const char *name = sqlite3_column_name(statement, column);

    return name ? text_value(name, strlen(name)) : NULL;
}

struct output {
    FILE *stream;
    size_t size;
};

static int write_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;

    output->size += size;
    if (output->size > MAX_SQL_RESULT_BYTES)
        return -1;
    return fwrite_unlocked(piece, 1, size, output->stream) == size ? 0 : -1;
}

static bool write_list(struct output *output, sqlite3_stmt *statement,
                       json_t *(*item)(sqlite3_stmt *, int), GError **error)
{
    bool written = true;

    for (int column = 0; written && column < sqlite3_column_count(statement); column++) {
        json_auto_t *value = item(statement, column);

        written = value && write_piece(column ? "," : "[", 1, output) == 0 &&
                  json_dump_callback(value, write_piece, output,
                                     JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG)) == 0;
    }
    if (written && write_piece("]", 1, output) == 0)
        return true;
    if (output->size <= MAX_SQL_RESULT_BYTES)
        return refuse(error, ERROR_UNPROCESSABLE, SQL_OUT_OF_MEMORY);
    return refuse(error, ERROR_UNPROCESSABLE, "the result is larger than %zu MiB; add a LIMIT",
                  MAX_SQL_RESULT_BYTES >> 20);
}

bool sql_result_write(sqlite3_stmt *statement, size_t rows, FILE *stream, GError **error)
{
    struct output output = {.stream = stream};
    size_t count = 0;
    int step = 0;

    if (sqlite3_column_count(statement) == 0)
        return refuse(error, ERROR_BAD_INPUT, "only SELECT is allowed");
    fputs("{\"columns\":", stream);
    if (!write_list(&output, statement, column_name, error))
        return false;
    fputs(",\"rows\":[", stream);
    for (; (step = sqlite3_step(statement)) == SQLITE_ROW && (!rows || count < rows); count++) {
        if (count == MAX_SQL_ROWS)
            return refuse(error, ERROR_UNPROCESSABLE,
                          "the result has more than %d rows; add a LIMIT", MAX_SQL_ROWS);
        if (count)
            write_piece(",", 1, &output);
        if (!write_list(&output, statement, column_value, error))
            return false;
    }
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        return sql_refuse(sqlite3_db_handle(statement), error);
    fprintf(stream, "],\"truncated\":%s}\n", step == SQLITE_ROW ? "true" : "false");
    return true;
}
