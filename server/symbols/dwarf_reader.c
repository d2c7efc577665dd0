#include "server/symbols/dwarf_reader.h"

#include "server/symbols/dwarf_scopes.h"
#include "server/symbols/workers.h"

#include <dwarf.h>
#include <stdatomic.h>

#define MAX_THREADS 8
/* Less than this is read in the time that a thread takes to start. */
#define MIN_BYTES_PER_THREAD (64 << 10)

struct reading {
    const struct elf_symbols *symbols;
    struct table_builder *builder;
    struct dwarf_sections main;
    struct dwarf_sections supplement;
    struct dwarf_sections package;
    struct split_sources split_sources;
    bool lacks_supplement;
    GArray *units; /* Dwarf_Off of each unit's first entry */
    atomic_size_t next_unit;
    atomic_bool lacks_split_unit;
};

/* One thread's. libdw's handles can't be shared. */
struct unit_reader {
    struct reading *reading;
    struct dwarf_view main;
    struct dwarf_view supplement;
    struct scope_walk walk;
    GArray *lines; /* struct table_row */
    GArray *rows;
};

/* Merges the line rows with the scopes' spans. */
static void merge_rows(const GArray *lines, const GArray *spans, GArray *rows)
{
    struct table_row row = {0};
    size_t line = 0;
    size_t span = 0;

    g_array_set_size(rows, 0);
    while (line < lines->len || span < spans->len) {
        const struct span *next = span < spans->len ? span_at(spans, span) : NULL;
        uint64_t edge = !next ? 0 : row.scope ? next->end : next->start;

        if (!next || (line < lines->len && row_at(lines, line)->address <= edge)) {
            uint32_t scope = row.scope;

            row = *row_at(lines, line++);
            row.scope = scope;
        } else {
            row.address = edge;
            span += row.scope != NO_SCOPE;
            row.scope = row.scope ? NO_SCOPE : next->owner;
        }
        rows_put(rows, row);
    }
}

/* Code that belongs to no line still belongs to its function's file. */
static void give_files_to_lineless(GArray *rows, size_t scope_count)
{
    g_autofree uint32_t *files = g_new0(uint32_t, scope_count + 1);

    for (size_t i = 0; i < rows->len; i++) {
        const struct table_row *row = row_at(rows, i);

        if (row->line && !files[row->scope])
            files[row->scope] = row->file;
    }
    for (size_t i = 0; i < rows->len; i++) {
        struct table_row *row = row_at(rows, i);

        if (row->scope && !row->line && files[row->scope])
            row->file = files[row->scope];
    }
}

static bool walk_skeleton(struct unit_reader *reader, Dwarf_Die *skeleton, GError **error)
{
    g_auto(SplitUnit) split = {0};
    struct scope_walk walk = reader->walk;

    if (!split_unit_open(&split, skeleton, &reader->reading->split_sources)) {
        atomic_store(&reader->reading->lacks_split_unit, true);
        return walk_scopes(&walk, skeleton, error);
    }
    walk.split = &split;

    bool walked = walk_scopes(&walk, &split.root, error);

    namer_forget(walk.namer);
    return walked;
}

