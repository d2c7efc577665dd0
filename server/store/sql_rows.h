/* The rows that a profile gives the tables `samples` and `markers`. */
#ifndef FIELDPROF_STORE_SQL_ROWS_H
#define FIELDPROF_STORE_SQL_ROWS_H

#include "server/store/marker_record.h"
#include "server/store/store.h"

#include <sqlite3.h>

/* The columns that both tables start with. Those from the first label up to `labels` are labels. */
enum shared_column {
    COLUMN_PROFILE,
    COLUMN_TIME,
    COLUMN_FIRST_LABEL,
    COLUMN_LABELS = COLUMN_FIRST_LABEL + 12,
    COLUMN_THREAD_ID,
    COLUMN_START,
    COLUMN_STACK,
    COLUMN_FUNCTION,
    COLUMN_SELECTOR, /* hidden: the table's argument */
    SHARED_COLUMNS,
};

/* Of the label columns, in order, then NULL. */
extern const char *const label_column_names[];

/* A place in a profile. Set `profile` and zero the rest, and then seek. */
struct row {
    const struct profile *profile;
    size_t lane;
    size_t column;
    size_t index; /* of the sample or marker */

    /* Set by seeking. */
    const struct labels *labels; /* hide the profile's */
    uint32_t thread;             /* or NO_THREAD, in a row for the whole profile */
    uint32_t node;
    const int64_t *start_ns;    /* or NULL */
    const struct lane *samples; /* NULL for a marker */

    /* Texts that many rows share, made when first asked for. */
    char id[PROFILE_ID_TEXT_SIZE];
    char *time;
    char *labels_json;
    const struct labels *labels_in_json;
};

void row_clear(struct row *row);

struct row_kind {
    const char *name;
    const char *own_columns; /* as declared; they follow the shared ones */
    unsigned parts;
    /* Moves to the first row from here on; false if there is none. */
    bool (*seek)(struct row *row);
    void (*own_value)(const struct row *row, int own_column, sqlite3_context *result);
};

extern const struct row_kind sample_rows;
extern const struct row_kind marker_rows;

/* The table's CREATE TABLE statement. The caller frees it. */
char *row_declaration(const struct row_kind *kind);

/* The same under any selection, since SQLite joins the scans of an OR by it. */
int64_t row_id(const struct row *row);

/* A stack's names, outermost first, joined by ';'. */
void sql_give_stack(sqlite3_context *result, const struct call_tree *tree, uint32_t leaf);

void row_value(const struct row_kind *kind, struct row *row, int column, sqlite3_context *result);

#endif
