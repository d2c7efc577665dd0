/* The files from which one build's table is made, and how to find them. */
#ifndef FIELDPROF_SYMBOLS_SOURCES_H
#define FIELDPROF_SYMBOLS_SOURCES_H

#include "server/symbols/elf_file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum source_role {
    SOURCE_CODE,       /* the program or library, stripped or not */
    SOURCE_DEBUG,      /* its separate debug file */
    SOURCE_SUPPLEMENT, /* the dwz file */
    SOURCE_PACKAGE,    /* the .dwp file */
    SOURCE_ROLE_COUNT,
};

/* Owns its files, any of which may be NULL. All zeros is empty. */
struct symbol_sources {
    struct elf_file *files[SOURCE_ROLE_COUNT];
    /* The files came from elsewhere, so no path that they name is opened. */
    bool foreign;
};

void sources_clear(struct symbol_sources *sources);

typedef struct symbol_sources SymbolSources;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SymbolSources, sources_clear)

/* Takes over a program, library or debug file (or NULL), and keeps it unless it has a better one.
 * The caller has seen to it that the file is of the same build. */
void sources_offer(struct symbol_sources *sources, struct elf_file *file);

/* Each gives NULL if there is none. */
const char *sources_build_id(const struct symbol_sources *sources);
struct elf_file *sources_dwarf_file(const struct symbol_sources *sources);

/* The rank of the table to be made, unless split DWARF turns out to be missing. 0 for none. */
uint32_t sources_rank(const struct symbol_sources *sources);

#define NO_BUILD_ID ""

struct symbol_places {
    const char *const *folders; /* debug folders, then NULL */
    /* Or NULL. To a GPtrArray of paths, from a build id, NO_BUILD_ID or a package's base name. */
    GHashTable *paths;
};

/* Adds what the places hold for the build: by build id, and by the links in the files found. */
void sources_search(struct symbol_sources *sources, const char *build_id,
                    const struct symbol_places *places);

#endif
