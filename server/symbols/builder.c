#include "server/symbols/builder.h"

#include "server/profile/id_index.h"
#include "server/symbols/names.h"

#include <pthread.h>
#include <string.h>

#define MAX_LEB128_BYTES 10

/* Rows of one unit that follow each other without a gap, all with a scope or all without. */
struct stretch {
    uint64_t end;
    size_t first_row;
    uint32_t row_count;
    uint32_t order;
};

struct table_builder {
    const struct elf_symbols *symbols;

    pthread_mutex_t lock; /* over this group */
    GString *text;
    struct id_index text_index;
    GArray *scopes;    /* struct table_scope */
    GArray *rows;      /* struct table_row */
    GArray *stretches; /* struct stretch */

    uint32_t *symbol_scopes; /* by symbol; made on first use */
    GArray *block_addresses;
    GArray *block_starts;
    GString *coded;
    struct table_row last;
    unsigned rows_in_block;
};

struct table_builder *builder_new(const struct elf_symbols *symbols)
{
    struct table_builder *builder = g_new(struct table_builder, 1);

    *builder = (struct table_builder){
        .symbols = symbols,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .text = g_string_new_len("", 1),
        .scopes = g_array_set_size(g_array_new(false, true, sizeof(struct table_scope)), 1),
        .rows = rows_new(),
        .stretches = g_array_new(false, false, sizeof(struct stretch)),
        .symbol_scopes = g_new0(uint32_t, symbols->symbols->len),
        .block_addresses = g_array_new(false, false, sizeof(uint64_t)),
        .block_starts = g_array_new(false, false, sizeof(uint32_t)),
        .coded = g_string_new(NULL),
        .rows_in_block = ROWS_PER_BLOCK,
    };
    return builder;
}

void builder_free(struct table_builder *builder)
{
    if (!builder)
        return;
    g_string_free(builder->text, true);
    id_index_clear(&builder->text_index);
    g_array_unref(builder->scopes);
    g_array_unref(builder->rows);
    g_array_unref(builder->stretches);
    g_free(builder->symbol_scopes);
    g_array_unref(builder->block_addresses);
    g_array_unref(builder->block_starts);
    g_string_free(builder->coded, true);
    g_free(builder);
}

static uint32_t find_or_add_text(struct table_builder *builder, const char *text, uint32_t hash)
{
    size_t end = builder->text->len;

    ID_INDEX_FOR_EACH (offset, &builder->text_index, hash)
        if (strcmp(builder->text->str + offset, text) == 0)
            return offset;
    if (end > MAX_TABLE_BYTES)
        return 0; /* builder_finish() refuses such a table */
    g_string_append_len(builder->text, text, (gssize)strlen(text) + 1);
    id_index_add(&builder->text_index, hash, end);
    return end;
}

static char *mend_text(const char *text)
{
    char *mended = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_NAME_BYTES + 1));

    if (strlen(mended) > MAX_NAME_BYTES)
        memcpy(g_utf8_prev_char(mended + MAX_NAME_BYTES - strlen("...")), "...", sizeof "...");
    return mended;
}

uint32_t builder_text(struct table_builder *builder, const char *text)
{
    if (!text || !*text)
        return 0;

    size_t length = strlen(text);
    g_autofree char *mended =
        length > MAX_NAME_BYTES || !g_utf8_validate(text, -1, NULL) ? mend_text(text) : NULL;
    uint32_t hash = id_index_hash_text(mended ? mended : text, 0);

    pthread_mutex_lock(&builder->lock);
    uint32_t offset = find_or_add_text(builder, mended ? mended : text, hash);
    pthread_mutex_unlock(&builder->lock);
    return offset;
}

uint32_t builder_symbol_text(struct table_builder *builder, const char *symbol)
{
    g_autoptr(GString) name = g_string_new(NULL);

    readable_name(symbol, name);
    return builder_text(builder, name->len ? name->str : symbol);
}

static bool is_gap(const struct table_row *row)
{
    return row->scope == NO_SCOPE && !row->file;
}

