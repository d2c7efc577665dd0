#include "server/store/identity.h"

#include <string.h>

struct argument identity_argument(const char *text, struct profile_id *room)
{
    size_t digits = strspn(text, "0123456789abcdef");

    if (digits != 2 * sizeof *room || text[digits])
        return SQL_TEXT(text);
    *room = profile_id_from_text(text);
    return SQL_BLOB(room, sizeof *room);
}

const char *column_identity(sqlite3_stmt *row, int column, char room[static PROFILE_ID_TEXT_SIZE])
{
    if (sqlite3_column_type(row, column) != SQLITE_BLOB)
        return column_text(row, column);

    struct blob bytes = column_blob(row, column);
    struct profile_id id = {0};

    memcpy(&id, bytes.data, MIN(bytes.size, sizeof id));
    return profile_id_to_text(&id, room);
}
