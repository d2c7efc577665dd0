/* An alternate stack for each thread, so that a sample needs no room on the thread's own. */
#ifndef FIELDPROF_CLIENT_SAMPLER_SIGNAL_STACK_H
#define FIELDPROF_CLIENT_SAMPLER_SIGNAL_STACK_H

#include <signal.h>
#include <stdbool.h>

#include "client/unwind/stack.h"

/* The host's handlers that ask for an alternate stack run here too, hence the size. The handler's
 * frames and the start of `walked` share the one or two pages that get touched. */
struct signal_stack {
    unsigned char room[254 * 1024];
    _Alignas(uint64_t) unsigned char walked[STACK_LARGEST_SIZE];
};

static inline stack_t signal_stack_describe(struct signal_stack *stack)
{
    return (stack_t){.ss_sp = stack->room, .ss_size = sizeof stack->room};
}

/* Calls of these two must not overlap. NULL stands for a stack that could not be had. */
struct signal_stack *signal_stack_new(void);
void signal_stack_free(struct signal_stack *stack);

/* Gives the calling thread this stack, unless the host gave it one. */
void signal_stack_install(struct signal_stack *stack);

/* Takes it from the calling thread. Returns false if it is still in use. */
bool signal_stack_remove(struct signal_stack *stack);

void signal_stack_after_fork(void);

#endif