static void add_stretches(struct table_builder *builder, uint32_t order, size_t first)
{
    const struct table_row *rows = (const void *)builder->rows->data;

    for (size_t next = first + 1; next < builder->rows->len; next++) {
        if (!is_gap(&rows[first]) && !is_gap(&rows[next]) &&
            !rows[first].scope == !rows[next].scope)
            continue;

        struct stretch stretch = {rows[next].address, first, next - first, order};

        if (!is_gap(&rows[first]))
            g_array_append_val(builder->stretches, stretch);
        first = next;
    }
}

void builder_add_unit(struct table_builder *builder, uint32_t order, const struct unit_result *unit)
{
    pthread_mutex_lock(&builder->lock);

    uint32_t base = builder->scopes->len - 1;
    size_t first_row = builder->rows->len;

    g_array_append_vals(builder->scopes, unit->scopes->data, unit->scopes->len);
    for (size_t i = base + 1; i < builder->scopes->len; i++) {
        struct table_scope *scope = &g_array_index(builder->scopes, struct table_scope, i);

        scope->parent += scope->parent ? base : 0;
    }
    g_array_append_vals(builder->rows, unit->rows->data, unit->rows->len);
    for (size_t i = first_row; i < builder->rows->len; i++) {
        struct table_row *row = row_at(builder->rows, i);

        row->scope += row->scope ? base : 0;
    }
    add_stretches(builder, order, first_row);
    pthread_mutex_unlock(&builder->lock);
}

static char *put_unsigned(char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out++ = (char)number;
    return out;
}

static char *put_change(char *out, uint32_t from, uint32_t to)
{
    int32_t change = (int32_t)(to - from);

    for (; change < -0x40 || change >= 0x40; change >>= 7)
        *out++ = (char)(change | 0x80);
    *out++ = (char)(change & 0x7f);
    return out;
}

static void write_row(struct table_builder *builder, struct table_row row)
{
    struct table_row last = builder->last;
    char coded[4 * MAX_LEB128_BYTES];

    if (row.scope == last.scope && row.file == last.file && row.line == last.line)
        return;
    if (builder->rows_in_block == ROWS_PER_BLOCK || row.address - last.address > UINT32_MAX) {
        uint32_t start = builder->coded->len;

        g_array_append_val(builder->block_addresses, row.address);
        g_array_append_val(builder->block_starts, start);
        builder->rows_in_block = 0;
        last = (struct table_row){.address = row.address};
    }

    unsigned flags =
        (row.scope != last.scope ? ROW_NEW_SCOPE : 0) | (row.file != last.file ? ROW_NEW_FILE : 0);
    char *end = put_unsigned(coded, (row.address - last.address) << ROW_FLAG_BITS | flags);

    end = put_change(end, last.line, row.line);
    if (flags & ROW_NEW_SCOPE)
        end = put_change(end, last.scope, row.scope);
    if (flags & ROW_NEW_FILE)
        end = put_change(end, last.file, row.file);
    g_string_append_len(builder->coded, coded, end - coded);
    builder->rows_in_block++;
    builder->last = row;
}

static struct table_row symbol_row(struct table_builder *builder, const struct span *span,
                                   struct table_row row)
{
    const struct elf_symbol *symbol = elf_symbol_of(builder->symbols, span);

    if (!builder->symbol_scopes[span->owner]) {
        struct table_scope scope = {.name = builder_symbol_text(builder, symbol->name)};

        builder->symbol_scopes[span->owner] = builder->scopes->len;
        g_array_append_val(builder->scopes, scope);
    }
    row.scope = builder->symbol_scopes[span->owner];
    row.file = row.file ? row.file : builder_text(builder, symbol->file);
    return row;
}

/* Writes a row that lasts until `end`. Without a scope, it holds only inside ELF symbols. */
static void write_range(struct table_builder *builder, struct table_row row, uint64_t end)
{
    const GArray *spans = builder->symbols->spans;

    if (row.scope != NO_SCOPE) {
        write_row(builder, row);
        return;
    }
    for (size_t i = spans_search(spans, row.address); row.address < end;) {
        const struct span *span = i < spans->len ? span_at(spans, i) : NULL;

        if (span && span->start <= row.address) {
            write_row(builder, symbol_row(builder, span, row));
            row.address = span->end;
            i++;
        } else {
            write_row(builder, (struct table_row){.address = row.address});
            row.address = span ? span->start : end;
        }
    }
}

