#include "server/symbols/elf_symbols.h"

#include "server/formats/compression.h"
#include "server/profile/scratch_file.h"

#include <string.h>

#define MAX_MINI_DEBUG_BYTES ((size_t)512 << 20)

static void read_code_ranges(struct elf_symbols *symbols, const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
            spans_add(symbols->code, header.sh_addr, header.sh_addr + header.sh_size, 0);
}

/* The linker's stubs for calls between modules have no symbols, and would be missing for ever. */
static void add_stubs(struct elf_symbols *symbols, const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;

        const char *name = elf_file_section_name(file, &header);
        struct elf_symbol stubs = {header.sh_addr, header.sh_size, "[plt]", .is_local = true};

        if (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0)
            g_array_append_val(symbols->symbols, stubs);
    }
}

static void add_symbol(struct elf_symbols *symbols, const struct elf_file *file,
                       const GElf_Sym *entry, const char *name, const char *source)
{
    int type = GELF_ST_TYPE(entry->st_info);
    bool is_local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    /* ARM marks Thumb code in the lowest bit. */
    uint64_t mask = file->header.e_machine == EM_ARM ? ~UINT64_C(1) : UINT64_MAX;
    struct elf_symbol symbol = {
        .start = entry->st_value & mask,
        .size = entry->st_size,
        .name = name,
        /* Hidden symbols were global once, and some linkers list them after the last file. */
        .file = is_local && GELF_ST_VISIBILITY(entry->st_other) == STV_DEFAULT ? source : NULL,
        .is_local = is_local,
        .is_resolver = type == STT_GNU_IFUNC,
    };

    if ((type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && symbol.size &&
        entry->st_shndx != SHN_UNDEF && name && *name && spans_find(symbols->code, symbol.start))
        g_array_append_val(symbols->symbols, symbol);
}

static bool read_tables(struct elf_symbols *symbols, const struct elf_file *file, GError **error)
{
    GElf_Shdr header;
    GElf_Sym entry;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *data = elf_getdata(section, NULL);
        const char *source = NULL;

        if (!data)
            return refuse(error, ERROR_BAD_INPUT, "its symbol table is damaged: %s",
                          elf_errmsg(-1));
        for (int i = 0; gelf_getsym(data, i, &entry); i++) {
            const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);

            if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
                source = name;
            else
                add_symbol(symbols, file, &entry, name, source);
        }
    }
    return true;
}

/* MiniDebugInfo is an ELF file with the symbols that .dynsym lacks, compressed by xz. */
static struct elf_file *open_mini_debug(const Elf_Data *packed, GError **error)
{
    g_autoptr(GBytes) section = g_bytes_new_static(packed->d_buf, packed->d_size);
    g_autoptr(GBytes) image = unpack(section, MAX_MINI_DEBUG_BYTES, NULL);

    if (!image || image == section) {
        set_error(error, ERROR_BAD_INPUT, "its MiniDebugInfo is damaged or larger than %zu MiB",
                  MAX_MINI_DEBUG_BYTES >> 20);
        return NULL;
    }

    int fd = scratch_file(NULL, g_bytes_get_data(image, NULL), g_bytes_get_size(image), error);

    return fd < 0 ? NULL : elf_file_adopt(fd, ".gnu_debugdata", error);
}

static bool read_mini_debug(struct elf_symbols *symbols, const struct elf_file *file,
                            GError **error)
{
    const Elf_Data *packed = elf_rawdata(elf_file_find(file, ".gnu_debugdata"), NULL);

    if (!packed)
        return true;

    struct elf_file *embedded = open_mini_debug(packed, error);

    if (embedded)
        g_ptr_array_add(symbols->embedded, embedded);
    return embedded && read_tables(symbols, embedded, error);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Later ones win: inner symbols, and of aliases `malloc` over `__libc_malloc`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct elf_symbol *a = left;
    const struct elf_symbol *b = right;
    int order = COMPARE(a->start, b->start);

    order = order ? order : COMPARE(b->size, a->size);
    order = order ? order : COMPARE(b->is_resolver, a->is_resolver);
    order = order ? order : COMPARE(b->is_local, a->is_local);
    order = order ? order : COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
    order = order ? order : COMPARE(strcspn(b->name, "@"), strcspn(a->name, "@"));
    return order ? order : strcmp(b->name, a->name);
}

struct elf_symbols *elf_symbols_read(const GPtrArray *files, GError **error)
{
    g_autoptr(ElfSymbols) symbols = g_new(struct elf_symbols, 1);

    symbols->symbols = g_array_new(false, false, sizeof(struct elf_symbol));
    symbols->spans = spans_new();
    symbols->code = spans_new();
    symbols->embedded = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_free);
    for (size_t i = 0; i < files->len; i++)
        read_code_ranges(symbols, files->pdata[i]);
    spans_flatten(symbols->code);
    for (size_t i = 0; i < files->len; i++)
        if (!read_tables(symbols, files->pdata[i], error) ||
            !read_mini_debug(symbols, files->pdata[i], error))
            return NULL;
    if (symbols->symbols->len)
        add_stubs(symbols, files->pdata[0]);
    g_array_sort(symbols->symbols, compare_symbols);
    for (uint32_t i = 0; i < symbols->symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(symbols->symbols, struct elf_symbol, i);

        spans_add(symbols->spans, symbol->start, symbol->start + symbol->size, i);
    }
    spans_flatten(symbols->spans);
    return g_steal_pointer(&symbols);
}

void elf_symbols_free(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->symbols);
    g_array_unref(symbols->spans);
    g_array_unref(symbols->code);
    g_ptr_array_unref(symbols->embedded);
    g_free(symbols);
}
