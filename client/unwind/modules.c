/* SIGNAL CONTEXT, except modules_start(). */
#include "client/unwind/modules.h"

#include <dlfcn.h>
#include <link.h>

#include "client/base/map.h"
#include "client/unwind/elf_image.h"

#define MOST_PERMANENT 512
#define PLACE_BITS 10
#define PATH_POOL_SIZE (512 * 1024)
#define LONGEST_PATH 4096

/* Append only. Two threads that meet a module at once may each add it, which does no harm. */
static struct module modules[MOST_MODULES];
static atomic_uint module_count;

static char path_pool[PATH_POOL_SIZE];
static atomic_size_t path_pool_used;

/* Sorted by address. */
static struct mapping permanent[MOST_PERMANENT];
static atomic_uint permanent_count;

/* By hash of a load address: the module last seen there. */
static _Atomic uint16_t places[1 << PLACE_BITS];
static atomic_bool were_replaced;

const struct module *modules_get(uint32_t number)
{
    return &modules[number - 1];
}

bool modules_were_replaced(void)
{
    return were_replaced;
}

/* Returns the text's size with its NUL, or 0. */
static size_t hash_path(struct reader *memory, uintptr_t path, uint64_t *hash)
{
    char letter;

    *hash = 0;
    for (size_t i = 0; i < LONGEST_PATH && reader_read(memory, path + i, &letter, 1); i++) {
        if (!letter)
            return i + 1;
        *hash = scramble(*hash ^ (unsigned char)letter);
    }
    return 0;
}

static const char *keep_path(struct reader *memory, uintptr_t path, size_t size)
{
    size_t start = atomic_fetch_add(&path_pool_used, size);

    if (start + size > PATH_POOL_SIZE || !reader_read(memory, path, path_pool + start, size - 1))
        return NULL;
    return path_pool + start;
}

static bool same_bytes(const uint8_t *a, const uint8_t *b, size_t size)
{
    uint8_t difference = 0;

    for (size_t i = 0; i < size; i++)
        difference |= a[i] ^ b[i];
    return !difference;
}

static bool same_module(const struct module *a, const struct module *b)
{
    return a->path_hash == b->path_hash && a->size == b->size && a->code.high == b->code.high &&
           a->frame_index == b->frame_index && a->build_id_size == b->build_id_size &&
           same_bytes(a->build_id, b->build_id, a->build_id_size);
}

/* Gives a freshly described module its number, old or new. 0 on failure. */
static uint32_t enrol(struct module *found, struct reader *memory, uintptr_t path)
{
    size_t path_size = hash_path(memory, path, &found->path_hash);
    uint32_t count = module_count;

    for (uint32_t i = 0; i < count && i < MOST_MODULES; i++)
        if (modules[i].is_ready && same_module(&modules[i], found))
            return i + 1;
    if (!path_size || count >= MOST_MODULES)
        return 0;
    found->path = keep_path(memory, path, path_size);

    uint32_t index = found->path ? module_count++ : MOST_MODULES;

    if (index >= MOST_MODULES)
        return 0;
    modules[index] = *found;
    modules[index].is_ready = true;
    return index + 1;
}

static struct mapping mapping_of(uint32_t number, uintptr_t bias)
{
    struct module *module = &modules[number - 1];

    if (atomic_load_explicit(&module->latest_bias, memory_order_relaxed) != bias)
        module->latest_bias = bias;
    return (struct mapping){.code_low = bias + module->code.low,
                            .code_size = module->code.high - module->code.low,
                            .bias = bias,
                            .module = module,
                            .number = number};
}

/* The loader lists the modules that the program started with first, and itself among them.
 * Those after it may have come by dlopen(). */
static int add_permanent(struct dl_phdr_info *info, size_t size, void *count_pointer)
{
    unsigned *count = count_pointer;
    struct reader memory = {.fetch = reader_fetch_nothing};
    struct module found = {.is_permanent = true,
                           .is_loader = info->dlpi_addr == _r_debug.r_ldbase && *count > 0};

    (void)size;
    reader_trust(&memory, 0, UINTPTR_MAX);
    if (!elf_image_describe(&found, &memory, info->dlpi_addr, (uintptr_t)info->dlpi_phdr,
                            info->dlpi_phnum))
        return 0;

    uint32_t number = enrol(&found, &memory, (uintptr_t)info->dlpi_name);

    if (!number)
        return 1;

    struct mapping mapping = mapping_of(number, info->dlpi_addr);
    unsigned place = (*count)++;

    mapping.is_permanent = mapping.is_pinned = true;
    for (; place > 0 && permanent[place - 1].code_low > mapping.code_low; place--)
        permanent[place] = permanent[place - 1];
    permanent[place] = mapping;
    return found.is_loader || *count == MOST_PERMANENT;
}

