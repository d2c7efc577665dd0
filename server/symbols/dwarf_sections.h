/* The DWARF sections that name code, and libdw's view of them.
 *
 * libdw is shown these sections alone, already unpacked. So it spends nothing on the others, reads
 * zstd and packages whatever its release, and finds no link to a file that it might open. */
#ifndef FIELDPROF_SYMBOLS_DWARF_SECTIONS_H
#define FIELDPROF_SYMBOLS_DWARF_SECTIONS_H

#include "server/symbols/cursor.h"
#include "server/symbols/elf_file.h"

#include <elfutils/libdw.h>

enum dwarf_section {
    SECTION_INFO,
    SECTION_LINE,
    SECTION_STR,
    SECTION_ABBREV,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_CU_INDEX,
    SECTION_COUNT,
};

/* Threads may share it. All zeros is empty. */
struct dwarf_sections {
    const struct elf_file *file;
    struct cursor data[SECTION_COUNT];
    GBytes *owned[SECTION_COUNT];
};

/* With `split`, the sections whose names end in ".dwo". The file must outlive them. */
bool dwarf_sections_load(struct dwarf_sections *sections, struct elf_file *file, bool split,
                         GError **error);
void dwarf_sections_clear(struct dwarf_sections *sections);

typedef struct dwarf_sections DwarfSections;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DwarfSections, dwarf_sections_clear)

/* For one thread. All zeros is closed. */
struct dwarf_view {
    Elf *elf;
    Dwarf *dwarf;
};

/* The sections' bytes must outlive the view. Close it even after a failure. */
bool dwarf_view_open(struct dwarf_view *view, const struct dwarf_sections *sections,
                     GError **error);
void dwarf_view_close(struct dwarf_view *view);

typedef struct dwarf_view DwarfView;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DwarfView, dwarf_view_close)

/* Sets an error for damaged DWARF, and returns false. NULL stands for libdw's last complaint. */
bool refuse_dwarf(GError **error, const char *what);

/* An entry's own attribute; NULL or 0 if it has none. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

#endif
