/* A row of the table `stacks`: a shorter stack, and up to SEGMENT_FRAMES frames more.
 *
 * Its frames' rows are written outermost first, each in the same number of base-127 digits, lowest
 * first. A digit is stored plus one, so that the SQL views can read it with unicode(). */
#ifndef FIELDPROF_STORE_STACK_ROW_H
#define FIELDPROF_STORE_STACK_ROW_H

#include "server/store/content.h"
#include "server/store/database.h"
#include "server/store/id_map.h"

struct stack_row {
    uint32_t id;
    uint32_t parent; /* a lower id, or 0 */
    uint32_t count;
    uint32_t frames[SEGMENT_FRAMES];
};

/* Returns the new row's id. */
int64_t stack_row_insert(struct database *database, const struct stack_row *stack);

#define STACK_ROW_COLUMNS "id, parent, width, frames"

/* Reads the current row of a statement of STACK_ROW_COLUMNS. A damaged one fails the database, and
 * gives a stack of no frames and no parent. */
void stack_row_take(struct database *database, sqlite3_stmt *row, struct stack_row *stack);

/* Fills `rows` (of struct stack_row) with a stack and its parents, up to the first that is known.
 * Returns the map's value for that one, or 0. */
uint32_t stack_rows_unknown(struct database *database, uint32_t id, const struct id_map *known,
                            GArray *rows);

#endif