static const struct table_row *stretch_rows(const struct table_builder *builder,
                                            const struct stretch *stretch)
{
    return row_at(builder->rows, stretch->first_row);
}

static void write_stretch(struct table_builder *builder, const struct span *span)
{
    const struct stretch *stretch = &g_array_index(builder->stretches, struct stretch, span->owner);
    const struct table_row *rows = stretch_rows(builder, stretch);

    /* A stretch's rows are followed by the one that ended it. */
    for (size_t i = 0; i < stretch->row_count && rows[i].address < span->end; i++) {
        struct table_row row = rows[i];

        row.address = MAX(row.address, span->start);
        if (rows[i + 1].address > span->start)
            write_range(builder, row, MIN(rows[i + 1].address, span->end));
    }
}

static int compare_precedence(const void *left, const void *right, void *builder)
{
    const struct stretch *a = left;
    const struct stretch *b = right;
    int order = !stretch_rows(builder, b)->scope - !stretch_rows(builder, a)->scope;

    return order ? order : (b->order > a->order) - (b->order < a->order);
}

static void write_rows(struct table_builder *builder)
{
    g_autoptr(GArray) spans = spans_new();
    uint64_t written = 0;

    g_array_sort_with_data(builder->stretches, compare_precedence, builder);
    for (uint32_t i = 0; i < builder->stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(builder->stretches, struct stretch, i);

        spans_add(spans, stretch_rows(builder, stretch)->address, stretch->end, i);
    }
    spans_flatten(spans);
    for (size_t i = 0; i < spans->len; i++) {
        write_range(builder, (struct table_row){.address = written}, span_at(spans, i)->start);
        write_stretch(builder, span_at(spans, i));
        written = span_at(spans, i)->end;
    }
    write_range(builder, (struct table_row){.address = written}, UINT64_MAX);
    write_row(builder, (struct table_row){.address = UINT64_MAX});
}

static void append_array(GString *table, const GArray *array)
{
    g_string_append_len(table, array->data,
                        (gssize)array->len * g_array_get_element_size((GArray *)array));
}

GBytes *builder_finish(struct table_builder *builder, const char *build_id, uint32_t rank,
                       const GArray *segments, GError **error)
{
    struct table_header header = {
        .magic = TABLE_MAGIC,
        .version = TABLE_VERSION,
        .rank = rank,
        .build_id = builder_text(builder, build_id),
    };
    g_autoptr(GString) table = g_string_new(NULL);

    write_rows(builder);
    g_array_unref(builder->rows);
    builder->rows = rows_new();
    header.segment_count = segments->len;
    header.block_count = builder->block_starts->len;
    header.scope_count = builder->scopes->len;
    header.row_bytes = builder->coded->len;
    header.text_bytes = builder->text->len;
    g_string_append_len(table, (const char *)&header, sizeof header);
    append_array(table, segments);
    append_array(table, builder->block_addresses);
    append_array(table, builder->block_starts);
    append_array(table, builder->scopes);
    g_string_append_len(table, builder->coded->str, (gssize)builder->coded->len);
    g_string_append_len(table, builder->text->str, (gssize)builder->text->len);
    if (table->len > MAX_TABLE_BYTES) {
        set_error(error, ERROR_TOO_LARGE, "its symbols take more than %zu MiB",
                  MAX_TABLE_BYTES >> 20);
        return NULL;
    }
    if (!header.block_count) {
        set_error(error, ERROR_UNPROCESSABLE,
                  "it names no function: add the unstripped file or its debug file");
        return NULL;
    }
    header.checksum = table_checksum((const uint8_t *)table->str, table->len);
    memcpy(table->str, &header, sizeof header);
    return g_string_free_to_bytes(g_steal_pointer(&table));
}
