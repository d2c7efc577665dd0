/* SIGNAL CONTEXT, except walk_start(). */
#include "client/unwind/walk.h"

#include "client/base/clock.h"
#include "client/base/map.h"
#include "client/unwind/eh_frame.h"

#define WORD sizeof(uintptr_t)
#define CACHE_BITS 13
#define CACHE_LINE 64
#define PREFETCHED_RULES 64
#define PREFETCHED_STACK 8192

/* How far past its start a function without a table is believed to reach. */
#define LONGEST_UNTABLED_FUNCTION (64 * 1024)

/* Keyed by frame, so that nothing here ever goes stale. An entry holds when check ^ rule is the
 * frame's hash, which a pair torn by two writers fails. */
static struct cached_rule {
    _Atomic uint64_t check;
    _Atomic uint64_t rule;
} cache[1 << CACHE_BITS] __attribute__((aligned(64)));

static uintptr_t coroutine_return;

enum step {
    STEP_TAKEN,
    STEP_FAILED,
    STEP_AT_ROOT,
    STEP_NEEDS_LIBUNWIND,
    STEP_NEEDS_FRAME_POINTER,
};

void walk_start(void)
{
    modules_start();
    coroutine_return = machine_coroutine_return();
}

static inline bool read_cached(struct cached_rule *entry, uint64_t hash, union rule *rule)
{
    rule->bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    return (atomic_load_explicit(&entry->check, memory_order_relaxed) ^ rule->bits) == hash;
}

static void write_cached(struct cached_rule *entry, uint64_t hash, union rule rule)
{
    atomic_store_explicit(&entry->rule, rule.bits, memory_order_relaxed);
    atomic_store_explicit(&entry->check, hash ^ rule.bits, memory_order_relaxed);
}

void walk_prefetch(const struct stack *previous, uintptr_t sp, size_t stack_size)
{
    for (uint32_t i = excess(previous->depth, PREFETCHED_RULES); i < previous->depth; i++)
        __builtin_prefetch(&cache[scramble(previous->frames[i]) >> (64 - CACHE_BITS)]);
    for (size_t at = 0; at < least(stack_size, PREFETCHED_STACK); at += CACHE_LINE)
        __builtin_prefetch((const void *)(sp + at));
}

static union rule read_rule(struct walk *walk, uintptr_t address)
{
    struct frame_entry entry;

    if (address + 1 == coroutine_return)
        return (union rule){.kind = RULE_ROOT};
    if (eh_frame_find(&walk->mapping, &walk->module_memory, address, &entry))
        return eh_frame_rule(&entry, &walk->module_memory, address, NULL);
    /* The loader's entry point, under every constructor, has no table. */
    return (union rule){.kind = walk->mapping.module->is_loader ? RULE_ROOT : RULE_MISSING};
}

/* A rule has two places. The second holds what the first displaced, and the rules of interrupted
 * frames, which are many and seldom needed again. */
__attribute__((noinline)) static union rule learn_rule(struct walk *walk, uintptr_t address,
                                                       uint64_t hash, bool is_interrupted)
{
    size_t place = hash >> (64 - CACHE_BITS);
    union rule rule;

    if (read_cached(&cache[place ^ 1], hash, &rule))
        return rule;
    rule = read_rule(walk, address);
    if (!mapping_is_current(&walk->mapping, &walk->module_memory))
        return rule;
    if (!is_interrupted) {
        union rule old = {.bits = cache[place].rule};

        if (cache[place].check)
            write_cached(&cache[place ^ 1], cache[place].check ^ old.bits, old);
        write_cached(&cache[place], hash, rule);
    } else {
        write_cached(&cache[cache[place].check ? place ^ 1 : place], hash, rule);
    }
    return rule;
}

static inline bool enter_module(struct walk *walk, uintptr_t address)
{
    return address - walk->mapping.code_low < walk->mapping.code_size ||
           modules_find(address, walk->vantage, &walk->module_memory, &walk->mapping);
}

static inline uint64_t frame_at(const struct walk *walk, uintptr_t address)
{
    return frame_of(walk->mapping.number, address - walk->mapping.bias);
}

