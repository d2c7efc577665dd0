#include "server/symbols/dwarf_lines.h"

#include <dwarf.h>

#define LENGTH_MEANS_64_BITS UINT32_MAX
#define MAX_OPCODE 255

struct path_entry {
    const char *name;
    uint64_t folder;
    uint32_t text; /* made on first use */
};

struct sequence {
    size_t first_row;
    size_t end_row; /* the row at the address that ends it */
};

struct line_header {
    unsigned version;
    size_t offset_size;
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    unsigned opcode_base;
    const uint8_t *operand_counts; /* by opcode, from 1 */
};

struct line_reader {
    const struct dwarf_sections *sections;
    const GArray *code;
    struct table_builder *builder;

    struct line_header header;
    GArray *folders;   /* struct path_entry; the first is where the compiler ran */
    GArray *files;     /* struct path_entry */
    GArray *rows;      /* struct table_row, with files by number */
    GArray *sequences; /* struct sequence */
    GArray *spans;     /* of the sequences */
};

struct line_reader *line_reader_new(const struct dwarf_sections *sections, const GArray *code,
                                    struct table_builder *builder)
{
    struct line_reader *reader = g_new(struct line_reader, 1);

    *reader = (struct line_reader){
        .sections = sections,
        .code = code,
        .builder = builder,
        .folders = g_array_new(false, false, sizeof(struct path_entry)),
        .files = g_array_new(false, false, sizeof(struct path_entry)),
        .rows = rows_new(),
        .sequences = g_array_new(false, false, sizeof(struct sequence)),
        .spans = spans_new(),
    };
    return reader;
}

void line_reader_free(struct line_reader *reader)
{
    g_array_unref(reader->folders);
    g_array_unref(reader->files);
    g_array_unref(reader->rows);
    g_array_unref(reader->sequences);
    g_array_unref(reader->spans);
    g_free(reader);
}

static const char *folder_name(const struct line_reader *reader, uint64_t number)
{
    return number < reader->folders->len
               ? g_array_index(reader->folders, struct path_entry, number).name
               : "";
}

uint32_t line_reader_file(struct line_reader *reader, uint64_t number)
{
    if (number >= reader->files->len)
        return 0;

    struct path_entry *file = &g_array_index(reader->files, struct path_entry, number);

    if (file->text || !*file->name)
        return file->text;

    const char *folder = *file->name == '/' ? "" : folder_name(reader, file->folder);
    const char *root =
        *file->name == '/' || *folder == '/' || file->folder == 0 ? "" : folder_name(reader, 0);
    g_autofree char *joined = g_build_filename(root, folder, file->name, NULL);
    /* Without "..", a header has one name in every unit. */
    g_autofree char *path = g_canonicalize_filename(joined, "/");

    file->text = builder_text(reader->builder, *joined == '/' ? path : path + 1);
    return file->text;
}

static void read_field(const struct line_reader *reader, struct cursor *data, uint64_t form,
                       uint64_t *number, const char **text)
{
    static const uint8_t fixed_sizes[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
        [DW_FORM_data8] = 8, [DW_FORM_data16] = 16,
    };

    if (form == DW_FORM_string) {
        *text = cursor_text(data);
    } else if (form == DW_FORM_line_strp || form == DW_FORM_strp) {
        struct cursor strings = cursor_from(
            reader->sections->data[form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR],
            cursor_number(data, reader->header.offset_size));

        *text = cursor_text(&strings);
        data->failed |= strings.failed;
    } else if (form == DW_FORM_udata) {
        *number = cursor_unsigned(data);
    } else if (form == DW_FORM_block) {
        cursor_skip(data, cursor_unsigned(data));
    } else if (form < G_N_ELEMENTS(fixed_sizes) && fixed_sizes[form]) {
        *number = cursor_number(data, fixed_sizes[form]);
    } else {
        data->failed = true;
    }
}

/* From DWARF 5, a list of folders or files starts by describing its fields. */
static void read_described_paths(const struct line_reader *reader, struct cursor *data,
                                 GArray *paths)
{
    uint64_t field_count = cursor_number(data, 1);
    const struct cursor description = *data;

    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_unsigned(data);
    for (uint64_t left = cursor_unsigned(data); left && field_count && !data->failed; left--) {
        struct cursor fields = description;
        struct path_entry entry = {.name = ""};

        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_unsigned(&fields);
            const char *text = "";
            uint64_t number = 0;

            read_field(reader, data, cursor_unsigned(&fields), &number, &text);
            entry.name = meaning == DW_LNCT_path ? text : entry.name;
            entry.folder = meaning == DW_LNCT_directory_index ? number : entry.folder;
        }
        g_array_append_val(paths, entry);
    }
}

static void read_listed_paths(struct line_reader *reader, struct cursor *data, Dwarf_Die *unit)
{
    struct path_entry entry = {.name = die_text(unit, DW_AT_comp_dir) ?: ""};

    do
        g_array_append_val(reader->folders, entry);
    while (*(entry.name = cursor_text(data)));

    g_array_append_val(reader->files, entry); /* files count from 1 */
    while (*(entry.name = cursor_text(data))) {
        entry.folder = cursor_unsigned(data);
        cursor_unsigned(data); /* time */
        cursor_unsigned(data); /* size */
        g_array_append_val(reader->files, entry);
    }
}

