/* Whatever is converted must give a sound table. The seeds are fixtures/plain.c and
 * fixtures/scoped.cc, built with -g1 and no C library; one also holds its own DWARF package. */
#include "server/profile/scratch_file.h"
#include "server/symbols/convert.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct elf_file *open_input(const uint8_t *data, size_t size)
{
    return elf_file_adopt(scratch_file(NULL, data, size, NULL), "", NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(SymbolSources) sources = {.foreign = true};
    g_autoptr(GError) error = NULL;

    sources_offer(&sources, open_input(data, size));
    sources.files[SOURCE_PACKAGE] = open_input(data, size);

    g_autoptr(GBytes) bytes = symbols_convert(&sources, &error);

    g_assert(!bytes != !error);

    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, &error) : NULL;

    if (bytes && !(table && symbol_table_check(table, &error)))
        g_error("our own table was refused: %s", error->message);
    return 0;
}
