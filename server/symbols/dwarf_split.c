#include "server/symbols/dwarf_split.h"

#include <dwarf.h>
#include <stdlib.h>

/* A package's index, as in section 7.3.5 of DWARF 5; GNU's version 2 has the same layout. */
struct package_index {
    uint64_t column_count;
    uint64_t slot_count;
    struct cursor ids;
    struct cursor rows;
    struct cursor columns;
    struct cursor offsets;
    struct cursor sizes;
};

#define INDEX_WORD 4
#define INDEX_ID 8
#define MAX_INDEX_COLUMNS 16

static uint64_t element(struct cursor array, uint64_t index, size_t size)
{
    cursor_skip(&array, index * size);
    return cursor_number(&array, size);
}

static bool read_index(struct cursor data, struct package_index *index)
{
    cursor_skip(&data, INDEX_WORD); /* the version */
    index->column_count = cursor_number(&data, INDEX_WORD);

    uint64_t unit_count = cursor_number(&data, INDEX_WORD);

    index->slot_count = cursor_number(&data, INDEX_WORD);
    index->ids = cursor_take(&data, index->slot_count * INDEX_ID);
    index->rows = cursor_take(&data, index->slot_count * INDEX_WORD);
    index->columns = cursor_take(&data, index->column_count * INDEX_WORD);
    index->offsets = cursor_take(&data, unit_count * index->column_count * INDEX_WORD);
    index->sizes = cursor_take(&data, unit_count * index->column_count * INDEX_WORD);
    return !data.failed && index->column_count <= MAX_INDEX_COLUMNS;
}

/* Counts from 1; 0 if the id isn't there. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
    uint64_t mask = index->slot_count - 1;

    for (uint64_t probe = 0; probe < index->slot_count; probe++) {
        uint64_t slot = (id + probe * (id >> 32 | 1)) & mask;
        uint64_t row = element(index->rows, slot, INDEX_WORD);

        if (!row || element(index->ids, slot, INDEX_ID) == id)
            return row;
    }
    return 0;
}

static enum dwarf_section section_of_column(uint64_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return SECTION_INFO;
    case DW_SECT_ABBREV:
        return SECTION_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case DW_SECT_RNGLISTS: /* macros in version 2, whose packages have no such section */
        return SECTION_RNGLISTS;
    default:
        return SECTION_COUNT;
    }
}

static bool take_from_package(struct split_unit *unit, const struct dwarf_sections *package,
                              uint64_t id)
{
    struct package_index index;
    uint64_t row = read_index(package->data[SECTION_CU_INDEX], &index) ? find_row(&index, id) : 0;

    if (!row)
        return false;
    unit->sections.file = package->file;
    unit->sections.data[SECTION_STR] = package->data[SECTION_STR];
    for (uint64_t column = 0; column < index.column_count; column++) {
        enum dwarf_section which = section_of_column(element(index.columns, column, INDEX_WORD));
        uint64_t cell = (row - 1) * index.column_count + column;

        if (which == SECTION_COUNT)
            continue;

        struct cursor rest =
            cursor_from(package->data[which], element(index.offsets, cell, INDEX_WORD));

        unit->sections.data[which] = cursor_take(&rest, element(index.sizes, cell, INDEX_WORD));
    }
    return true;
}

static bool find_root(struct split_unit *unit, Dwarf_Die *skeleton,
                      const struct dwarf_sections *skeletons, uint64_t id)
{
    uint64_t addresses =
        die_number(skeleton, DW_AT_addr_base) ?: die_number(skeleton, DW_AT_GNU_addr_base);
    uint64_t found = 0;

    unit->sections.data[SECTION_ADDR] = cursor_from(skeletons->data[SECTION_ADDR], addresses);
    unit->sections.data[SECTION_RANGES] = skeletons->data[SECTION_RANGES];
    unit->ranges_base = die_number(skeleton, DW_AT_GNU_ranges_base);
    dwarf_lowpc(skeleton, &unit->base_address);
    if (!dwarf_view_open(&unit->view, &unit->sections, NULL))
        return false;
    for (Dwarf_CU *next = NULL;
         dwarf_get_units(unit->view.dwarf, next, &next, NULL, NULL, NULL, NULL) == 0;)
        if (dwarf_cu_info(next, NULL, NULL, &unit->root, NULL, &found, NULL, &unit->offset_size) ==
                0 &&
            found == id)
            return true;
    return false;
}

/* Where the compiler wrote it, or beside the file with the skeleton. */
static GPtrArray *object_paths(Dwarf_Die *skeleton, const struct elf_file *file)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *name = die_text(skeleton, DW_AT_dwo_name) ?: die_text(skeleton, DW_AT_GNU_dwo_name);
    g_autofree char *real_path = realpath(file->path, NULL);

    if (!name || !real_path)
        return paths;

    g_autofree char *folder = g_path_get_dirname(real_path);
    g_autofree char *base_name = g_path_get_basename(name);
    const char *origin = *name == '/' ? NULL : die_text(skeleton, DW_AT_comp_dir);

    g_ptr_array_add(paths, g_build_filename(origin ?: "", name, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, base_name, NULL));
    return paths;
}

bool split_unit_open(struct split_unit *unit, Dwarf_Die *skeleton,
                     const struct split_sources *sources)
{
    uint64_t id = 0;

    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    if (take_from_package(unit, sources->package, id) &&
        find_root(unit, skeleton, sources->skeletons, id))
        return true;
    if (!sources->may_open_files)
        return false;

    g_autoptr(GPtrArray) paths = object_paths(skeleton, sources->skeletons->file);

    for (size_t i = 0; i < paths->len; i++) {
        split_unit_close(unit);
        unit->file = elf_file_open(paths->pdata[i], NULL);
        if (unit->file && dwarf_sections_load(&unit->sections, unit->file, true, NULL) &&
            find_root(unit, skeleton, sources->skeletons, id))
            return true;
    }
    return false;
}

void split_unit_close(struct split_unit *unit)
{
    dwarf_view_close(&unit->view);
    dwarf_sections_clear(&unit->sections);
    elf_file_free(unit->file);
    *unit = (struct split_unit){0};
}

static uint64_t list_offset(const struct split_unit *unit, Dwarf_Die *die)
{
    /* The length, the version, two sizes and a count come before the table of offsets. */
    size_t header_size = (unit->offset_size == 8 ? 12 : 4) + 8;
    struct cursor table = cursor_from(unit->sections.data[SECTION_RNGLISTS], header_size);
    uint64_t value = die_number(die, DW_AT_ranges);
    Dwarf_Attribute attribute;

    return dwarf_hasform(dwarf_attr(die, DW_AT_ranges, &attribute), DW_FORM_rnglistx)
               ? header_size + element(table, value, unit->offset_size)
               : unit->ranges_base + value;
}

/* Lists count from the skeleton's address, which libdw can't see. It takes ours when told to go on
 * from an offset, but offset 0 tells it to start afresh, and then the address is added here. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t offset,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    if (offset || !dwarf_hasattr(die, DW_AT_ranges))
        return dwarf_ranges(die, offset, base, start, end);
    offset = (ptrdiff_t)list_offset(unit, die);
    *base = unit->base_address;

    ptrdiff_t next = dwarf_ranges(die, offset, base, start, end);

    if (offset == 0 && *base == 0) {
        *base = unit->base_address;
        *start += *base;
        *end += *base;
    }
    return next;
}
