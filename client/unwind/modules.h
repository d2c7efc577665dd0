/* The executables and libraries that samples have met, each under a number that is never reused.
 *
 * A module is known by what it is and not by where it was loaded, and a frame gets its module while
 * its code is on the stack. So no later dlclose() or dlopen() can change what a frame means. */
#ifndef FIELDPROF_CLIENT_UNWIND_MODULES_H
#define FIELDPROF_CLIENT_UNWIND_MODULES_H

#include <stdatomic.h>

#include "client/unwind/reader.h"

#define MOST_MODULES 4096
#define LONGEST_BUILD_ID 64

struct address_range {
    uintptr_t low;
    uintptr_t high;
};

/* Addresses here are the ELF file's. Constant once the module has its number. */
struct module {
    const char *path; /* as the loader has it: empty for the program itself */
    uint64_t path_hash;
    struct address_range code;   /* spans the executable segments */
    struct address_range tables; /* the segment that holds .eh_frame_hdr */
    uintptr_t frame_index;       /* .eh_frame_hdr, or 0 */
    uintptr_t header;            /* the ELF header */
    uintptr_t size;              /* from there to the end of the last segment */
    uintptr_t build_id_address;
    uint8_t build_id[LONGEST_BUILD_ID];
    uint8_t build_id_size;
    bool code_is_readable; /* all of `code`, with no hole */
    bool is_loader;
    bool is_permanent;
    atomic_bool is_ready;
    _Atomic uintptr_t latest_bias;
};

/* A module at the address where it is now. */
struct mapping {
    uintptr_t code_low;
    uintptr_t code_size;
    uintptr_t bias;
    const struct module *module;
    uint32_t number;
    bool is_permanent; /* can't be unloaded */
    bool is_pinned;    /* can be read in place for now */
};

/* Whose frames are being looked up, which decides how far memory can be trusted. */
enum vantage {
    /* The calling thread's. They keep their modules loaded. */
    VANTAGE_INSIDE,
    /* Another thread's, which may run on and unload them. */
    VANTAGE_OUTSIDE,
    /* From a copy of a stack made a moment ago. */
    VANTAGE_LATER,
};

/* Notes the modules that can never be unloaded. Call it on the host's thread before anything else
 * here; further calls do nothing. */
void modules_start(void);

/* SIGNAL CONTEXT. Finds the module whose code holds an address, reading through `memory`. */
bool modules_find(uintptr_t address, enum vantage vantage, struct reader *memory,
                  struct mapping *mapping);

/* SIGNAL CONTEXT. The same, among those that can never be unloaded. NULL if there is none. */
const struct mapping *modules_find_permanent(uintptr_t address);

/* SIGNAL CONTEXT. Points the reader at a part of the module, if that can be read in place. */
static inline void mapping_expose(const struct mapping *mapping, struct address_range range,
                                  struct reader *memory)
{
    if (mapping->is_pinned)
        reader_trust(memory, mapping->bias + range.low, mapping->bias + range.high);
}

/* SIGNAL CONTEXT. Whether the module is still where `mapping` says. */
bool mapping_is_current(const struct mapping *mapping, struct reader *memory);

/* Numbers count from 1. */
const struct module *modules_get(uint32_t number);

/* Whether one module has been seen to take another's place. */
bool modules_were_replaced(void);

#endif
