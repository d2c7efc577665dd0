/* Walks the calling thread's own stack. SIGNAL CONTEXT. */
#ifndef FIELDPROF_CLIENT_UNWIND_INSIDE_H
#define FIELDPROF_CLIENT_UNWIND_INSIDE_H

#include "client/unwind/walk.h"

/* Call on the host's thread before the first walk, and before each fork(). */
void inside_start(void);

/* Readies a walk into `stack`, which has room for `capacity` frames. May change errno. */
void inside_prepare(struct walk *walk, struct registers registers, struct stack *stack,
                    uint32_t capacity);

/* How many bytes from `sp` upwards are the thread's own stack. 0 on a coroutine's. */
size_t inside_stack_above(uintptr_t sp);

#endif
