#include "server/symbols/dwarf_sections.h"

#include "server/symbols/workers.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which glibc's header has from 2.37. */
#define COMPRESSION_ZSTD 2
/* The older .zdebug sections start with this and their size. */
#define ZDEBUG_MAGIC "ZLIB"
/* Deflate can't shrink anything further, and real DWARF stays under 30. */
#define MAX_COMPRESSION_RATIO 1032

static const char *const section_names[SECTION_COUNT] = {
    "info",     "line",     "str",         "abbrev", "ranges",
    "rnglists", "line_str", "str_offsets", "addr",   "cu_index",
};

struct packing {
    uint32_t method; /* 0 for none */
    uint64_t size;
};

struct unpacking {
    struct dwarf_sections *sections;
    struct packing packings[SECTION_COUNT];
    atomic_int next;
};

bool refuse_dwarf(GError **error, const char *what)
{
    return refuse(error, ERROR_BAD_INPUT, "its DWARF is damaged: %s", what ?: dwarf_errmsg(-1));
}

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;

    return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number = 0;

    return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : 0;
}

static void hold(struct dwarf_sections *sections, enum dwarf_section which, GBytes *bytes)
{
    size_t size = 0;
    const uint8_t *data = g_bytes_get_data(bytes, &size);

    g_bytes_unref(sections->owned[which]);
    sections->owned[which] = bytes;
    sections->data[which] = (struct cursor){
        .at = data,
        .end = data + size,
        .big_endian = sections->file->header.e_ident[EI_DATA] == ELFDATA2MSB,
    };
}

/* Reads past the header of a compressed section. */
static struct packing read_packing(struct cursor *data, const struct elf_file *file,
                                   const GElf_Shdr *header)
{
    size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    struct packing packing = {0};

    if (header->sh_flags & SHF_COMPRESSED) {
        struct cursor method = cursor_take(data, word);

        packing.method = cursor_number(&method, sizeof(Elf32_Word)) ?: UINT32_MAX;
        packing.size = cursor_number(data, word);
        cursor_skip(data, word);
    } else if (g_str_has_prefix(elf_file_section_name(file, header), ".z")) {
        struct cursor size =
            cursor_from(cursor_take(data, strlen(ZDEBUG_MAGIC) + 8), strlen(ZDEBUG_MAGIC));

        size.big_endian = true;
        packing = (struct packing){ELFCOMPRESS_ZLIB, cursor_number(&size, 8)};
    }
    return packing;
}

static bool expand(struct cursor packed, struct packing packing, void *out)
{
    if (packing.method == COMPRESSION_ZSTD)
        return ZSTD_decompress(out, packing.size, packed.at, cursor_left(&packed)) == packing.size;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && packing.method == ELFCOMPRESS_ZLIB &&
                libdeflate_zlib_decompress(inflater, packed.at, cursor_left(&packed), out,
                                           packing.size, NULL) == LIBDEFLATE_SUCCESS;

    libdeflate_free_decompressor(inflater);
    return done;
}

static bool unpack_sections(void *context, GError **error)
{
    struct unpacking *unpacking = context;

    for (int which = 0; (which = atomic_fetch_add(&unpacking->next, 1)) < SECTION_COUNT;) {
        struct packing packing = unpacking->packings[which];
        struct cursor packed = unpacking->sections->data[which];

        if (!packing.method)
            continue;

        bool plausible = packing.size / MAX_COMPRESSION_RATIO <= cursor_left(&packed);
        g_autofree void *out = plausible ? g_try_malloc(MAX(packing.size, 1)) : NULL;

        if (!out)
            return refuse(error, ERROR_TOO_LARGE,
                          "its section .debug_%s is damaged or too large: it unpacks to "
                          "%" G_GUINT64_FORMAT " MiB",
                          section_names[which], packing.size >> 20);
        if (!expand(packed, packing, out))
            return refuse(error, ERROR_BAD_INPUT, "its compressed section .debug_%s is damaged",
                          section_names[which]);
        hold(unpacking->sections, which, g_bytes_new_take(g_steal_pointer(&out), packing.size));
    }
    return true;
}

bool dwarf_sections_load(struct dwarf_sections *sections, struct elf_file *file, bool split,
                         GError **error)
{
    struct unpacking unpacking = {.sections = sections};
    size_t packed_count = 0;
    GElf_Shdr header;

    sections->file = file;
    for (int which = 0; which < SECTION_COUNT; which++) {
        g_autofree char *name = g_strconcat(section_names[which],
                                            split && which != SECTION_CU_INDEX ? ".dwo" : "", NULL);

        if (!gelf_getshdr(elf_file_find_debug(file, name), &header))
            continue;

        GBytes *bytes = elf_file_slice(file, header.sh_offset, header.sh_size, error);

        if (!bytes)
            return false;
        hold(sections, which, bytes);
        unpacking.packings[which] = read_packing(&sections->data[which], file, &header);
        packed_count += unpacking.packings[which].method != 0;
    }
    return run_workers(packed_count, unpack_sections, &unpacking, error);
}

void dwarf_sections_clear(struct dwarf_sections *sections)
{
    for (int which = 0; which < SECTION_COUNT; which++)
        g_bytes_unref(sections->owned[which]);
    *sections = (struct dwarf_sections){0};
}

static bool add_section(Elf *elf, size_t name, uint32_t type, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    GElf_Shdr header = {.sh_name = name, .sh_type = type, .sh_size = size};

    if (!data)
        return false;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    return gelf_update_shdr(section, &header);
}

/* An ELF file that is never written, whose sections point at ours. */
static bool fill_image(Elf *elf, const struct dwarf_sections *sections)
{
    /* In the order of enum dwarf_section, without the index, which is ours to read. */
    static const char names[] =
        "\0.debug_info\0.debug_line\0.debug_str\0.debug_abbrev\0.debug_ranges\0.debug_rnglists"
        "\0.debug_line_str\0.debug_str_offsets\0.debug_addr";
    GElf_Ehdr header = {.e_shstrndx = 1};
    int which = 0;

    memcpy(header.e_ident, sections->file->header.e_ident, EI_NIDENT);
    if (!gelf_newehdr(elf, header.e_ident[EI_CLASS]) || !gelf_update_ehdr(elf, &header) ||
        !add_section(elf, 0, SHT_STRTAB, names, sizeof names))
        return false;
    for (size_t name = 1; name < sizeof names; name += strlen(names + name) + 1) {
        const struct cursor *data = &sections->data[which++];

        if (cursor_left(data) && !add_section(elf, name, SHT_PROGBITS, data->at, cursor_left(data)))
            return false;
    }
    return true;
}

static bool is_terminated(const struct cursor *text)
{
    return !cursor_left(text) || text->end[-1] == '\0';
}

bool dwarf_view_open(struct dwarf_view *view, const struct dwarf_sections *sections, GError **error)
{
    if (!is_terminated(&sections->data[SECTION_STR]) ||
        !is_terminated(&sections->data[SECTION_LINE_STR]))
        return refuse_dwarf(error, "its last string has no end");
    view->elf = elf_begin(sections->file->fd, ELF_C_WRITE, NULL);
    if (!fill_image(view->elf, sections))
        return refuse(error, ERROR_INTERNAL, "libelf failed: %s", elf_errmsg(-1));
    view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
    return view->dwarf || refuse_dwarf(error, NULL);
}

void dwarf_view_close(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    *view = (struct dwarf_view){0};
}
