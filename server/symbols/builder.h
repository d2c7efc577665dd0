/* Gathers what DWARF says, and writes the table. Threads may add to one builder at once. */
#ifndef FIELDPROF_SYMBOLS_BUILDER_H
#define FIELDPROF_SYMBOLS_BUILDER_H

#include "server/symbols/elf_symbols.h"
#include "server/symbols/format.h"

struct table_builder;

/* The symbols name whatever DWARF leaves unnamed, and must outlive the builder. */
struct table_builder *builder_new(const struct elf_symbols *symbols);
void builder_free(struct table_builder *builder);

typedef struct table_builder TableBuilder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableBuilder, builder_free)

/* The offset of the text, once it is made valid UTF-8 and short enough. NULL gives 0. */
uint32_t builder_text(struct table_builder *builder, const char *text);

/* The same for readable_name() of a symbol. */
uint32_t builder_symbol_text(struct table_builder *builder, const char *symbol);

static inline GArray *rows_new(void)
{
    return g_array_new(false, false, sizeof(struct table_row));
}

static inline struct table_row *row_at(const GArray *rows, size_t index)
{
    return &g_array_index(rows, struct table_row, index);
}

/* Appends the row, in place of one at the same address. */
static inline void rows_put(GArray *rows, struct table_row row)
{
    if (rows->len && row_at(rows, rows->len - 1)->address == row.address)
        *row_at(rows, rows->len - 1) = row;
    else
        g_array_append_val(rows, row);
}

/* What one compilation unit says. Scopes count from 1 within it. */
struct unit_result {
    GArray *scopes; /* struct table_scope */
    GArray *rows;   /* struct table_row, ascending; one with no scope and no file is a gap */
};

/* Where units describe the same address, as they do when the linker merged copies of a function,
 * one with a scope wins, and then the one with the lowest `order`. */
void builder_add_unit(struct table_builder *builder, uint32_t order,
                      const struct unit_result *unit);

/* `segments` holds struct table_segment. Call it once. */
GBytes *builder_finish(struct table_builder *builder, const char *build_id, uint32_t rank,
                       const GArray *segments, GError **error);

#endif
