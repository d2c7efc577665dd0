#include "server/store/stack_row.h"

#define BASE 127
#define MAX_WIDTH 5

int64_t stack_row_insert(struct database *database, const struct stack_row *stack)
{
    uint8_t digits[SEGMENT_FRAMES * MAX_WIDTH];
    uint32_t largest = 0;
    size_t width = 1;
    size_t size = 0;

    for (uint32_t i = 0; i < stack->count; i++)
        largest = MAX(largest, stack->frames[i]);
    while (largest /= BASE)
        width++;
    for (uint32_t i = 0; i < stack->count; i++)
        for (uint32_t rest = stack->frames[i]; size < (i + 1) * width; rest /= BASE)
            digits[size++] = 1 + rest % BASE;
    return database_insert(database, "INSERT INTO stacks VALUES (NULL, ?, ?, ?)",
                           SQL_INTEGER(stack->parent), SQL_INTEGER(width), SQL_BLOB(digits, size));
}

static void give_up(struct database *database, struct stack_row *stack)
{
    *stack = (struct stack_row){0};
    database_damaged(database, "a stack is missing");
}

void stack_row_take(struct database *database, sqlite3_stmt *row, struct stack_row *stack)
{
    size_t width = sqlite3_column_int(row, 2);
    struct blob digits = column_blob(row, 3);

    stack->id = sqlite3_column_int64(row, 0);
    stack->parent = sqlite3_column_int64(row, 1);
    stack->count = width ? digits.size / width : 0;
    if (!stack->count || stack->count > SEGMENT_FRAMES || stack->parent >= stack->id) {
        give_up(database, stack);
        return;
    }
    for (uint32_t i = 0; i < stack->count; i++) {
        const uint8_t *first = (const uint8_t *)digits.data + i * width;
        uint32_t frame = 0;

        for (size_t digit = width; digit > 0; digit--)
            frame = frame * BASE + first[digit - 1] - 1;
        stack->frames[i] = frame;
    }
}

static void stack_row_read(struct database *database, uint32_t id, struct stack_row *stack)
{
    sqlite3_stmt *row = database_query(
        database, "SELECT " STACK_ROW_COLUMNS " FROM stacks WHERE id = ?", SQL_INTEGER(id));

    if (database_next(database, row))
        stack_row_take(database, row, stack);
    else
        give_up(database, stack);
}

uint32_t stack_rows_unknown(struct database *database, uint32_t id, const struct id_map *known,
                            GArray *rows)
{
    for (g_array_set_size(rows, 0); id && !id_map_get(known, id);) {
        struct stack_row row;

        stack_row_read(database, id, &row);
        g_array_append_val(rows, row);
        id = row.parent;
    }
    return id_map_get(known, id);
}