/* Leaves only the program in `table`. */
static bool read_header(struct line_reader *reader, struct cursor *table, Dwarf_Die *unit)
{
    struct line_header *header = &reader->header;
    uint64_t length = cursor_number(table, 4);

    header->offset_size = length == LENGTH_MEANS_64_BITS ? 8 : 4;
    *table = cursor_take(table, length == LENGTH_MEANS_64_BITS ? cursor_number(table, 8) : length);
    header->version = cursor_number(table, 2);
    cursor_skip(table, header->version >= 5 ? 2 : 0); /* sizes of address and segment */

    struct cursor data = cursor_take(table, cursor_number(table, header->offset_size));

    header->instruction_size = cursor_number(&data, 1);
    cursor_skip(&data, header->version >= 4 ? 2 : 1); /* operations per instruction; is_stmt */
    header->line_base = (int)(cursor_number(&data, 1) ^ 0x80) - 0x80;
    header->line_range = cursor_number(&data, 1);
    header->opcode_base = cursor_number(&data, 1);
    header->operand_counts = cursor_take(&data, header->opcode_base - 1).at;
    if (header->version >= 5) {
        read_described_paths(reader, &data, reader->folders);
        read_described_paths(reader, &data, reader->files);
    } else {
        read_listed_paths(reader, &data, unit);
    }
    return !data.failed && header->version >= 2 && header->version <= 5 && header->line_range;
}

struct line_state {
    struct table_row row;
    size_t first_row; /* of the sequence */
    bool disordered;
};

static struct line_state first_state(const struct line_reader *reader)
{
    return (struct line_state){.row = {.file = 1, .line = 1}, .first_row = reader->rows->len};
}

/* Of several rows at one address, the last one holds. */
static void emit_row(struct line_reader *reader, struct line_state *state)
{
    if (reader->rows->len > state->first_row) {
        struct table_row *last = row_at(reader->rows, reader->rows->len - 1);

        state->disordered |= last->address > state->row.address;
        if (last->address == state->row.address) {
            *last = state->row;
            return;
        }
    }
    g_array_append_val(reader->rows, state->row);
}

static void end_sequence(struct line_reader *reader, struct line_state *state)
{
    emit_row(reader, state);

    struct sequence sequence = {state->first_row, reader->rows->len - 1};
    uint64_t start = row_at(reader->rows, state->first_row)->address;

    if (!state->disordered && spans_find(reader->code, start)) {
        spans_add(reader->spans, start, state->row.address, reader->sequences->len);
        g_array_append_val(reader->sequences, sequence);
    } else {
        g_array_set_size(reader->rows, state->first_row);
    }
    *state = first_state(reader);
}

static void run_extended(struct line_reader *reader, struct cursor *program,
                         struct line_state *state)
{
    struct cursor operands = cursor_take(program, cursor_unsigned(program));
    uint64_t opcode = cursor_number(&operands, 1);

    if (opcode == DW_LNE_end_sequence)
        end_sequence(reader, state);
    else if (opcode == DW_LNE_set_address)
        state->row.address = cursor_number(&operands, cursor_left(&operands));
}

static void run_standard(struct line_reader *reader, struct cursor *program, unsigned opcode,
                         struct line_state *state)
{
    const struct line_header *header = &reader->header;

    switch (opcode) {
    case DW_LNS_copy:
        emit_row(reader, state);
        break;
    case DW_LNS_advance_pc:
        state->row.address += cursor_unsigned(program) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->row.line += cursor_signed(program);
        break;
    case DW_LNS_set_file:
        state->row.file = cursor_unsigned(program);
        break;
    case DW_LNS_const_add_pc:
        state->row.address +=
            (MAX_OPCODE - header->opcode_base) / header->line_range * header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->row.address += cursor_number(program, 2);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            cursor_unsigned(program);
    }
}

static bool run_program(struct line_reader *reader, struct cursor program)
{
    const struct line_header *header = &reader->header;
    struct line_state state = first_state(reader);

    while (cursor_left(&program)) {
        unsigned opcode = *program.at++;

        if (opcode >= header->opcode_base) {
            unsigned step = opcode - header->opcode_base;

            state.row.address += step / header->line_range * header->instruction_size;
            state.row.line += header->line_base + step % header->line_range;
            emit_row(reader, &state);
        } else if (opcode == 0) {
            run_extended(reader, &program, &state);
        } else {
            run_standard(reader, &program, opcode, &state);
        }
    }
    return !program.failed;
}

static void copy_span(struct line_reader *reader, const struct span *span, GArray *rows)
{
    struct sequence sequence = g_array_index(reader->sequences, struct sequence, span->owner);

    for (size_t i = sequence.first_row; i < sequence.end_row; i++) {
        struct table_row row = *row_at(reader->rows, i);

        if (row.address >= span->end)
            break;
        row.address = MAX(row.address, span->start);
        row.file = line_reader_file(reader, row.file);
        rows_put(rows, row);
    }
    rows_put(rows, (struct table_row){.address = span->end});
}

bool line_reader_read(struct line_reader *reader, Dwarf_Die *unit, GArray *rows, GError **error)
{
    GArray *const lists[] = {
        reader->folders, reader->files, reader->rows, reader->sequences, reader->spans, rows,
    };
    struct cursor table =
        cursor_from(reader->sections->data[SECTION_LINE], die_number(unit, DW_AT_stmt_list));

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_set_size(lists[i], 0);
    if (!dwarf_hasattr(unit, DW_AT_stmt_list) || !reader->sections->owned[SECTION_LINE])
        return true;
    if (!read_header(reader, &table, unit) || !run_program(reader, table))
        return refuse_dwarf(error, "a line table can't be read");
    spans_flatten(reader->spans);
    for (size_t i = 0; i < reader->spans->len; i++)
        copy_span(reader, span_at(reader->spans, i), rows);
    return true;
}
