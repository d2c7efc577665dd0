#include "client/unwind/fallback.h"

#include <dlfcn.h>
#include <libunwind.h>

#include "client/own_library.h"
#include "client/unwind/eh_frame.h"
#include "client/unwind/loader_gate.h"

/* Linking libunwind would put its _Unwind_ functions in place of the C++ runtime's. */
#define LIBRARY "libunwind-" MACHINE_NAME ".so.8"

/* A step takes about 100 reads. An expression in a table can loop for ever. */
#define MOST_READS 20000

#define QUOTED(name) #name
#define LOAD(library, member, name) ((unwind.member = dlsym(library, QUOTED(name))) != NULL)

static struct {
    __typeof__(unw_create_addr_space) *create_space;
    __typeof__(unw_init_remote) *begin;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_register;
    /* Exported, but in no installed header. */
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
    unw_addr_space_t space;
    bool was_tried;
} unwind;

struct subject {
    struct walk *walk;
    struct all_registers registers;
    unsigned reads;
};

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *procedure,
                          int needs_rules, void *argument)
{
    struct walk *walk = ((struct subject *)argument)->walk;
    const struct mapping *mapping = &walk->mapping;
    struct frame_index index;

    /* Any error but UNW_ENOINFO keeps libunwind from guessing. */
    if (address - mapping->code_low >= mapping->code_size ||
        !eh_frame_index(mapping, &walk->module_memory, &index))
        return -UNW_EINVAL;

    unw_dyn_info_t table = {
        .start_ip = mapping->code_low,
        .end_ip = mapping->code_low + mapping->code_size,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index.header, .table_data = index.table, .table_len = index.count}};
    int result = unwind.search_table(space, address, &table, procedure, needs_rules, argument);

    return result < 0 ? -UNW_EINVAL : result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument)
{
    (void)space;
    (void)procedure;
    (void)argument;
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space;
    (void)address;
    (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                         void *argument)
{
    struct subject *subject = argument;
    struct walk *walk = subject->walk;
    const struct mapping *mapping = &walk->mapping;
    bool is_in_module = address - mapping->bias - mapping->module->header < mapping->module->size;

    (void)space;
    if (writes || ++subject->reads > MOST_READS)
        return -UNW_EINVAL;
    if (!is_in_module && reader_word(&walk->stack_memory, address, value))
        return 0;
    /* libunwind also looks at the caller's code. */
    bool is_on_stack = address - walk->registers.sp + READER_BLOCK < (1 << 24);

    return (is_in_module || !is_on_stack) && reader_word(&walk->module_memory, address, value)
               ? 0
               : -UNW_EINVAL;
}

/* On both machines libunwind numbers the registers as DWARF does. */
static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int writes, void *argument)
{
    const struct subject *subject = argument;

    (void)space;
    if (writes || number < 0 || number >= DWARF_REGISTER_COUNT)
        return -UNW_EBADREG;
    *value = subject->registers.values[number];
    return 0;
}

static void load(void)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_dynamic_list,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    void *library = own_library_open(LM_ID_BASE, LIBRARY);

    if (library && LOAD(library, create_space, unw_create_addr_space) &&
        LOAD(library, begin, unw_init_remote) && LOAD(library, step, unw_step) &&
        LOAD(library, get_register, unw_get_reg) &&
        LOAD(library, search_table, UNW_OBJ(dwarf_search_unwind_table)))
        unwind.space = unwind.create_space(&accessors, 0);
    unwind.was_tried = true;
}

static bool step(struct subject *subject, struct registers *caller)
{
    unw_cursor_t cursor;

    if (unwind.begin(&cursor, unwind.space, subject) != 0 || unwind.step(&cursor) <= 0 ||
        unwind.get_register(&cursor, UNW_REG_IP, &caller->pc) != 0 ||
        unwind.get_register(&cursor, UNW_REG_SP, &caller->sp) != 0)
        return false;
    if (unwind.get_register(&cursor, DWARF_FP, &caller->fp) != 0)
        caller->fp = subject->walk->registers.fp;
    if (MACHINE_HAS_LINK_REGISTER || unwind.get_register(&cursor, DWARF_SPARE, &caller->spare) != 0)
        caller->spare = 0;
    caller->pc = machine_plain_address(caller->pc);
    return true;
}

bool fallback_step(struct walk *walk, const struct all_registers *all)
{
    struct subject subject = {.walk = walk};
    uintptr_t *values = subject.registers.values;
    struct registers caller;

    if (all)
        subject.registers = *all;
    /* libunwind takes its first frame for an interrupted one. */
    values[DWARF_PC] = walk_address(walk);
    values[DWARF_SP] = walk->registers.sp;
    values[DWARF_FP] = walk->registers.fp;
    values[DWARF_SPARE] = walk->registers.spare;

    if (!loader_gate_enter(!unwind.was_tried))
        return false;
    if (!unwind.was_tried)
        load();

    bool succeeded = unwind.space && step(&subject, &caller);

    loader_gate_leave();
    if (succeeded) {
        walk->registers = caller;
        walk->is_interrupted = false;
    }
    return succeeded;
}
