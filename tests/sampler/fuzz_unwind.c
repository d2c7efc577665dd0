/* libFuzzer target for a module's headers and unwind tables. The input is its whole image. */
// clang-format off
/* fuzz-sources: client/unwind/eh_frame.c client/unwind/elf_image.c client/unwind/frame_program.c client/unwind/reader.c */
// clang-format on
#include <stdlib.h>

#include "client/unwind/eh_frame.h"
#include "client/unwind/elf_image.h"

#define BASE ((uintptr_t)0x10000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader memory = {BASE, size, (uintptr_t)data - BASE, reader_fetch_nothing, NULL};
    struct module module = {0};
    struct mapping mapping = {.bias = BASE - 1, .module = &module};
    struct frame_entry entry;

    elf_image_describe_at(&module, &memory, BASE);
    module = (struct module){.frame_index = 1};
    for (uintptr_t address = BASE; address < BASE + 256; address += 51) {
        if (eh_frame_find(&mapping, &memory, address, &entry) &&
            eh_frame_rule(&entry, &memory, address, NULL).kind > RULE_COMPLEX)
            abort();
    }
    /* Gets at the instructions without a valid index. */
    entry = (struct frame_entry){.function = {BASE, BASE + 256},
                                 .program = {BASE, BASE + size},
                                 .code_alignment = 1,
                                 .data_alignment = -sizeof(uintptr_t)};
    eh_frame_rule(&entry, &memory, BASE + 100, NULL);
    return 0;
}