/* The address lies in walk->mapping. */
static inline union rule rule_at(struct walk *walk, uintptr_t address, bool is_interrupted)
{
    uint64_t hash = scramble(frame_at(walk, address));
    union rule rule;

    if (__builtin_expect(read_cached(&cache[hash >> (64 - CACHE_BITS)], hash, &rule), 1))
        return rule;
    return learn_rule(walk, address, hash, is_interrupted);
}

static bool has_table(struct walk *walk, uintptr_t address)
{
    return enter_module(walk, address) && rule_at(walk, address, false).kind != RULE_MISSING;
}

enum call walk_call_before(struct walk *walk, uintptr_t return_address, uintptr_t *target)
{
    if (!enter_module(walk, return_address - 1))
        return CALL_NONE;
    if (walk->mapping.module->code_is_readable)
        mapping_expose(&walk->mapping, walk->mapping.module->code, &walk->module_memory);

    enum call call = machine_call_before(&walk->module_memory, return_address, target);

    if (call == CALL_DIRECT)
        *target = machine_follow_stub(&walk->module_memory, *target);
    return call;
}

/* A slot below the stack pointer has been popped, so a copy of the stack may lack it. */
static inline bool restore(struct walk *walk, uintptr_t slot, uintptr_t sp, uintptr_t *value)
{
    return reader_word(&walk->stack_memory, slot, value) || slot < sp;
}

static inline enum step step_by_rule(struct walk *walk, struct registers *registers, uintptr_t base,
                                     union rule rule)
{
    uintptr_t sp = registers->sp;
    uintptr_t cfa = base + (uintptr_t)rule.cfa_words * WORD;
    uintptr_t slot = cfa - (uintptr_t)rule.return_words * WORD;
    uintptr_t value;

    if (MACHINE_HAS_LINK_REGISTER && !rule.return_words)
        value = registers->spare;
    else if (cfa <= sp || !reader_word(&walk->stack_memory, slot, &value))
        return STEP_FAILED;
    registers->pc = machine_plain_address(value);
    registers->sp = cfa;
    if (rule.fp_words) {
        value = registers->fp;
        if (!restore(walk, slot - rule.fp_words * WORD, sp, &value))
            return STEP_FAILED;
        registers->fp = value;
    }
    if (MACHINE_HAS_LINK_REGISTER) {
        registers->spare = 0;
    } else if (rule.spare_words) {
        value = registers->spare;
        if (!restore(walk, slot - rule.spare_words * WORD, sp, &value))
            return STEP_FAILED;
        registers->spare = value;
    }
    return STEP_TAKEN;
}

/* Code without a table may not keep a frame pointer, and then the register is some caller's. The
 * step would skip frames, which shows if the call that it finds went to a function with a table. */
static bool skipped_frames(struct walk *walk)
{
    uintptr_t pc = walk->registers.pc;
    uintptr_t target;

    if (!has_table(walk, pc - 1) || rule_at(walk, pc - 1, false).kind >= RULE_SIGNAL)
        return false;

    enum call call = walk_call_before(walk, pc, &target);

    return call == CALL_NONE || (call == CALL_DIRECT && has_table(walk, target));
}

/* On aarch64 a frame record tells nothing of the caller's stack pointer. The caller's own record
 * does, by where its rule says that it saved the frame pointer. */
static void infer_stack_pointer(struct walk *walk)
{
    struct registers *registers = &walk->registers;

    if (!has_table(walk, registers->pc - 1))
        return;

    union rule rule = rule_at(walk, registers->pc - 1, false);

    if (rule.kind == RULE_FROM_SP && rule.fp_words)
        registers->sp =
            registers->fp + ((intptr_t)rule.return_words + rule.fp_words - rule.cfa_words) * WORD;
}

/* The register may hold junk, and even the thread's own stack may have a guard page in it. */
static bool is_safe_to_guess(const struct walk *walk, uintptr_t address)
{
    return walk->vantage != VANTAGE_INSIDE ||
           address / READER_BLOCK == (walk->registers.sp - 1) / READER_BLOCK ||
           address_is_readable(address);
}

static enum step step_by_frame_pointer(struct walk *walk)
{
    struct registers *registers = &walk->registers;
    uintptr_t record = registers->fp;

