/* SIGNAL CONTEXT, except machine_coroutine_return(). */
#include "client/unwind/machine.h"

#ifdef __x86_64__

#define WORD sizeof(uintptr_t)
#define LONGEST_INDIRECT_CALL 7
#define LONGEST_PROLOGUE 96
#define LONGEST_INSPECTED_FUNCTION 8192

enum opcode {
    OPCODE_CALL = 0xe8,
    OPCODE_INDIRECT = 0xff,
    OPCODE_BOUND_PREFIX = 0xf2,
};

#define ENDBR64 0xfa1e0ff3
#define JUMP_THROUGH_POINTER 0x25ff

/* Three bytes each, first byte lowest. */
#define SUBTRACT_BYTE_FROM_RSP 0xec8348
#define SUBTRACT_LONG_FROM_RSP 0xec8148
#define ALIGN_RSP 0xe48348
#define ADD_MINUS_128_TO_RSP 0x80c48348

struct registers machine_registers(const ucontext_t *context)
{
    const greg_t *values = context->uc_mcontext.gregs;

    return (struct registers){values[REG_RIP], values[REG_RSP], values[REG_RBP], values[REG_RBX]};
}

void machine_all_registers(const ucontext_t *context, struct all_registers *all)
{
    static const uint8_t places[DWARF_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
        all->values[i] = context->uc_mcontext.gregs[places[i]];
}

/* ax, bx, cx, dx, si, di, bp, sp and ip, then r8 to r15. */
const uint64_t machine_perf_mask = 0xff01ff;

void machine_perf_registers(const uint64_t *values, struct all_registers *all)
{
    static const uint8_t places[DWARF_REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                                         10, 11, 12, 13, 14, 15, 16, 8};

    for (size_t i = 0; i < DWARF_REGISTER_COUNT; i++)
        all->values[i] = values[places[i]];
}

bool machine_leave_signal_frame(struct reader *stack, struct registers *registers)
{
    uintptr_t values = registers->sp + offsetof(ucontext_t, uc_mcontext.gregs);

    return reader_word(stack, values + REG_RIP * WORD, &registers->pc) &&
           reader_word(stack, values + REG_RSP * WORD, &registers->sp) &&
           reader_word(stack, values + REG_RBP * WORD, &registers->fp) &&
           reader_word(stack, values + REG_RBX * WORD, &registers->spare);
}

bool machine_is_signal_trampoline(struct reader *memory, uintptr_t address)
{
    /* glibc's has a table. */
    (void)memory;
    (void)address;
    return false;
}

bool machine_leave_frameless(struct reader *stack, struct registers *registers)
{
    uintptr_t top;

    if (!reader_word(stack, registers->sp, &top))
        return false;
    /* Between "push %rbp" and "mov %rsp, %rbp". */
    if (top == registers->fp)
        registers->sp += WORD;
    registers->sp += WORD;
    return reader_word(stack, registers->sp - WORD, &registers->pc);
}

/* The size of an indirect call with these bytes after its opcode, or 0 if it is no call. */
static size_t indirect_call_size(uint8_t operand, uint8_t index)
{
    unsigned mode = operand >> 6;
    unsigned base = operand & 7;
    bool is_indexed = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (is_indexed ? index & 7 : base) == 5;

    if ((operand >> 3 & 7) != 2)
        return 0;
    return 2 + is_indexed + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

enum call machine_call_before(struct reader *memory, uintptr_t return_address, uintptr_t *target)
{
    uint8_t code[LONGEST_INDIRECT_CALL + 1] = {0};
    const uint8_t *end = code + LONGEST_INDIRECT_CALL;
    int32_t distance;

    if (!reader_read(memory, return_address - LONGEST_INDIRECT_CALL, code, LONGEST_INDIRECT_CALL))
        return CALL_NONE;
    for (size_t size = 2; size <= LONGEST_INDIRECT_CALL; size++) {
        const uint8_t *start = end - size;

        if (size == 1 + sizeof distance && start[0] == OPCODE_CALL) {
            __builtin_memcpy(&distance, start + 1, sizeof distance);
            *target = return_address + distance;
            return CALL_DIRECT;
        }
        if (start[0] == OPCODE_INDIRECT && indirect_call_size(start[1], start[2]) == size)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

uintptr_t machine_follow_stub(struct reader *memory, uintptr_t address)
{
    uintptr_t at = address;
    uint32_t word = 0;
    int32_t distance;
    uintptr_t target;

    if (reader_read(memory, at, &word, sizeof word) && word == ENDBR64)
        at += sizeof word;
    if (reader_read(memory, at, &word, sizeof word) && (uint8_t)word == OPCODE_BOUND_PREFIX) {
        at++;
        word >>= 8;
    }
    at += sizeof(uint16_t);
    if ((uint16_t)word == JUMP_THROUGH_POINTER &&
        reader_read(memory, at, &distance, sizeof distance) &&
        reader_word(memory, at + sizeof distance + distance, &target))
        return target;
    return address;
}

/* "sub %reg, %rsp" or "mov %reg, %rsp", as alloca() compiles to, or a realignment. */
static bool moves_stack_freely(uint32_t code)
{
    uint8_t prefix = code;
    uint8_t opcode = code >> 8;
    uint8_t operand = code >> 16;

    return code == ALIGN_RSP || ((prefix == 0x48 || prefix == 0x4c) &&
                                 (opcode == 0x29 || opcode == 0x89) && (operand & 0xc7) == 0xc4);
}

/* Matches bytes without decoding. A false match costs exactness, and the caller checks the rest. */
uintptr_t machine_local_bytes(struct reader *memory, uintptr_t function, uintptr_t pc,
                              bool *is_exact)
{
    uintptr_t bytes = 0;
    uint64_t code;

    *is_exact = pc - function <= LONGEST_INSPECTED_FUNCTION;
    for (uintptr_t at = function; at < pc && (*is_exact || at - function < LONGEST_PROLOGUE) &&
                                  reader_read(memory, at, &code, sizeof code);
         at++) {
        uint32_t start = code & 0xffffff;

        if (moves_stack_freely(start))
            *is_exact = false;
        if (bytes || at - function >= LONGEST_PROLOGUE)
            continue;
        if (start == SUBTRACT_BYTE_FROM_RSP)
            bytes = (uint8_t)(code >> 24);
        else if (start == SUBTRACT_LONG_FROM_RSP)
            bytes = (uint32_t)(code >> 24);
        else if ((uint32_t)code == ADD_MINUS_128_TO_RSP)
            bytes = 128;
    }
    return bytes;
}

static void never_run(void)
{
}

uintptr_t machine_coroutine_return(void)
{
    uintptr_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};

    makecontext(&context, never_run, 0);
    return *(uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
}

#endif
