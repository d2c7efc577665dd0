/* SIGNAL CONTEXT, except machine_coroutine_return(). */
#include "client/unwind/machine.h"

#ifdef __aarch64__

#include <signal.h>

#define WORD sizeof(uintptr_t)
#define INSTRUCTION sizeof(uint32_t)

/* "mov x8, #139; svc #0" */
#define SIGNAL_RETURN UINT64_C(0xd4000001d2801168)

#define BRANCH_TARGET_HINT 0xd503245f

struct registers machine_registers(const ucontext_t *context)
{
    const mcontext_t *values = &context->uc_mcontext;

    return (struct registers){values->pc, values->sp, values->regs[DWARF_FP],
                              values->regs[DWARF_SPARE]};
}

void machine_all_registers(const ucontext_t *context, struct all_registers *all)
{
    for (size_t i = 0; i < DWARF_SP; i++)
        all->values[i] = context->uc_mcontext.regs[i];
    all->values[DWARF_SP] = context->uc_mcontext.sp;
    all->values[DWARF_PC] = context->uc_mcontext.pc;
}

/* Perf numbers the registers as DWARF does. */
const uint64_t machine_perf_mask = (UINT64_C(1) << DWARF_REGISTER_COUNT) - 1;

void machine_perf_registers(const uint64_t *values, struct all_registers *all)
{
    for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
        all->values[i] = values[i];
}

bool machine_leave_signal_frame(struct reader *stack, struct registers *registers)
{
    uintptr_t saved = registers->sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
    uintptr_t values = saved + offsetof(mcontext_t, regs);

    return reader_word(stack, saved + offsetof(mcontext_t, pc), &registers->pc) &&
           reader_word(stack, saved + offsetof(mcontext_t, sp), &registers->sp) &&
           reader_word(stack, values + DWARF_FP * WORD, &registers->fp) &&
           reader_word(stack, values + DWARF_SPARE * WORD, &registers->spare);
}

bool machine_is_signal_trampoline(struct reader *memory, uintptr_t address)
{
    uint64_t code;

    for (uintptr_t back = 0; back <= INSTRUCTION; back += INSTRUCTION)
        if (reader_read(memory, address - back, &code, sizeof code) && code == SIGNAL_RETURN)
            return true;
    return false;
}

bool machine_leave_frameless(struct reader *stack, struct registers *registers)
{
    (void)stack;
    registers->pc = machine_plain_address(registers->spare);
    registers->spare = 0;
    return registers->pc != 0;
}

static int64_t signed_field(uint32_t instruction, unsigned low, unsigned bits)
{
    return (int64_t)((uint64_t)instruction << (64 - low - bits)) >> (64 - bits);
}

enum call machine_call_before(struct reader *memory, uintptr_t return_address, uintptr_t *target)
{
    uintptr_t at = return_address - INSTRUCTION;
    uint32_t instruction;

    if (at % INSTRUCTION || !reader_read(memory, at, &instruction, sizeof instruction))
        return CALL_NONE;
    if ((instruction & 0xfc000000) == 0x94000000) { /* bl */
        *target = at + signed_field(instruction, 0, 26) * INSTRUCTION;
        return CALL_DIRECT;
    }
    /* blr, with or without authentication */
    return (instruction & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

/* A stub starts "adrp x16, page; ldr x17, [x16, offset]". */
uintptr_t machine_follow_stub(struct reader *memory, uintptr_t address)
{
    uintptr_t at = address;
    uint32_t code[2];
    uintptr_t target;

    if (reader_read(memory, at, code, sizeof code[0]) && code[0] == BRANCH_TARGET_HINT)
        at += INSTRUCTION;
    if (!reader_read(memory, at, code, sizeof code) || (code[0] & 0x9f00001f) != 0x90000010 ||
        (code[1] & 0xffc003ff) != 0xf9400211)
        return address;

    uintptr_t pages = signed_field(code[0], 5, 19) * 4 + (code[0] >> 29 & 3);
    uintptr_t slot = ((at >> 12) + pages) * 4096 + (code[1] >> 10 & 0xfff) * WORD;

    return reader_word(memory, slot, &target) ? target : address;
}

/* The frame record lies at no fixed distance from the stack pointer. */
uintptr_t machine_local_bytes(struct reader *memory, uintptr_t function, uintptr_t pc,
                              bool *is_exact)
{
    (void)memory;
    (void)function;
    (void)pc;
    *is_exact = false;
    return 0;
}

static void never_run(void)
{
}

uintptr_t machine_coroutine_return(void)
{
    uintptr_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};

    makecontext(&context, never_run, 0);
    return context.uc_mcontext.regs[DWARF_SPARE];
}

#endif
