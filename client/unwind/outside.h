/* Walks that the reporter's thread makes, or finishes, for the host's threads. */
#ifndef FIELDPROF_CLIENT_UNWIND_OUTSIDE_H
#define FIELDPROF_CLIENT_UNWIND_OUTSIDE_H

#include "client/unwind/walk.h"

/* Each result holds until the next walk. */

/* Walks a sleeping thread. The result means nothing if the thread woke meanwhile. */
struct stack *outside_walk_sleeper(uintptr_t pc, uintptr_t sp);

/* A thread's state at some frame, with its stack from that frame's stack pointer upwards. */
struct stack_copy {
    struct all_registers registers;
    uint32_t is_interrupted;
    uint32_t size;
};

/* Walks on from that frame. `inner`, unless NULL, has the frames that lie inside it. */
struct stack *outside_walk_copy(const struct stack_copy *copy, const void *bytes,
                                const struct stack *inner);

#endif
