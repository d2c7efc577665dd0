/* SIGNAL CONTEXT. */
#include "client/unwind/elf_image.h"

#include <elf.h>

#include "client/unwind/stack.h"

/* The four bytes of a name, as one little-endian word. */
#define NOTE_NAME_GNU 0x00554e47
#define ELF_MAGIC 0x464c457f

static uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(struct module *module, struct reader *memory, uintptr_t bias,
                          const Elf64_Phdr *segment)
{
    uintptr_t alignment = segment->p_align == 8 ? 8 : 4;
    struct {
        Elf64_Nhdr header;
        uint32_t name;
    } note;

    for (uintptr_t at = segment->p_vaddr;
         at + sizeof note <= segment->p_vaddr + segment->p_filesz &&
         reader_read(memory, bias + at, &note, sizeof note);) {
        uintptr_t content = align_up(at + sizeof note.header + note.header.n_namesz, alignment);
        uint32_t size = note.header.n_descsz;

        if (note.header.n_type == NT_GNU_BUILD_ID && note.name == NOTE_NAME_GNU &&
            size <= LONGEST_BUILD_ID &&
            reader_read(memory, bias + content, module->build_id, size)) {
            module->build_id_address = content;
            module->build_id_size = size;
            return;
        }
        at = align_up(content + size, alignment);
    }
}

static void add_loaded_segment(struct module *module, const Elf64_Phdr *segment)
{
    struct address_range range = {segment->p_vaddr, segment->p_vaddr + segment->p_filesz};
    bool is_readable = segment->p_flags & PF_R;

    if (!module->size)
        module->header = segment->p_vaddr - segment->p_offset;
    module->size = segment->p_vaddr + segment->p_memsz - module->header;
    if (segment->p_flags & PF_X) {
        module->code_is_readable = is_readable && !module->code.high;
        if (!module->code.high)
            module->code.low = range.low;
        module->code.high = range.high;
    }
    if (is_readable && module->frame_index >= range.low && module->frame_index < range.high)
        module->tables = range;
}

bool elf_image_describe(struct module *module, struct reader *memory, uintptr_t bias,
                        uintptr_t headers, unsigned header_count)
{
    Elf64_Phdr segment;

    for (unsigned i = 0; i < header_count; i++) {
        if (!reader_read(memory, headers + i * sizeof segment, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_GNU_EH_FRAME)
            module->frame_index = segment.p_vaddr;
        if (segment.p_type == PT_NOTE && !module->build_id_size)
            find_build_id(module, memory, bias, &segment);
    }
    for (unsigned i = 0; i < header_count; i++)
        if (reader_read(memory, headers + i * sizeof segment, &segment, sizeof segment) &&
            segment.p_type == PT_LOAD)
            add_loaded_segment(module, &segment);
    return module->code.high > module->code.low && !frame_module(module->code.high);
}

bool elf_image_describe_at(struct module *module, struct reader *memory, uintptr_t start)
{
    uint32_t magic;
    uint64_t headers;
    uint16_t count;
    Elf64_Phdr segment;

    if (!reader_read(memory, start, &magic, sizeof magic) || magic != ELF_MAGIC ||
        !reader_read(memory, start + offsetof(Elf64_Ehdr, e_phoff), &headers, sizeof headers) ||
        !reader_read(memory, start + offsetof(Elf64_Ehdr, e_phnum), &count, sizeof count))
        return false;
    headers += start;
    for (unsigned i = 0; i < count; i++)
        if (reader_read(memory, headers + i * sizeof segment, &segment, sizeof segment) &&
            segment.p_type == PT_LOAD)
            return elf_image_describe(module, memory, start - (segment.p_vaddr - segment.p_offset),
                                      headers, count);
    return false;
}
