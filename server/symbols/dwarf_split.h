/* Split DWARF: finds the rest of a skeleton unit, in a package or in a .dwo file. */
#ifndef FIELDPROF_SYMBOLS_DWARF_SPLIT_H
#define FIELDPROF_SYMBOLS_DWARF_SPLIT_H

#include "server/symbols/dwarf_sections.h"

/* libdw sees it as an ordinary unit, with the skeleton's addresses. All zeros is closed. */
struct split_unit {
    Dwarf_Die root;

    /* Private. */
    struct elf_file *file;
    struct dwarf_sections sections;
    struct dwarf_view view;
    uint64_t base_address;
    uint64_t ranges_base;
    uint8_t offset_size;
};

struct split_sources {
    const struct dwarf_sections *skeletons;
    const struct dwarf_sections *package; /* may be empty */
    bool may_open_files;
};

/* Whether the unit was found, with the id that the skeleton has. Close it in either case. */
bool split_unit_open(struct split_unit *unit, Dwarf_Die *skeleton,
                     const struct split_sources *sources);
void split_unit_close(struct split_unit *unit);

typedef struct split_unit SplitUnit;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SplitUnit, split_unit_close)

/* dwarf_ranges() for the unit's entries. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, ptrdiff_t offset,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);

#endif
