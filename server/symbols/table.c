#include "server/symbols/table.h"

#include "server/symbols/cursor.h"
#include "server/symbols/format.h"

struct symbol_table {
    GBytes *bytes;
    const struct table_header *header;
    const struct table_segment *segments;
    const uint64_t *block_addresses;
    const uint32_t *block_starts;
    const struct table_scope *scopes;
    const uint8_t *rows;
    const char *text;
};

const char *rank_name(uint32_t rank)
{
    static const char *const names[QUALITY_COUNT] = {
        "none", "exports", "minidebuginfo", "symtab", "partial-dwarf", "dwarf",
    };

    return names[MIN(rank_quality(rank), QUALITY_DWARF)];
}

bool is_build_id(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");

    return !text[length] && length >= 2 && length % 2 == 0 && length <= 2 * MAX_BUILD_ID_BYTES;
}

bool is_symbol_table(GBytes *bytes)
{
    const void *start = g_bytes_get_region(bytes, 1, 0, strlen(TABLE_MAGIC));

    return start && memcmp(start, TABLE_MAGIC, strlen(TABLE_MAGIC)) == 0;
}

static bool refuse_damage(GError **error, const char *what)
{
    return refuse(error, ERROR_BAD_INPUT, "the symbol table is damaged: %s", what);
}

static bool find_parts(struct symbol_table *table, GError **error)
{
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(table->bytes, &size);
    const struct table_header *header = (const void *)data;

    if (size < sizeof *header || !is_symbol_table(table->bytes))
        return refuse_damage(error, "it has no header");
    if (header->version != TABLE_VERSION)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "the symbol table has format %u, and this release reads format %d",
                      header->version, TABLE_VERSION);

    struct cursor rest = {.at = data + sizeof *header, .end = data + size};

    table->header = header;
    table->segments =
        (const void *)cursor_take(&rest, header->segment_count * sizeof *table->segments).at;
    table->block_addresses =
        (const void *)cursor_take(&rest, header->block_count * sizeof(uint64_t)).at;
    table->block_starts =
        (const void *)cursor_take(&rest, header->block_count * sizeof(uint32_t)).at;
    table->scopes =
        (const void *)cursor_take(&rest, header->scope_count * sizeof *table->scopes).at;
    table->rows = cursor_take(&rest, header->row_bytes).at;
    table->text = (const char *)cursor_take(&rest, header->text_bytes).at;
    if (rest.failed || cursor_left(&rest))
        return refuse_damage(error, "its size is not what its header says");
    if (!header->text_bytes || table->text[0] || table->text[header->text_bytes - 1])
        return refuse_damage(error, "its text is not terminated");
    return header->segment_count <= MAX_SEGMENTS || refuse_damage(error, "too many segments");
}

struct symbol_table *symbol_table_open(GBytes *bytes, GError **error)
{
    g_autoptr(SymbolTable) table = g_new0(struct symbol_table, 1);
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);

    table->bytes =
        (uintptr_t)data % sizeof(uint64_t) ? g_bytes_new(data, size) : g_bytes_ref(bytes);
    return find_parts(table, error) ? g_steal_pointer(&table) : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
    if (table)
        g_bytes_unref(table->bytes);
    g_free(table);
}

static const char *text_at(const struct symbol_table *table, uint32_t offset)
{
    return table->text + (offset < table->header->text_bytes ? offset : 0);
}

const char *symbol_table_build_id(const struct symbol_table *table)
{
    return text_at(table, table->header->build_id);
}

uint32_t symbol_table_rank(const struct symbol_table *table)
{
    return table->header->rank;
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
    return sizeof *table + g_bytes_get_size(table->bytes);
}

static struct cursor block_rows(const struct symbol_table *table, uint32_t block)
{
    struct cursor rows = {.at = table->rows, .end = table->rows + table->header->row_bytes};

    if (block + 1 < table->header->block_count)
        rows = cursor_take(&rows, table->block_starts[block + 1]);
    return cursor_from(rows, table->block_starts[block]);
}

static inline struct table_row next_row(struct cursor *rows, struct table_row row)
{
    uint64_t head = cursor_unsigned(rows);

    row.address += head >> ROW_FLAG_BITS;
    row.line += cursor_signed(rows);
    if (head & ROW_NEW_SCOPE)
        row.scope += cursor_signed(rows);
    if (head & ROW_NEW_FILE)
        row.file += cursor_signed(rows);
    return row;
}

static struct table_row find_row(const struct symbol_table *table, uint64_t address)
{
    uint32_t block = 0;

    if (!table->header->block_count || address < table->block_addresses[0])
        return (struct table_row){0};
    for (uint32_t count = table->header->block_count; count > 1; count -= count / 2)
        block += table->block_addresses[block + count / 2] <= address ? count / 2 : 0;

