/* Reads the headers of a loaded ELF file. SIGNAL CONTEXT. */
#ifndef FIELDPROF_CLIENT_UNWIND_ELF_IMAGE_H
#define FIELDPROF_CLIENT_UNWIND_ELF_IMAGE_H

#include "client/unwind/modules.h"

/* Fills in a zeroed module, all but its path, from the program headers at `headers`. Returns false
 * if they can't be read or there is no code. */
bool elf_image_describe(struct module *module, struct reader *memory, uintptr_t bias,
                        uintptr_t headers, unsigned header_count);

/* The same, from the address of the ELF header. */
bool elf_image_describe_at(struct module *module, struct reader *memory, uintptr_t start);

#endif
