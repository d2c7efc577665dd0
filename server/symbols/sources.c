#include "server/symbols/sources.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

void sources_clear(struct symbol_sources *sources)
{
    for (int role = 0; role < SOURCE_ROLE_COUNT; role++)
        g_clear_pointer(&sources->files[role], elf_file_free);
}

static uint32_t symbols_rank(const struct elf_file *file)
{
    return file ? symbol_rank(file->symbol_quality, file->symbol_count) : 0;
}

static bool is_better(const struct elf_file *file, const struct elf_file *other)
{
    return file->has_dwarf != other->has_dwarf ? file->has_dwarf
                                               : symbols_rank(file) > symbols_rank(other);
}

void sources_offer(struct symbol_sources *sources, struct elf_file *file)
{
    struct elf_file **place = &sources->files[file && file->has_code ? SOURCE_CODE : SOURCE_DEBUG];

    if (file && file->describes_code && (!*place || is_better(file, *place))) {
        elf_file_free(*place);
        *place = file;
    } else {
        elf_file_free(file);
    }
}

const char *sources_build_id(const struct symbol_sources *sources)
{
    const struct elf_file *file =
        sources->files[sources->files[SOURCE_CODE] ? SOURCE_CODE : SOURCE_DEBUG];

    return file ? file->build_id : NULL;
}

struct elf_file *sources_dwarf_file(const struct symbol_sources *sources)
{
    for (int role = SOURCE_CODE; role <= SOURCE_DEBUG; role++)
        if (sources->files[role] && sources->files[role]->has_dwarf)
            return sources->files[role];
    return NULL;
}

uint32_t sources_rank(const struct symbol_sources *sources)
{
    const struct elf_file *dwarf = sources_dwarf_file(sources);
    uint32_t rank =
        MAX(symbols_rank(sources->files[SOURCE_CODE]), symbols_rank(sources->files[SOURCE_DEBUG]));

    if (!dwarf)
        return rank;
    return rank_with_quality(rank, dwarf->supplement_id && !sources->files[SOURCE_SUPPLEMENT]
                                       ? QUALITY_PARTIAL_DWARF
                                       : QUALITY_DWARF);
}

static GPtrArray *paths_by_id(const struct symbol_places *places, const char *build_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *known = places->paths ? g_hash_table_lookup(places->paths, build_id) : NULL;

    for (size_t i = 0; known && i < known->len; i++)
        g_ptr_array_add(paths, g_strdup(known->pdata[i]));
    /* An upload chooses the id, so it becomes part of a path only if it is hexadecimal. */
    for (const char *const *folder = places->folders; *folder && is_build_id(build_id); folder++) {
        char *stem = g_strdup_printf("%s/.build-id/%.2s/%s", *folder, build_id, build_id + 2);

        g_ptr_array_add(paths, g_strconcat(stem, ".debug", NULL));
        g_ptr_array_add(paths, stem);
    }
    return paths;
}

static struct elf_file *open_build(const char *path, const char *build_id)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);

    return file && g_strcmp0(file->build_id, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

static char *real_folder(const struct elf_file *file)
{
    g_autofree char *path = realpath(file->path, NULL);

    return g_path_get_dirname(path ? path : file->path);
}

/* A debug file can't show the id of code that it doesn't hold; the link's checksum stands in. */
static struct elf_file *open_by_checksum(const char *path, uint32_t checksum)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    g_autoptr(GBytes) bytes = file ? elf_file_slice(file, 0, file->size, NULL) : NULL;

    return bytes && libdeflate_crc32(0, g_bytes_get_data(bytes, NULL), file->size) == checksum
               ? g_steal_pointer(&file)
               : NULL;
}

/* Looks where GDB does: beside the file, in .debug there, and under each debug folder. */
static void follow_debug_link(struct symbol_sources *sources, const struct symbol_places *places)
{
    const struct elf_file *code = sources->files[SOURCE_CODE];
    GElf_Word checksum = 0;
    const char *name = code ? dwelf_elf_gnu_debuglink(code->elf, &checksum) : NULL;

    if (!name)
        return;

    g_autofree char *folder = real_folder(code);
    g_autofree char *build_id = code->has_gnu_id ? g_strdup(code->build_id) : NULL;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
    for (const char *const *root = places->folders; *root; root++)
        g_ptr_array_add(paths, g_build_filename(*root, folder, name, NULL));
    g_ptr_array_extend_and_steal(paths, paths_by_id(places, NO_BUILD_ID));
    for (size_t i = 0; i < paths->len && !sources_dwarf_file(sources); i++)
        sources_offer(sources, build_id ? open_build(paths->pdata[i], build_id)
                                        : open_by_checksum(paths->pdata[i], checksum));
}

static void find_supplement(struct symbol_sources *sources, const struct elf_file *dwarf,
                            const struct symbol_places *places)
{
    g_autoptr(GPtrArray) paths = paths_by_id(places, dwarf->supplement_id);
    const char *named = dwarf->supplement_path;

    if (!sources->foreign) {
        g_autofree char *folder = real_folder(dwarf);
        g_autofree char *base_name = g_path_get_basename(named);

        g_ptr_array_add(paths, g_build_filename(*named == '/' ? "/" : folder, named, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, base_name, NULL));
        for (const char *const *root = places->folders;
             *root && g_str_has_prefix(named, SYSTEM_DEBUG_FOLDER "/"); root++)
            g_ptr_array_add(paths, g_strconcat(*root, named + strlen(SYSTEM_DEBUG_FOLDER), NULL));
    }
    for (size_t i = 0; i < paths->len && !sources->files[SOURCE_SUPPLEMENT]; i++)
        sources->files[SOURCE_SUPPLEMENT] = open_build(paths->pdata[i], dwarf->supplement_id);
}

/* A package has no build id. Its units carry ids of their own, so a wrong one names nothing. */
static void find_package(struct symbol_sources *sources, const char *path,
                         const struct symbol_places *places)
{
    g_autofree char *appended = g_strconcat(path, ".dwp", NULL);
    g_autofree char *base_name = g_path_get_basename(appended);
    g_autoptr(GPtrArray) paths = paths_by_id(places, base_name);

    g_ptr_array_insert(paths, 0, g_steal_pointer(&appended));
    for (size_t i = 0; i < paths->len && !sources->files[SOURCE_PACKAGE]; i++)
        sources->files[SOURCE_PACKAGE] = elf_file_open(paths->pdata[i], NULL);
    if (g_str_has_suffix(path, ".debug")) {
        g_autofree char *stem = g_strndup(path, strlen(path) - strlen(".debug"));

        find_package(sources, stem, places);
    }
}

void sources_search(struct symbol_sources *sources, const char *build_id,
                    const struct symbol_places *places)
{
    g_autoptr(GPtrArray) paths = paths_by_id(places, build_id);

    for (size_t i = 0; i < paths->len; i++)
        sources_offer(sources, open_build(paths->pdata[i], build_id));
    if (!sources->foreign && !sources_dwarf_file(sources))
        follow_debug_link(sources, places);

    const struct elf_file *dwarf = sources_dwarf_file(sources);

    if (dwarf && dwarf->supplement_id)
        find_supplement(sources, dwarf, places);
    for (int role = SOURCE_CODE; dwarf && role <= SOURCE_DEBUG; role++)
        if (sources->files[role])
            find_package(sources, sources->files[role]->path, places);
    for (size_t i = 0; dwarf && i < paths->len; i++)
        find_package(sources, paths->pdata[i], places);
}
