#include "server/symbols/elf_file.h"

#include "proto/code_id.h"
#include "server/profile/hex.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *hexadecimal(const uint8_t *bytes, size_t size)
{
    return hex_encode(bytes, size, g_malloc(2 * size + 1));
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *section)
{
    size_t names = 0;

    elf_getshdrstrndx(file->elf, &names);
    return elf_strptr(file->elf, names, section->sh_name) ?: "";
}

Elf_Scn *elf_file_find(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS && header.sh_size &&
            strcmp(elf_file_section_name(file, &header), name) == 0)
            return section;
    return NULL;
}

Elf_Scn *elf_file_find_debug(const struct elf_file *file, const char *name)
{
    g_autofree char *plain = g_strconcat(".debug_", name, NULL);
    g_autofree char *compressed = g_strconcat(".zdebug_", name, NULL);
    Elf_Scn *section = elf_file_find(file, plain);

    return section ? section : elf_file_find(file, compressed);
}

struct cursor elf_file_section(const struct elf_file *file, const char *name)
{
    const Elf_Data *data = elf_rawdata(elf_file_find(file, name), NULL);
    const uint8_t *bytes = data ? data->d_buf : (const uint8_t *)"";

    return (struct cursor){
        .at = bytes,
        .end = bytes + (data ? data->d_size : 0),
        .big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB,
    };
}

static bool check_inside(const struct elf_file *file, uint64_t offset, uint64_t size,
                         GError **error)
{
    if (offset <= file->size && size <= file->size - offset)
        return true;
    return refuse(error, ERROR_BAD_INPUT,
                  "the ELF file is cut short or damaged: parts of it lie beyond its %zu bytes",
                  file->size);
}

GBytes *elf_file_slice(struct elf_file *file, uint64_t offset, uint64_t size, GError **error)
{
    if (!check_inside(file, offset, size, error))
        return NULL;
    if (!file->mapping) {
        g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file->fd, false, NULL);

        if (!mapped) {
            set_error(error, ERROR_UNAVAILABLE, "the file can't be mapped into memory");
            return NULL;
        }
        file->mapping = g_mapped_file_get_bytes(mapped);
    }
    return g_bytes_new_from_bytes(file->mapping, offset, size);
}

static void note_symbols(struct elf_file *file, enum symbol_quality quality, size_t count)
{
    if (quality > file->symbol_quality) {
        file->symbol_quality = quality;
        file->symbol_count = count;
    }
}

/* Most stripped programs export none, and are not worth converting. */
static bool exports_a_function(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;

    for (int i = 0; gelf_getsym(data, i, &entry); i++)
        if (entry.st_shndx != SHN_UNDEF && entry.st_size &&
            GELF_ST_TYPE(entry.st_info) != STT_OBJECT)
            return true;
    return false;
}

static bool survey_sections(struct elf_file *file, GError **error)
{
    size_t symbol_size = gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    GElf_Shdr header;

    if (!check_inside(file, file->header.e_shoff,
                      (uint64_t)file->header.e_shnum * file->header.e_shentsize, error))
        return false;
    file->has_code = file->describes_code = !file->header.e_shoff;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            return refuse(error, ERROR_BAD_INPUT, "the ELF file is damaged: %s", elf_errmsg(-1));
        file->describes_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
        if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL)
            continue;
        if (!check_inside(file, header.sh_offset, header.sh_size, error))
            return false;
        file->has_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
        if (header.sh_type == SHT_SYMTAB ||
            (header.sh_type == SHT_DYNSYM && exports_a_function(section)))
            note_symbols(file, header.sh_type == SHT_SYMTAB ? QUALITY_SYMBOLS : QUALITY_EXPORTS,
                         header.sh_size / symbol_size);
    }
    if (elf_file_find(file, ".gnu_debugdata"))
        note_symbols(file, QUALITY_MINI_DEBUG, 0);
    file->has_dwarf = elf_file_find_debug(file, "info");
    return true;
}

