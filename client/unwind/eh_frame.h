/* Finds a function's entry in .eh_frame, as the Linux Standard Base lays it out. SIGNAL CONTEXT. */
#ifndef FIELDPROF_CLIENT_UNWIND_EH_FRAME_H
#define FIELDPROF_CLIENT_UNWIND_EH_FRAME_H

#include "client/unwind/modules.h"
#include "client/unwind/rule.h"

/* A frame description entry, with what its common entry adds. Addresses are run-time ones. */
struct frame_entry {
    struct address_range function;
    struct address_range common_program;
    struct address_range program;
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint64_t return_register;
    bool is_signal_frame;
};

/* The search table in .eh_frame_hdr: pairs of 32-bit offsets from the header's start. */
struct frame_index {
    uintptr_t header;
    uintptr_t table;
    uint32_t count;
};

bool eh_frame_index(const struct mapping *mapping, struct reader *memory,
                    struct frame_index *index);

bool eh_frame_find(const struct mapping *mapping, struct reader *memory, uintptr_t address,
                   struct frame_entry *entry);

/* Runs the entry's program as far as the address. `saved_bytes`, unless NULL, gets the distance
 * from the CFA down to the lowest saved register. */
union rule eh_frame_rule(const struct frame_entry *entry, struct reader *memory, uintptr_t address,
                         uint64_t *saved_bytes);

#endif
