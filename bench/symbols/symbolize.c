/* usage: symbolize FILE [DEBUG-FOLDER...] < ADDRESSES
 * Converts the file and looks the addresses up, printing frames as llvm-symbolizer does. */
#include "server/symbols/convert.h"

#include <stdio.h>
#include <stdlib.h>

static GBytes *convert(const char *path, const char *const *folders, GError **error)
{
    g_auto(SymbolSources) sources = {0};
    struct elf_file *file = elf_file_open(path, error);

    if (!file)
        return NULL;

    g_autofree char *build_id = g_strdup(file->build_id ?: NO_BUILD_ID);

    sources_offer(&sources, file);
    sources_search(&sources, build_id, &(struct symbol_places){.folders = folders});
    return symbols_convert(&sources, error);
}

static void print_frames(struct symbol_table *table, uint64_t address)
{
    struct source_frame frames[MAX_INLINE_DEPTH];
    size_t count = symbol_table_lookup(table, address, false, frames);

    if (!count)
        fputs("??\n??:0\n", stdout);
    while (count--)
        printf("%s\n%s:%u\n", frames[count].function, frames[count].file ?: "??",
               frames[count].line);
    putchar('\n');
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    char line[64];

    if (argc < 2) {
        fputs("usage: symbolize FILE [DEBUG-FOLDER...] < ADDRESSES\n", stderr);
        return EXIT_FAILURE;
    }

    g_autoptr(GBytes) bytes = convert(argv[1], (const char *const *)argv + 2, &error);
    g_autoptr(SymbolTable) table = bytes ? symbol_table_open(bytes, &error) : NULL;

    if (!table || !symbol_table_check(table, &error)) {
        fprintf(stderr, "%s: %s\n", argv[1], error->message);
        return EXIT_FAILURE;
    }
    fprintf(stderr, "%s table of %zu bytes\n", rank_name(symbol_table_rank(table)),
            g_bytes_get_size(bytes));
    while (fgets(line, sizeof line, stdin))
        print_frames(table, strtoull(line, NULL, 16));
    return EXIT_SUCCESS;
}