static bool hash_code(struct elf_file *file, GError **error)
{
    struct code_id id = {0};
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) || !segment.p_filesz)
            continue;

        g_autoptr(GBytes) code = elf_file_slice(file, segment.p_offset, segment.p_filesz, error);

        if (!code)
            return false;
        code_id_add_segment(&id, g_bytes_get_data(code, NULL), segment.p_filesz, segment.p_offset);
    }
    file->build_id = hexadecimal(id.hash.digest, sizeof id.hash.digest);
    return true;
}

/* Given an id whose length is no multiple of four, linkers don't pad its note, and libelf passes
 * that over. The reporter does not. */
static ssize_t find_unpadded_id(const struct elf_file *file, const void **id)
{
    struct cursor note = elf_file_section(file, ".note.gnu.build-id");

    cursor_skip(&note, sizeof(Elf32_Word));

    uint64_t size = cursor_number(&note, sizeof(Elf32_Word));

    cursor_skip(&note, sizeof(Elf32_Word) + sizeof ELF_NOTE_GNU);
    *id = cursor_take(&note, size).at;
    return note.failed ? 0 : (ssize_t)size;
}

static bool identify(struct elf_file *file, GError **error)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

    if (size <= 0)
        size = find_unpadded_id(file, &id);
    if (size > MAX_BUILD_ID_BYTES)
        return refuse(error, ERROR_BAD_INPUT, "its build id is longer than %d bytes",
                      MAX_BUILD_ID_BYTES);
    file->has_gnu_id = size > 0;
    if (file->has_gnu_id)
        file->build_id = hexadecimal(id, size);
    return file->has_gnu_id || !file->has_code || hash_code(file, error);
}

static char *id_text(struct cursor id)
{
    size_t size = cursor_left(&id);

    return !id.failed && size && size <= MAX_BUILD_ID_BYTES ? hexadecimal(id.at, size) : NULL;
}

/* GNU's link is a path and a build id. DWARF 5's is a version, a flag, a path and a checksum; the
 * supplement has one too, flagged, and that checksum then stands for its build id. */
static void read_supplement_link(struct elf_file *file)
{
    struct cursor link = elf_file_section(file, ".gnu_debugaltlink");
    bool is_standard = !cursor_left(&link);

    if (is_standard)
        link = cursor_from(elf_file_section(file, ".debug_sup"), sizeof(uint16_t));

    bool is_supplement = is_standard && cursor_number(&link, 1);

    file->supplement_path = cursor_text(&link);
    if (is_standard)
        link = cursor_take(&link, cursor_unsigned(&link));
    if (!is_supplement)
        file->supplement_id = id_text(link);
    else if (!file->build_id && !file->describes_code)
        file->build_id = id_text(link);
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static bool read_header(struct elf_file *file, GError **error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stat status;
    char magic[SELFMAG];

    if (fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(error, ERROR_UNPROCESSABLE, "this is not a regular file");
    if (pread(file->fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return refuse(error, ERROR_UNPROCESSABLE, "this is not an ELF file");
    pthread_once(&once, start_libelf);
    file->size = status.st_size;
    file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
    if (!gelf_getehdr(file->elf, &file->header))
        return refuse(error, ERROR_BAD_INPUT, "the ELF file's header is cut short or damaged");
    return true;
}

struct elf_file *elf_file_adopt(int fd, const char *path, GError **error)
{
    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);

    file->fd = fd;
    file->path = g_strdup(path);
    if (!read_header(file, error) || !survey_sections(file, error))
        return NULL;
    if (file->header.e_type == ET_CORE || (file->header.e_type == ET_REL && file->describes_code)) {
        set_error(error, ERROR_UNPROCESSABLE, "this is %s, not a program or a shared library",
                  file->header.e_type == ET_CORE ? "a core dump" : "an object file");
        return NULL;
    }
    if (file->header.e_type == ET_REL)
        file->has_code = file->describes_code = false;
    if (!identify(file, error))
        return NULL;
    read_supplement_link(file);
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_open(const char *path, GError **error)
{
    /* Opening a FIFO would otherwise wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd >= 0)
        return elf_file_adopt(fd, path, error);
    set_error(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_BAD_INPUT, "%s", g_strerror(errno));
    return NULL;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    g_bytes_unref(file->mapping);
    elf_end(file->elf);
    close(file->fd);
    g_free(file->supplement_id);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}
