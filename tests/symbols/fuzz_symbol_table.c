/* Lookups are safe on any bytes, and give only usable names in a table that passed the check. */
#include "server/symbols/format.h"

#include <string.h>

#define PROBED_BYTES 4096
#define PROBE_STEP 13

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct table_header *header = g_memdup2(data, size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(header, size);
    struct source_frame frames[MAX_INLINE_DEPTH];

    if (size >= sizeof *header)
        header->checksum = table_checksum(data, size);

    g_autoptr(SymbolTable) table = symbol_table_open(bytes, NULL);
    bool sound = table && symbol_table_check(table, NULL);

    for (uint64_t address = 0; table && address < PROBED_BYTES; address += PROBE_STEP) {
        for (size_t i = symbol_table_lookup(table, address, address % 2, frames); i-- > 0;) {
            bool usable = *frames[i].function && g_utf8_validate(frames[i].function, -1, NULL) &&
                          g_utf8_validate(frames[i].file ?: "", -1, NULL);

            g_assert(usable || !sound);
        }
    }
    return 0;
}
