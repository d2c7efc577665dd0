/* The functions in ELF symbol tables: .symtab, .dynsym and MiniDebugInfo. */
#ifndef FIELDPROF_SYMBOLS_ELF_SYMBOLS_H
#define FIELDPROF_SYMBOLS_ELF_SYMBOLS_H

#include "server/symbols/elf_file.h"
#include "server/symbols/spans.h"

struct elf_symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* as the linker has it */
    const char *file; /* of a static function, or NULL */
    bool is_local;
    bool is_resolver; /* the code only chooses the function of this name */
};

/* Never changes once read, so threads may share it. */
struct elf_symbols {
    GArray *symbols; /* struct elf_symbol */
    /* Flat spans. A symbol owns no byte beyond its size, and of aliases the most public one owns
     * them, so that every kind of table gives a function the same name. */
    GArray *spans;
    GArray *code; /* flat spans of the executable sections */

    GPtrArray *embedded; /* private */
};

/* Reads the files (struct elf_file) of one build, which must outlive the result. */
struct elf_symbols *elf_symbols_read(const GPtrArray *files, GError **error);
void elf_symbols_free(struct elf_symbols *symbols);

typedef struct elf_symbols ElfSymbols;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfSymbols, elf_symbols_free)

static inline const struct elf_symbol *elf_symbol_of(const struct elf_symbols *symbols,
                                                     const struct span *span)
{
    return &g_array_index(symbols->symbols, struct elf_symbol, span->owner);
}

#endif