    if (record < registers->sp || record % WORD || !is_safe_to_guess(walk, record) ||
        ((record + WORD) % READER_BLOCK == 0 && !is_safe_to_guess(walk, record + WORD)) ||
        !reader_word(&walk->stack_memory, record + WORD, &registers->pc) ||
        !reader_word(&walk->stack_memory, record, &registers->fp))
        return STEP_FAILED;
    registers->pc = machine_plain_address(registers->pc);
    registers->sp = record + 2 * WORD;
    registers->spare = 0;
    if (MACHINE_HAS_LINK_REGISTER)
        infer_stack_pointer(walk);
    return skipped_frames(walk) ? STEP_FAILED : STEP_TAKEN;
}

/* Whether the interrupted function, which has no table, was called from this return address. */
static bool is_frameless_caller(struct walk *walk, uintptr_t return_address)
{
    uintptr_t pc = walk->registers.pc;
    uintptr_t target;

    switch (walk_call_before(walk, return_address, &target)) {
    case CALL_DIRECT:
        /* lld writes no table for its linkage stubs. */
        return machine_follow_stub(&walk->module_memory, pc) != pc ||
               (pc - target < LONGEST_UNTABLED_FUNCTION && !has_table(walk, target)) ||
               (MACHINE_HAS_LINK_REGISTER && has_table(walk, return_address - 1));
    case CALL_INDIRECT:
        return has_table(walk, return_address - 1);
    default:
        return false;
    }
}

/* Whether the function has built its frame, and the frame pointer says the same as `caller`. */
static bool has_own_record(struct walk *walk, const struct registers *caller)
{
    uintptr_t saved;

    return walk->registers.fp == walk->registers.sp &&
           reader_word(&walk->stack_memory, walk->registers.fp + WORD, &saved) &&
           (!MACHINE_HAS_LINK_REGISTER || machine_plain_address(saved) == caller->pc);
}

static enum step leave_signal_frame(struct walk *walk)
{
    walk->is_interrupted = true;
    return machine_leave_signal_frame(&walk->stack_memory, &walk->registers) ? STEP_TAKEN
                                                                             : STEP_FAILED;
}

static enum step step_without_table(struct walk *walk)
{
    struct registers caller = walk->registers;
    bool was_interrupted = walk->is_interrupted;

    if (machine_is_signal_trampoline(&walk->module_memory, walk->registers.pc))
        return leave_signal_frame(walk);
    walk->is_interrupted = false;
    if (was_interrupted && machine_leave_frameless(&walk->stack_memory, &caller) &&
        !has_own_record(walk, &caller) && is_frameless_caller(walk, caller.pc)) {
        walk->registers = caller;
        return STEP_TAKEN;
    }
    return step_by_frame_pointer(walk);
}

__attribute__((noinline)) static enum step step_unusually(struct walk *walk, union rule rule)
{
    switch (rule.kind) {
    case RULE_MISSING:
        return step_without_table(walk);
    case RULE_SIGNAL:
        return leave_signal_frame(walk);
    case RULE_ROOT:
        return STEP_AT_ROOT;
    case RULE_FROM_FP:
        return STEP_NEEDS_FRAME_POINTER;
    case RULE_COMPLEX:
        return STEP_NEEDS_LIBUNWIND;
    default:
        return STEP_FAILED;
    }
}

static inline uintptr_t base_of(const struct registers *registers, union rule rule)
{
    if (__builtin_expect(rule.kind == RULE_FROM_SP, 1))
        return registers->sp;
    if (rule.kind == RULE_FROM_FP)
        return registers->fp;
    return rule.kind == RULE_FROM_SPARE ? registers->spare : 0;
}

static enum step take_any_step(struct walk *walk)
{
    uintptr_t address = walk_address(walk);
    union rule rule = {.bits = RULE_MISSING};

    if (enter_module(walk, address)) {
        walk->stack->frames[walk->stack->depth++] = frame_at(walk, address);
        rule = rule_at(walk, address, walk->is_interrupted);
    } else if (address >= READER_BLOCK && !frame_module(address)) {
        walk->stack->frames[walk->stack->depth++] = frame_of(0, address);
    } else {
        return STEP_FAILED;
    }

    uintptr_t base = base_of(&walk->registers, rule);

