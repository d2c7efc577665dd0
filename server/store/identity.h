/* The columns `install` and `run`. A reporter's ids, 32 lower-case hexadecimal digits, are stored
 * as 16 bytes. Any other value is stored as its text. */
#ifndef FIELDPROF_STORE_IDENTITY_H
#define FIELDPROF_STORE_IDENTITY_H

#include "server/profile/profile.h"
#include "server/store/database.h"

/* The result points to one of the arguments. */
struct argument identity_argument(const char *text, struct profile_id *room);

const char *column_identity(sqlite3_stmt *row, int column, char room[static PROFILE_ID_TEXT_SIZE]);

#endif
