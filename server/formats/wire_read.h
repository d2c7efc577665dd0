/* What the parts of the wire format's reader share. */
#ifndef FIELDPROF_FORMATS_WIRE_READ_H
#define FIELDPROF_FORMATS_WIRE_READ_H

#include "server/formats/input.h"
#include "server/formats/wire_names.h"

struct wire_reader {
    struct input *input;
    const Fieldprof__Wire__Profile *message;
    struct profile *profile;
    const char **strings;      /* by reference, so that the first is NULL */
    struct labels *label_sets; /* likewise, the first is empty */
};

/* Checks a column's length against its table's first column. */
bool wire_check_column(const char *name, size_t length, const char *first_name, size_t rows,
                       bool may_be_empty, GError **error);

#define COLUMN_OK(message, column, first, error)                                                   \
    wire_check_column(#column, (message)->n_##column, #first, (message)->n_##first, false, error)
#define OPTIONAL_COLUMN_OK(message, column, first, error)                                          \
    wire_check_column(#column, (message)->n_##column, #first, (message)->n_##first, true, error)

/* A cell of a column that may be empty. */
#define CELL(message, column, row) ((message)->n_##column ? (message)->column[row] : 0)

/* Fails, naming the cell, for a reference that is not below `end`. */
bool wire_bad_reference(const char *column, size_t row, uint64_t reference, size_t end,
                        GError **error);

static inline bool wire_check_reference(const char *column, size_t row, uint64_t reference,
                                        size_t end, GError **error)
{
    return reference < end || wire_bad_reference(column, row, reference, end, error);
}

/* Gives NULL for reference 0. */
bool wire_string(struct wire_reader *reader, const char *column, size_t row, uint64_t reference,
                 const char **text, GError **error);

/* The tree's node for a wire node, which it checks. */
bool wire_node(const struct wire_reader *reader, const char *column, size_t row, uint32_t number,
               uint32_t *node, GError **error);

/* Keeps a huge number from wrapping: profile_validate() then refuses it. */
static inline int64_t wire_amount(uint64_t amount)
{
    return (int64_t)MIN(amount, INT64_MAX);
}

bool wire_read_sites(struct wire_reader *reader, GError **error);
bool wire_read_markers(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                       uint32_t thread, GError **error);

#endif
