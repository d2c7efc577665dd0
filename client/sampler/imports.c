#include "client/sampler/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT
};
#else
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT
};
#endif

struct job {
    struct import *imports;
    size_t count;
    bool restores;
};

struct image {
    uintptr_t bias;
    uintptr_t end;
    uintptr_t protected_low;
    uintptr_t protected_high;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *hash_table; /* GNU's, or NULL */
    const Elf64_Phdr *first_segment;
};

static void write_slot(const struct image *image, void **slot, void *value)
{
    uintptr_t page_size = getpagesize();
    uintptr_t page = (uintptr_t)slot & ~(page_size - 1);
    bool is_protected =
        page + page_size > image->protected_low && page + page_size <= image->protected_high;

    if (is_protected && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, page_size, PROT_READ);
}

/* A slot that somebody else has bound elsewhere is left alone. */
static void redirect(const struct image *image, const Elf64_Rela *relocation, struct import *import)
{
    void **slot = (void **)(image->bias + relocation->r_offset);
    bool is_unbound = ELF64_R_TYPE(relocation->r_info) == CALL_SLOT &&
                      (uintptr_t)*slot >= image->bias && (uintptr_t)*slot < image->end;

    if (import->original && (*slot == import->original || is_unbound))
        write_slot(image, slot, import->replacement);
}

static void visit_relocations(const struct job *job, const struct image *image,
                              const Elf64_Rela *relocations, size_t count)
{
    for (const Elf64_Rela *relocation = relocations; count--; relocation++) {
        uint32_t type = ELF64_R_TYPE(relocation->r_info);
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(relocation->r_info)];
        void **slot = (void **)(image->bias + relocation->r_offset);

        if ((type != CALL_SLOT && type != ADDRESS_SLOT) || symbol->st_shndx != SHN_UNDEF)
            continue;

        const char *name = image->names + symbol->st_name;

        for (struct import *import = job->imports; import < job->imports + job->count; import++) {
            if (job->restores && *slot == import->replacement)
                write_slot(image, slot, import->original);
            else if (!job->restores && *name == *import->name && strcmp(name, import->name) == 0)
                redirect(image, relocation, import);
        }
    }
}

/* The first of the run of symbols among which the name would be, or 0. Sets the run's length. */
static uint32_t find_chain(const uint32_t *table, const char *name, uint32_t *length)
{
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(Elf64_Addr) / sizeof *table);
    uint32_t hash = 5381;

    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;

    uint32_t first = buckets[hash % bucket_count];

    *length = first != 0;
    while (first && !(buckets[bucket_count + first - first_hashed + *length - 1] & 1))
        ++*length;
    return first;
}

/* Only the definition that the loader finds first is changed, in each of its versions. One that a
 * wrapper reaches by RTLD_NEXT must not lead back to the wrapper. */
static void redefine(const struct job *job, const struct image *image, const struct import *import)
{
    uintptr_t from = (uintptr_t)(job->restores ? import->replacement : import->original);
    uintptr_t to = (uintptr_t)(job->restores ? import->original : import->replacement);
    uint32_t length;
    Elf64_Sym *symbol =
        (Elf64_Sym *)image->symbols + find_chain(image->hash_table, import->name, &length);

    for (; length--; symbol++)
        if (image->bias + symbol->st_value == from &&
            strcmp(image->names + symbol->st_name, import->name) == 0)
            __atomic_store_n(&symbol->st_value, to - image->bias, __ATOMIC_RELEASE);
}

static void visit_definitions(const struct job *job, const struct image *image)
{
    const Elf64_Phdr *segment = image->first_segment;
    uintptr_t start = image->bias + segment->p_vaddr;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    bool is_writable = false;

    if (!image->hash_table || segment->p_flags & PF_W ||
        (uintptr_t)image->symbols - start >= segment->p_memsz)
        return;
    for (const struct import *import = job->imports; import < job->imports + job->count; import++) {
        if ((uintptr_t)import->original - start >= image->end - start)
            continue;
        if (!is_writable && mprotect((void *)start, segment->p_memsz, protection | PROT_WRITE) != 0)
            return;
        is_writable = true;
        redefine(job, image, import);
    }
    if (is_writable)
        mprotect((void *)start, segment->p_memsz, protection);
}

/* The loader has relocated these addresses, except where the dynamic section is read-only. */
static const void *address_in(const struct image *image, uintptr_t address)
{
    return (const void *)(address < image->bias ? image->bias + address : address);
}

static void visit_dynamic_section(const struct job *job, struct image *image,
                                  const Elf64_Dyn *entry)
{
    uintptr_t values[DT_JMPREL + 1] = {0};
    size_t relative_count = 0;

    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
            values[entry->d_tag] = entry->d_un.d_val;
        if (entry->d_tag == DT_RELACOUNT)
            relative_count = entry->d_un.d_val;
        if (entry->d_tag == DT_GNU_HASH)
            image->hash_table = address_in(image, entry->d_un.d_val);
    }
    image->symbols = address_in(image, values[DT_SYMTAB]);
    image->names = address_in(image, values[DT_STRTAB]);
    visit_definitions(job, image);
    if (values[DT_JMPREL])
        visit_relocations(job, image, address_in(image, values[DT_JMPREL]),
                          values[DT_PLTRELSZ] / sizeof(Elf64_Rela));
    if (values[DT_RELA] && values[DT_RELASZ] / sizeof(Elf64_Rela) > relative_count)
        visit_relocations(job, image,
                          (const Elf64_Rela *)address_in(image, values[DT_RELA]) + relative_count,
                          values[DT_RELASZ] / sizeof(Elf64_Rela) - relative_count);
}

static int visit_module(struct dl_phdr_info *info, size_t size, void *job)
{
    struct image image = {.bias = info->dlpi_addr};
    struct dl_find_object object;
    Elf64_Dyn *dynamic = NULL;

    (void)size;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = image.bias + segment->p_vaddr;

        if (segment->p_type == PT_DYNAMIC)
            dynamic = (Elf64_Dyn *)start;
        if (segment->p_type == PT_LOAD && !image.first_segment)
            image.first_segment = segment;
        if (segment->p_type == PT_LOAD)
            image.end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO) {
            image.protected_low = start;
            image.protected_high = start + segment->p_memsz;
        }
    }
    /* A module that another thread is still relocating can't be found yet. */
    if (dynamic && image.first_segment && _dl_find_object(dynamic, &object) == 0)
        visit_dynamic_section(job, &image, dynamic);
    return 0;
}

/* A fixed-address program that takes a function's address makes its own stub the definition. That
 * jumps through the very slot that is to be redirected. */
static bool is_stub(void *function)
{
    const Elf64_Sym *symbol = NULL;
    struct dl_find_object object;
    Dl_info found;

    return _dl_find_object(function, &object) == 0 && !object.dlfo_link_map->l_name[0] &&
           dladdr1(function, &found, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx == SHN_UNDEF;
}

void imports_resolve(struct import *imports, size_t count)
{
    for (struct import *import = imports; import < imports + count; import++) {
        import->original = dlsym(RTLD_DEFAULT, import->name);
        if (is_stub(import->original))
            import->original = dlsym(RTLD_NEXT, import->name);
    }
}

void imports_redirect(struct import *imports, size_t count)
{
    dl_iterate_phdr(visit_module, &(struct job){imports, count, false});
}

void imports_restore(struct import *imports, size_t count)
{
    dl_iterate_phdr(visit_module, &(struct job){imports, count, true});
}
