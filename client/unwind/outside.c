#include "client/unwind/outside.h"

#include <string.h>

#include "client/unwind/copier.h"
#include "client/unwind/eh_frame.h"
#include "client/unwind/fallback.h"

#define WORD sizeof(uintptr_t)
#define LONGEST_SEARCH (256 * 1024)
#define MOST_TRIALS 16

static struct copier stack_copier;
static struct copier module_copier;
static union {
    struct stack stack;
    unsigned char room[STACK_LARGEST_SIZE];
} walked;

/* `all` belongs to the first frame, or is NULL. */
static enum walk_result run_with_libunwind(struct walk *walk, const struct all_registers *all)
{
    enum walk_result result;

    while ((result = walk_run(walk)) == WALK_NEEDS_LIBUNWIND) {
        bool is_first = all && all->values[DWARF_PC] == walk->registers.pc &&
                        all->values[DWARF_SP] == walk->registers.sp;

        if (!fallback_step(walk, is_first ? all : NULL))
            return WALK_DONE;
    }
    return result;
}

/* The function whose frame needs a frame pointer. */
struct search {
    struct address_range function;
    struct mapping mapping;
    union rule rule;
    uintptr_t first_cfa;
    bool is_exact; /* no frame of this function can be larger than the first CFA makes it */
};

static bool prepare_search(struct walk *walk, struct search *search)
{
    struct reader *memory = &walk->module_memory;
    uintptr_t address = walk_address(walk);
    struct frame_entry entry;
    uint64_t saved_bytes;

    if (!eh_frame_find(&walk->mapping, memory, address, &entry))
        return false;
    search->function = entry.function;
    search->mapping = walk->mapping;
    search->rule = eh_frame_rule(&entry, memory, address, &saved_bytes);
    if (walk->mapping.module->code_is_readable)
        mapping_expose(&walk->mapping, walk->mapping.module->code, memory);
    search->first_cfa = walk->registers.sp + saved_bytes +
                        machine_local_bytes(memory, entry.function.low, address, &search->is_exact);
    return true;
}

static bool is_in_function(const struct search *search, uint64_t frame)
{
    uintptr_t address = search->mapping.bias + frame_offset(frame);

    return frame_module(frame) == search->mapping.number && address >= search->function.low &&
           address < search->function.high;
}

static void resume_with(struct walk *walk, const struct search *search, uintptr_t cfa)
{
    walk->registers.fp = cfa - (uintptr_t)search->rule.cfa_words * WORD;
    walk->stack->depth--;
}

/* A return address left over from an earlier call leads nowhere, or through the function again. */
static bool leads_to_root(const struct walk *walk, const struct search *search, uintptr_t cfa)
{
    struct walk trial = *walk;
    struct stack *stack = walk->stack;
    uint32_t depth = stack->depth;

    resume_with(&trial, search, cfa);
    reader_forget(&trial.module_memory);
    run_with_libunwind(&trial, NULL);

    bool succeeded = stack->root == STACK_COMPLETE;

    for (uint32_t i = depth; i < stack->depth; i++)
        succeeded &= !is_in_function(search, stack->frames[i]);
    stack->depth = depth;
    stack->root = STACK_INCOMPLETE;
    return succeeded;
}

/* The kernel tells no frame pointer. The frame's return address is the first word above its locals
 * that follows a call of this very function. */
static bool recover_frame_pointer(struct walk *walk)
{
    struct search search;
    unsigned trials = 0;

    if (!prepare_search(walk, &search))
        return false;
    for (uintptr_t cfa = search.first_cfa; cfa - search.first_cfa < LONGEST_SEARCH; cfa += WORD) {
        uintptr_t word;
        uintptr_t target;

        if (!reader_word(&walk->stack_memory, cfa - (uintptr_t)search.rule.return_words * WORD,
                         &word))
            return false;

        enum call call = walk_call_before(walk, machine_plain_address(word), &target);
        bool found = call != CALL_NONE && search.is_exact && cfa == search.first_cfa;

        if (!found && call == CALL_DIRECT)
            found = target == search.function.low;
        if (!found && call == CALL_INDIRECT) {
            if (++trials > MOST_TRIALS)
                return false;
            found = leads_to_root(walk, &search, cfa);
            reader_forget(&walk->stack_memory);
            reader_forget(&walk->module_memory);
        }
        if (found) {
            resume_with(walk, &search, cfa);
            return true;
        }
    }
    return false;
}

struct stack *outside_walk_sleeper(uintptr_t pc, uintptr_t sp)
{
    struct stack *stack = &walked.stack;
    struct walk walk = {.registers = {.pc = pc, .sp = sp},
                        .is_interrupted = true,
                        .vantage = VANTAGE_OUTSIDE,
                        .stack_memory = copier_reader(&stack_copier),
                        .module_memory = copier_reader(&module_copier),
                        .stack = stack,
                        .capacity = STACK_MOST_FRAMES};

    stack->depth = 0;
    for (uintptr_t searched = 0; run_with_libunwind(&walk, NULL) == WALK_NEEDS_FRAME_POINTER;
         searched = sp) {
        sp = walk.registers.sp;
        if (sp == searched || !recover_frame_pointer(&walk))
            break;
    }
    return stack;
}

struct stack *outside_walk_copy(const struct stack_copy *copy, const void *bytes,
                                const struct stack *inner)
{
    struct stack *stack = &walked.stack;
    struct registers registers = registers_of(&copy->registers);
    struct walk walk = {.registers = registers,
                        .is_interrupted = copy->is_interrupted,
                        .vantage = VANTAGE_LATER,
                        .stack_memory = {.low = registers.sp,
                                         .size = copy->size,
                                         .shift = (uintptr_t)bytes - registers.sp,
                                         .fetch = reader_fetch_nothing},
                        .module_memory = copier_reader(&module_copier),
                        .stack = stack,
                        .capacity = STACK_MOST_FRAMES};

    stack->depth = 0;
    if (inner)
        memcpy(stack, inner, STACK_SIZE_OF(inner->depth));
    run_with_libunwind(&walk, &copy->registers);
    return stack;
}