static bool read_unit(struct unit_reader *reader, size_t number, GError **error)
{
    const struct reading *reading = reader->reading;
    const struct scope_walk *walk = &reader->walk;
    uint8_t type = 0;
    Dwarf_Die unit;

    if (!dwarf_offdie(reader->main.dwarf, g_array_index(reading->units, Dwarf_Off, number),
                      &unit) ||
        dwarf_cu_info(unit.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        dwarf_tag(&unit) == DW_TAG_invalid)
        return refuse_dwarf(error, NULL);
    if (!dwarf_hasattr(&unit, DW_AT_low_pc) && !dwarf_hasattr(&unit, DW_AT_ranges))
        return true;
    g_array_set_size(walk->scopes, 0);
    g_array_set_size(walk->spans, 0);
    if (!line_reader_read(walk->lines, &unit, reader->lines, error))
        return false;
    if (type == DW_UT_skeleton || dwarf_hasattr(&unit, DW_AT_GNU_dwo_name)
            ? !walk_skeleton(reader, &unit, error)
            : !reading->lacks_supplement && !walk_scopes(walk, &unit, error))
        return false;
    merge_rows(reader->lines, walk->spans, reader->rows);
    give_files_to_lineless(reader->rows, walk->scopes->len);
    builder_add_unit(reading->builder, number, &(struct unit_result){walk->scopes, reader->rows});
    return true;
}

static bool open_views(struct unit_reader *reader, GError **error)
{
    const struct reading *reading = reader->reading;

    if (!dwarf_view_open(&reader->main, &reading->main, error))
        return false;
    if (!reading->supplement.file)
        return true;
    if (!dwarf_view_open(&reader->supplement, &reading->supplement, error))
        return false;
    dwarf_setalt(reader->main.dwarf, reader->supplement.dwarf);
    return true;
}

static bool read_units(void *context, GError **error)
{
    struct reading *reading = context;
    g_autoptr(GArray) scopes = g_array_new(false, false, sizeof(struct table_scope));
    g_autoptr(GArray) spans = spans_new();
    g_autoptr(GArray) lines = rows_new();
    g_autoptr(GArray) rows = rows_new();
    struct unit_reader reader = {
        .reading = reading,
        .walk.symbols = reading->symbols,
        .walk.namer = namer_new(reading->builder),
        .walk.lines = line_reader_new(&reading->main, reading->symbols->code, reading->builder),
        .walk.scopes = scopes,
        .walk.spans = spans,
        .lines = lines,
        .rows = rows,
    };
    bool sound = open_views(&reader, error);

    for (size_t i = 0;
         sound && (i = atomic_fetch_add(&reading->next_unit, 1)) < reading->units->len;)
        sound = read_unit(&reader, i, error);
    atomic_store(&reading->next_unit, reading->units->len);
    line_reader_free(reader.walk.lines);
    namer_free(reader.walk.namer);
    dwarf_view_close(&reader.main);
    dwarf_view_close(&reader.supplement);
    return sound;
}

static bool list_units(struct reading *reading, GError **error)
{
    g_auto(DwarfView) view = {0};
    Dwarf_Off offset = 0;
    Dwarf_Off next = 0;
    size_t header_size = 0;
    int status = 0;

    if (!dwarf_view_open(&view, &reading->main, error))
        return false;
    while ((status = dwarf_nextcu(view.dwarf, offset, &next, &header_size, NULL, NULL, NULL)) ==
           0) {
        if (next <= offset || next > cursor_left(&reading->main.data[SECTION_INFO]))
            return refuse_dwarf(error, "a unit is longer than its section");
        offset += header_size;
        g_array_append_val(reading->units, offset);
        offset = next;
    }
    return status > 0 || refuse_dwarf(error, NULL);
}

static bool read_all(struct reading *reading, const struct symbol_sources *sources, GError **error)
{
    struct elf_file *file = sources_dwarf_file(sources);
    struct elf_file *supplement = sources->files[SOURCE_SUPPLEMENT];
    struct elf_file *package = sources->files[SOURCE_PACKAGE];

    reading->lacks_supplement =
        !supplement && (file->supplement_id || elf_file_find_debug(file, "sup"));
    reading->split_sources =
        (struct split_sources){&reading->main, &reading->package, !sources->foreign};
    if (!dwarf_sections_load(&reading->main, file, false, error) ||
        (supplement && !dwarf_sections_load(&reading->supplement, supplement, false, error)) ||
        (package && !dwarf_sections_load(&reading->package, package, true, error)) ||
        !list_units(reading, error))
        return false;

    size_t bytes = cursor_left(&reading->main.data[SECTION_INFO]) +
                   cursor_left(&reading->main.data[SECTION_LINE]);

    return run_workers(MIN(bytes / MIN_BYTES_PER_THREAD, MAX_THREADS), read_units, reading, error);
}

bool dwarf_read(const struct symbol_sources *sources, const struct elf_symbols *symbols,
                struct table_builder *builder, bool *whole, GError **error)
{
    g_autoptr(GArray) units = g_array_new(false, false, sizeof(Dwarf_Off));
    struct reading reading = {.symbols = symbols, .builder = builder, .units = units};
    bool sound = read_all(&reading, sources, error);

    *whole = !reading.lacks_supplement && !atomic_load(&reading.lacks_split_unit);
    dwarf_sections_clear(&reading.main);
    dwarf_sections_clear(&reading.supplement);
    dwarf_sections_clear(&reading.package);
    return sound;
}
