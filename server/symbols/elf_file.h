/* An ELF file of any architecture: which build it belongs to, and what symbols it offers. */
#ifndef FIELDPROF_SYMBOLS_ELF_FILE_H
#define FIELDPROF_SYMBOLS_ELF_FILE_H

#include "server/symbols/cursor.h"
#include "server/symbols/table.h"

#include <gelf.h>

/* For one thread at a time. */
struct elf_file {
    char *path;
    int fd;
    size_t size;
    Elf *elf;
    GElf_Ehdr header;
    /* The GNU build id, else the id of its code. NULL for a debug file that has neither. */
    char *build_id;
    bool has_gnu_id;
    bool has_code;       /* false for a separate debug file */
    bool describes_code; /* false for a dwz file, a .dwo file or a package */
    bool has_dwarf;
    char *supplement_id; /* of the dwz file that its DWARF refers to, or NULL */
    const char *supplement_path;
    enum symbol_quality symbol_quality; /* leaving DWARF aside */
    size_t symbol_count;

    GBytes *mapping; /* private */
};

/* Fails with ERROR_NOT_FOUND if there is no such file, and with ERROR_UNPROCESSABLE if it is no
 * ELF file, or one of a kind that never runs. Messages don't repeat the path. */
struct elf_file *elf_file_open(const char *path, GError **error);

/* The same for an open file, which it takes over even if it fails. */
struct elf_file *elf_file_adopt(int fd, const char *path, GError **error);
void elf_file_free(struct elf_file *file);

typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* "" if it has none. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *section);

/* The section of this name, or NULL if there is none with content. */
Elf_Scn *elf_file_find(const struct elf_file *file, const char *name);

/* The same for ".debug_NAME" or ".zdebug_NAME". */
Elf_Scn *elf_file_find_debug(const struct elf_file *file, const char *name);

/* The bytes of the section of this name, as they are in the file; none if it has no such. */
struct cursor elf_file_section(const struct elf_file *file, const char *name);

/* Part of the file, mapped; it outlives `file`. */
GBytes *elf_file_slice(struct elf_file *file, uint64_t offset, uint64_t size, GError **error);

#endif
