/* The stack walk. It takes no lock and allocates nothing. SIGNAL CONTEXT.
 *
 * Each frame is stepped by its module's .eh_frame, through a cache of rules that all threads share,
 * or by its frame pointer where there is no table. */
#ifndef FIELDPROF_CLIENT_UNWIND_WALK_H
#define FIELDPROF_CLIENT_UNWIND_WALK_H

#include "client/unwind/machine.h"
#include "client/unwind/modules.h"
#include "client/unwind/rule.h"
#include "client/unwind/stack.h"

struct walk {
    struct registers registers;
    /* The frame was interrupted at its pc. Otherwise that is a return address. */
    bool is_interrupted;
    enum vantage vantage;
    struct reader stack_memory;
    struct reader module_memory;
    struct mapping mapping; /* of the latest frame that had one */
    struct stack *stack;
    uint32_t capacity;
    uint32_t guessed; /* so many of the stack's frames hold a guess, which is only ever compared */
};

/* SIGNAL CONTEXT. A busy host leaves nothing of a walk in the caches, and each step would wait for
 * two misses in turn. This starts them all at once: the stack, and the rules of the outer frames of
 * the thread's previous walk, which are most likely still there. */
void walk_prefetch(const struct stack *previous, uintptr_t sp, size_t stack_size);

enum walk_result {
    WALK_DONE,
    /* These leave the stack incomplete, with the frame in question last. To go on, either step the
     * registers past it, or supply what it lacks and drop it; then run the walk again. */
    WALK_NEEDS_LIBUNWIND,
    WALK_NEEDS_FRAME_POINTER,
};

/* Call on the host's thread before the first walk. */
void walk_start(void);

/* Appends frames to walk->stack and sets its root. May change errno. */
enum walk_result walk_run(struct walk *walk);

/* The address that stands for the current frame: inside the call, for a caller. */
static inline uintptr_t walk_address(const struct walk *walk)
{
    return walk->registers.pc - !walk->is_interrupted;
}

/* Looks at the instruction before a supposed return address, following linkage stubs. CALL_NONE
 * also if no module holds it. */
enum call walk_call_before(struct walk *walk, uintptr_t return_address, uintptr_t *target);

#endif
