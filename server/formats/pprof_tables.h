/* What the samples of a pprof file refer to: strings, mappings, functions and locations. */
#ifndef FIELDPROF_FORMATS_PPROF_TABLES_H
#define FIELDPROF_FORMATS_PPROF_TABLES_H

#include "server/formats/input.h"
#include "server/formats/pprof.h"
#include "server/formats/protobuf.h"

/* Rows that start with their uint64_t id. Ids mostly count from 1, and then need no index. */
struct pprof_table {
    GArray *rows;
    size_t row_size;
    struct id_index others;
};

/* Its frames are consecutive in the tree, innermost first. */
struct pprof_location {
    uint64_t id;
    uint32_t first_frame;
    uint32_t frame_count;
};

struct pprof_tables {
    struct input *input;
    struct call_tree *tree;
    struct protobuf_source source;
    /* From the first field of each number to the end of the last: fields come in any order. */
    struct span extents[PPROF_FIELDS];
    uint64_t integers[PPROF_FIELDS];
    GArray *strings;
    struct pprof_table mappings, functions, locations;
};

/* Fills in all but `input` and `tree`. The tables need clearing even if it fails. */
bool pprof_tables_read(struct pprof_tables *tables, GError **error);
void pprof_tables_clear(struct pprof_tables *tables);

typedef struct pprof_tables PprofTables;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PprofTables, pprof_tables_clear)

/* A cursor for protobuf_next_of() over the profile's fields of one number. */
struct protobuf_cursor pprof_fields(struct pprof_tables *tables, uint32_t number);

/* Text that the tree owns. A bad index is a fault at `at`, and gives "". */
const char *pprof_string(struct pprof_tables *tables, uint64_t index, const char *at);

static inline const uint64_t *pprof_row(const struct pprof_table *table, size_t row)
{
    return (const uint64_t *)(table->rows->data + row * table->row_size);
}

const void *pprof_find_elsewhere(const struct pprof_table *table, uint64_t id);

/* The row with this id, or NULL. */
static inline const void *pprof_find(const struct pprof_table *table, uint64_t id)
{
    if (id - 1 < table->rows->len && *pprof_row(table, id - 1) == id)
        return pprof_row(table, id - 1);
    return pprof_find_elsewhere(table, id);
}

#endif