    struct cursor rows = block_rows(table, block);
    struct table_row row = {.address = table->block_addresses[block]};

    for (int i = 0; i < ROWS_PER_BLOCK && cursor_left(&rows); i++) {
        struct table_row next = next_row(&rows, row);

        if (next.address > address)
            break;
        row = next;
    }
    return row;
}

static bool offset_to_address(const struct symbol_table *table, uint64_t *place)
{
    for (uint32_t i = 0; i < table->header->segment_count; i++) {
        const struct table_segment *segment = &table->segments[i];

        if (*place - segment->offset < segment->size) {
            *place += segment->address - segment->offset;
            return true;
        }
    }
    return false;
}

size_t symbol_table_lookup(struct symbol_table *table, uint64_t address, bool is_file_offset,
                           struct source_frame frames[static MAX_INLINE_DEPTH])
{
    size_t first = MAX_INLINE_DEPTH;

    if (is_file_offset && !offset_to_address(table, &address))
        return 0;

    struct table_row row = find_row(table, address);

    while (row.scope != NO_SCOPE && row.scope < table->header->scope_count && first > 0) {
        const struct table_scope *scope = &table->scopes[row.scope];

        frames[--first] = (struct source_frame){
            .function = text_at(table, scope->name),
            .file = row.file ? text_at(table, row.file) : NULL,
            .line = row.line,
        };
        row.scope = scope->parent;
        row.file = scope->call_file;
        row.line = scope->call_line;
    }
    memmove(frames, frames + first, (MAX_INLINE_DEPTH - first) * sizeof *frames);
    return MAX_INLINE_DEPTH - first;
}

static bool text_is_sound(const struct symbol_table *table)
{
    const char *end = table->text + table->header->text_bytes;

    for (const char *text = table->text; text < end;) {
        size_t length = strlen(text);

        if (length > MAX_NAME_BYTES || !g_utf8_validate_len(text, length, NULL))
            return false;
        text += length + 1;
    }
    return true;
}

static bool starts_text(const struct symbol_table *table, uint32_t offset)
{
    return offset == 0 || (offset < table->header->text_bytes && !table->text[offset - 1]);
}

static bool scopes_are_sound(const struct symbol_table *table)
{
    g_autofree uint8_t *depths = g_malloc0(table->header->scope_count);

    for (uint32_t i = 1; i < table->header->scope_count; i++) {
        const struct table_scope *scope = &table->scopes[i];

        if (scope->parent >= i || depths[scope->parent] == MAX_INLINE_DEPTH ||
            !starts_text(table, scope->name) || !table->text[scope->name] ||
            !starts_text(table, scope->call_file))
            return false;
        depths[i] = depths[scope->parent] + 1;
    }
    return true;
}

static bool rows_are_sound(const struct symbol_table *table)
{
    struct table_row row = {0};

    for (uint32_t block = 0; block < table->header->block_count; block++) {
        struct cursor rows = block_rows(table, block);
        uint64_t previous = row.address;

        row = (struct table_row){.address = table->block_addresses[block]};
        for (int i = 0; i == 0 || cursor_left(&rows); i++) {
            row = next_row(&rows, row);
            if (rows.failed || i == ROWS_PER_BLOCK || row.scope >= table->header->scope_count ||
                !starts_text(table, row.file) || ((block || i) && row.address <= previous) ||
                (i == 0 && row.address != table->block_addresses[block]))
                return false;
            previous = row.address;
        }
    }
    return row.scope == NO_SCOPE;
}

bool symbol_table_check(const struct symbol_table *table, GError **error)
{
    enum symbol_quality quality = rank_quality(table->header->rank);
    size_t size = g_bytes_get_size(table->bytes);

    if (size > MAX_TABLE_BYTES)
        return refuse(error, ERROR_TOO_LARGE, "the symbol table is larger than %zu MiB",
                      MAX_TABLE_BYTES >> 20);
    if (quality == QUALITY_NONE || quality >= QUALITY_COUNT)
        return refuse_damage(error, "its rank is unknown");
    if (!is_build_id(symbol_table_build_id(table)))
        return refuse_damage(error, "its build id is not hexadecimal");
    if (!text_is_sound(table))
        return refuse_damage(error, "a name is too long or not UTF-8");
    if (!scopes_are_sound(table))
        return refuse_damage(error, "a function refers to something that isn't there");
    if (!rows_are_sound(table))
        return refuse_damage(error, "its addresses are out of order or lead nowhere");
    if (table->header->checksum != table_checksum((const void *)table->header, size))
        return refuse_damage(error, "its checksum is wrong");
    return true;
}
