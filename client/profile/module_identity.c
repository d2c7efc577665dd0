#include "client/profile/module_identity.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/base/array.h"
#include "client/unwind/copier.h"
#include "client/unwind/modules.h"
#include "proto/code_id.h"

static struct stand_in {
    struct code_id id;
    bool is_known;
} stand_ins[MOST_MODULES];

static uint32_t caught_up;

static bool hash_segment(struct code_id *id, const struct mapping *mapping,
                         const Elf64_Phdr *segment)
{
    uintptr_t start = mapping->bias + segment->p_vaddr;

    if (mapping->is_permanent && segment->p_flags & PF_R) {
        code_id_add_segment(id, (const unsigned char *)start, segment->p_filesz, segment->p_offset);
        return true;
    }

    unsigned char *copy = pages_map(segment->p_filesz);
    bool succeeded = copy && copier_copy(copy, start, segment->p_filesz);

    if (succeeded)
        code_id_add_segment(id, copy, segment->p_filesz, segment->p_offset);
    pages_unmap(copy, segment->p_filesz);
    return succeeded;
}

static bool hash_code(uint32_t number, struct code_id *id)
{
    const struct module *module = modules_get(number);
    struct copier copier;
    struct reader memory = copier_reader(&copier);
    struct mapping mapping;
    Elf64_Ehdr header;
    Elf64_Phdr segment;

    *id = (struct code_id){0};
    if (!modules_find(module->latest_bias + module->code.low, VANTAGE_OUTSIDE, &memory, &mapping) ||
        mapping.number != number ||
        !reader_read(&memory, mapping.bias + module->header, &header, sizeof header))
        return false;

    uintptr_t segments = mapping.bias + module->header + header.e_phoff;

    for (unsigned i = 0; i < header.e_phnum; i++) {
        if (!reader_read(&memory, segments + i * sizeof segment, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            !hash_segment(id, &mapping, &segment))
            return false;
    }
    return mapping_is_current(&mapping, &memory);
}

static void find_stand_in(uint32_t number)
{
    struct stand_in *stand_in = &stand_ins[number - 1];

    if (!modules_get(number)->build_id_size && !stand_in->is_known)
        stand_in->is_known = hash_code(number, &stand_in->id);
}

void module_identity_catch_up(void)
{
    while (caught_up < MOST_MODULES && modules_get(caught_up + 1)->is_ready)
        if (!modules_get(++caught_up)->is_permanent)
            find_stand_in(caught_up);
}

static const char *program_path(void)
{
    static const char deleted[] = " (deleted)";
    static char path[PATH_MAX];

    if (!path[0] && readlink("/proc/thread-self/exe", path, sizeof path - 1) > 0) {
        size_t size = strlen(path);

        if (size > strlen(deleted) && strcmp(path + size - strlen(deleted), deleted) == 0)
            path[size - strlen(deleted)] = '\0';
    }
    return path;
}

static const char *path_of(uint32_t number)
{
    const char *path = modules_get(number)->path;

    return path[0] ? path : program_path();
}

/* The loader keeps a path as the host gave it. A relative one holds unless the host has moved. */
bool module_identity_locate(uint32_t number, char path[PATH_MAX])
{
    const char *given = path_of(number);
    size_t used = 0;

    if (!strchr(given, '/') || (given[0] != '/' && !getcwd(path, PATH_MAX)))
        return false;
    if (given[0] != '/')
        used = strlen(path);
    return (size_t)snprintf(path + used, PATH_MAX - used, "%s%s", used ? "/" : "", given) <
           PATH_MAX - used;
}

void module_identity_export(uint32_t number, Fieldprof__Wire__Module *message)
{
    const struct module *module = modules_get(number);
    const char *path = path_of(number);
    const char *name = basename(path[0] ? path : program_invocation_short_name);
    struct stand_in *stand_in = &stand_ins[number - 1];

    find_stand_in(number);
    message->name = (ProtobufCBinaryData){strlen(name), (uint8_t *)name};
    if (module->build_id_size)
        message->build_id =
            (ProtobufCBinaryData){module->build_id_size, (uint8_t *)module->build_id};
    else if (stand_in->is_known)
        message->build_id = (ProtobufCBinaryData){sizeof stand_in->id, (uint8_t *)&stand_in->id};
}
