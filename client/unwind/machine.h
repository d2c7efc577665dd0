/* What the walk must know of the processor. One file implements it for each. SIGNAL CONTEXT. */
#ifndef FIELDPROF_CLIENT_UNWIND_MACHINE_H
#define FIELDPROF_CLIENT_UNWIND_MACHINE_H

#include <ucontext.h>

#include "client/unwind/reader.h"

#if defined(__x86_64__)
/* The spare is rbx, on which the dynamic loader bases its frame while it binds a symbol. */
enum {
    DWARF_SPARE = 3,
    DWARF_FP = 6,
    DWARF_SP = 7,
    DWARF_PC = 16,
    DWARF_REGISTER_COUNT = 17
};
#define MACHINE_HAS_LINK_REGISTER false
#define MACHINE_NAME "x86_64"
#elif defined(__aarch64__)
/* The spare is the link register. */
enum {
    DWARF_FP = 29,
    DWARF_SPARE = 30,
    DWARF_SP = 31,
    DWARF_PC = 32,
    DWARF_REGISTER_COUNT = 33
};
#define MACHINE_HAS_LINK_REGISTER true
#define MACHINE_NAME "aarch64"
#else
#error "The reporter supports x86-64 and aarch64."
#endif

/* 0 stands for a register whose value is unknown. */
struct registers {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t spare;
};

/* By DWARF number. */
struct all_registers {
    uintptr_t values[DWARF_REGISTER_COUNT];
};

static inline struct registers registers_of(const struct all_registers *all)
{
    return (struct registers){all->values[DWARF_PC], all->values[DWARF_SP], all->values[DWARF_FP],
                              all->values[DWARF_SPARE]};
}

struct registers machine_registers(const ucontext_t *context);
void machine_all_registers(const ucontext_t *context, struct all_registers *all);

/* The registers to ask of a perf event, and what to make of the values that it then records. */
extern const uint64_t machine_perf_mask;
void machine_perf_registers(const uint64_t *values, struct all_registers *all);

/* Replaces the registers of a signal trampoline's frame by those of the interrupted code. */
bool machine_leave_signal_frame(struct reader *stack, struct registers *registers);

/* Whether a signal trampoline is here, for those that have no unwind table. */
bool machine_is_signal_trampoline(struct reader *memory, uintptr_t address);

/* Steps to the caller on the assumption that the function has built no frame yet. */
bool machine_leave_frameless(struct reader *stack, struct registers *registers);

enum call {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
};

/* Looks at the instruction before a return address. Sets `target` for a direct call. */
enum call machine_call_before(struct reader *memory, uintptr_t return_address, uintptr_t *target);

/* Where the linkage stub at this address jumps, or else the address itself. */
uintptr_t machine_follow_stub(struct reader *memory, uintptr_t address);

/* The room that a function with a frame pointer has reserved below its saved registers by the time
 * it reaches `pc`. `is_exact` tells whether it can have reserved no more. */
uintptr_t machine_local_bytes(struct reader *memory, uintptr_t function, uintptr_t pc,
                              bool *is_exact);

/* The return address that makecontext() gives a coroutine's function. Not for a signal handler. */
uintptr_t machine_coroutine_return(void);

/* Removes a pointer-authentication code. */
static inline uintptr_t machine_plain_address(uintptr_t address)
{
    return MACHINE_HAS_LINK_REGISTER ? address & (UINTPTR_MAX >> 16) : address;
}

#endif