    if (!base)
        return step_unusually(walk, rule);
    walk->is_interrupted = false;
    return step_by_rule(walk, &walk->registers, base, rule);
}

/* Returns `value`. A step otherwise waits some 20 cycles for the one before, but with a right guess
 * the processor predicts this branch and goes ahead. The asm keeps the compiler from undoing it. */
static inline uint64_t prefer_guess(uint64_t value, uint64_t guess)
{
    uint64_t difference = value ^ guess;

    __asm__("" : "+r"(difference));
    if (__builtin_expect(!difference, 1))
        return guess;
    __asm__ __volatile__("");
    return value;
}

/* Like reader_word(), for a window of at least a word, and without fetching. */
static inline bool word_in_window(const struct reader *memory, uintptr_t address, uintptr_t *word)
{
    if (__builtin_expect(address - memory->low > memory->size - WORD, 0))
        return false;
    __builtin_memcpy(word, (const void *)(address + memory->shift), WORD);
    return true;
}

/* Takes the steps that need no call, as nearly all do: from a return address in the current module,
 * by a cached rule, within the reader's window. Returns whether it has left the module. */
__attribute__((noinline)) static bool take_plain_steps(struct walk *walk)
{
    const struct reader memory = walk->stack_memory;
    const uintptr_t lowest_pc = walk->mapping.code_low + 1;
    const uintptr_t code_size = walk->mapping.code_size;
    const uint64_t pc_to_frame = frame_at(walk, walk->mapping.code_low) - lowest_pc;
    uint64_t *next = walk->stack->frames + walk->stack->depth;
    const uint64_t *const end = walk->stack->frames + walk->capacity;
    const uint64_t *const guess_end = walk->stack->frames + walk->guessed;
    struct registers registers = walk->registers;

    while (next < end && registers.pc - lowest_pc < code_size) {
        uint64_t frame = registers.pc + pc_to_frame;
        union rule rule;

        if (__builtin_expect(next < guess_end, 1))
            frame = prefer_guess(frame, *next);

        uint64_t hash = scramble(frame);

        if (!read_cached(&cache[hash >> (64 - CACHE_BITS)], hash, &rule) || !rule.return_words)
            break;

        uintptr_t base = base_of(&registers, rule);
        struct registers caller = {.sp = base + (uintptr_t)rule.cfa_words * WORD,
                                   .fp = registers.fp,
                                   .spare = MACHINE_HAS_LINK_REGISTER ? 0 : registers.spare};
        uintptr_t slot = caller.sp - (uintptr_t)rule.return_words * WORD;

        if (!base || caller.sp <= registers.sp || !word_in_window(&memory, slot, &caller.pc) ||
            (rule.fp_words && !word_in_window(&memory, slot - rule.fp_words * WORD, &caller.fp)) ||
            (!MACHINE_HAS_LINK_REGISTER && rule.spare_words &&
             !word_in_window(&memory, slot - rule.spare_words * WORD, &caller.spare)))
            break;
        caller.pc = machine_plain_address(caller.pc);
        registers = caller;
        *next++ = frame;
    }
    walk->registers = registers;
    walk->stack->depth = next - walk->stack->frames;
    return registers.pc - lowest_pc >= code_size;
}

static enum step run_steps(struct walk *walk)
{
    enum step step = STEP_TAKEN;

    while (step == STEP_TAKEN && walk->stack->depth < walk->capacity) {
        bool may_be_plain = !walk->is_interrupted && walk->stack_memory.size >= WORD &&
                            enter_module(walk, walk_address(walk));

        if (!(may_be_plain && take_plain_steps(walk)) && walk->stack->depth < walk->capacity)
            step = take_any_step(walk);
    }
    return step;
}

enum walk_result walk_run(struct walk *walk)
{
    enum step step = run_steps(walk);

    walk->stack->root = step == STEP_AT_ROOT ? STACK_COMPLETE
                        : step == STEP_TAKEN ? STACK_CUT
                                             : STACK_INCOMPLETE;
    if (step == STEP_NEEDS_LIBUNWIND)
        return WALK_NEEDS_LIBUNWIND;
    return step == STEP_NEEDS_FRAME_POINTER ? WALK_NEEDS_FRAME_POINTER : WALK_DONE;
}
