#include "server/symbols/convert.h"

#include "server/symbols/builder.h"
#include "server/symbols/dwarf_reader.h"

/* objcopy closes up the offsets in a debug file's program headers. Linkers put each segment at the
 * first offset that suits its address, so they can be worked out again, up to the first writable
 * segment: how much of that was in the file is lost. */
static bool restore_offset(GElf_Phdr *segment, uint64_t *file_end)
{
    if (segment->p_flags & PF_W)
        return false;
    segment->p_offset = *file_end + (segment->p_vaddr - *file_end) % MAX(segment->p_align, 1);
    *file_end = segment->p_offset + segment->p_memsz;
    return true;
}

static GArray *read_segments(const struct elf_file *file)
{
    GArray *segments = g_array_new(false, false, sizeof(struct table_segment));
    uint64_t file_end = 0;
    GElf_Phdr header;

    for (int i = 0; segments->len < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (!file->has_code && !restore_offset(&header, &file_end))
            break;

        struct table_segment segment = {header.p_offset, header.p_vaddr, header.p_memsz};

        if (header.p_flags & PF_X)
            g_array_append_val(segments, segment);
    }
    return segments;
}

static bool check_identity(const struct symbol_sources *sources, GError **error)
{
    if (!sources->files[SOURCE_CODE] && !sources->files[SOURCE_DEBUG])
        return refuse(error, ERROR_UNPROCESSABLE,
                      "it describes no code; a dwz, .dwo or .dwp file is added by `fieldprof "
                      "symbols add`, together with the file that refers to it");
    if (!sources_build_id(sources))
        return refuse(error, ERROR_UNPROCESSABLE,
                      "this debug file has no build id: give `fieldprof symbols add` the program "
                      "that links to it too, or link with -Wl,--build-id");
    return true;
}

GBytes *symbols_convert(const struct symbol_sources *sources, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();

    if (!check_identity(sources, error))
        return NULL;
    for (int role = SOURCE_CODE; role <= SOURCE_DEBUG; role++)
        if (sources->files[role])
            g_ptr_array_add(files, sources->files[role]);

    g_autoptr(ElfSymbols) symbols = elf_symbols_read(files, error);

    if (!symbols)
        return NULL;

    g_autoptr(TableBuilder) builder = builder_new(symbols);
    g_autoptr(GArray) segments = read_segments(files->pdata[0]);
    uint32_t rank = sources_rank(sources);
    bool whole = true;

    if (sources_dwarf_file(sources) && !dwarf_read(sources, symbols, builder, &whole, error))
        return NULL;
    if (!whole)
        rank = rank_with_quality(rank, QUALITY_PARTIAL_DWARF);
    return builder_finish(builder, sources_build_id(sources), rank, segments, error);
}