void modules_start(void)
{
    unsigned count = 0;

    if (permanent_count)
        return;
    dl_iterate_phdr(add_permanent, &count);
    permanent_count = count;
}

const struct mapping *modules_find_permanent(uintptr_t address)
{
    const struct mapping *first = permanent;

    for (unsigned count = permanent_count; count > 1; count -= count / 2)
        if (first[count / 2].code_low <= address)
            first += count / 2;
    return address - first->code_low < first->code_size ? first : NULL;
}

static bool read_path_address(const struct dl_find_object *object, struct reader *memory,
                              uintptr_t *path)
{
    return reader_word(memory, (uintptr_t)object->dlfo_link_map + offsetof(struct link_map, l_name),
                       path);
}

static bool is_loaded_as(const struct module *module, const struct dl_find_object *object,
                         struct reader *memory)
{
    uintptr_t bias = (uintptr_t)object->dlfo_map_start - module->header;
    uintptr_t frame_index = module->frame_index ? bias + module->frame_index : 0;
    uint8_t build_id[LONGEST_BUILD_ID];
    uintptr_t path;
    uint64_t hash;

    if ((uintptr_t)object->dlfo_eh_frame != frame_index)
        return false;
    if (!module->build_id_size)
        return read_path_address(object, memory, &path) && hash_path(memory, path, &hash) &&
               hash == module->path_hash;
    return reader_read(memory, bias + module->build_id_address, build_id, module->build_id_size) &&
           same_bytes(build_id, module->build_id, module->build_id_size);
}

__attribute__((noinline)) static uint32_t meet(const struct dl_find_object *object,
                                               struct reader *memory)
{
    struct module found = {0};
    uintptr_t path;

    if (!elf_image_describe_at(&found, memory, (uintptr_t)object->dlfo_map_start) ||
        !read_path_address(object, memory, &path))
        return 0;
    return enrol(&found, memory, path);
}

static uint32_t identify(const struct dl_find_object *object, struct reader *memory)
{
    uintptr_t start = (uintptr_t)object->dlfo_map_start;
    _Atomic uint16_t *place = &places[scramble(start) >> (64 - PLACE_BITS)];
    uint32_t before = *place;

    if (before && is_loaded_as(modules_get(before), object, memory))
        return before;
    if (before && modules_get(before)->latest_bias + modules_get(before)->header == start)
        were_replaced = true;

    uint32_t number = meet(object, memory);

    *place = number;
    return number;
}

bool modules_find(uintptr_t address, enum vantage vantage, struct reader *memory,
                  struct mapping *mapping)
{
    const struct mapping *known = modules_find_permanent(address);
    struct dl_find_object object;

    if (known) {
        *mapping = *known;
        return true;
    }
    if (_dl_find_object((void *)address, &object) != 0)
        return false;

    /* A wrong unwind table can lead into any module, even one that is being unmapped. */
    bool is_pinned = vantage == VANTAGE_INSIDE && _r_debug.r_state != RT_DELETE;
    uintptr_t start = (uintptr_t)object.dlfo_map_start;

    reader_trust(memory, start, is_pinned ? start + READER_BLOCK : start);

    uint32_t number = identify(&object, memory);

    if (!number || (vantage == VANTAGE_LATER && were_replaced))
        return false;
    *mapping = mapping_of(number, start - modules_get(number)->header);
    mapping->is_pinned = is_pinned;
    return address - mapping->code_low < mapping->code_size;
}

bool mapping_is_current(const struct mapping *mapping, struct reader *memory)
{
    struct dl_find_object object;

    if (mapping->is_pinned)
        return true;
    reader_forget(memory);
    return _dl_find_object((void *)mapping->code_low, &object) == 0 &&
           (uintptr_t)object.dlfo_map_start == mapping->bias + mapping->module->header &&
           is_loaded_as(mapping->module, &object, memory);
}
