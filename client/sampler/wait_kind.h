/* Tells what a sleeping thread is waiting for. */
#ifndef FIELDPROF_CLIENT_SAMPLER_WAIT_KIND_H
#define FIELDPROF_CLIENT_SAMPLER_WAIT_KIND_H

#include <stdbool.h>

#include "client/unwind/stack.h"
#include "proto/wire.h"

#define SYSTEM_CALL_ARGUMENTS 6

struct system_call {
    long number; /* -1 outside any, as in a page fault */
    uintptr_t arguments[SYSTEM_CALL_ARGUMENTS];
    uintptr_t sp;
    uintptr_t pc;
};

struct wait_kind {
    Fieldprof__Wire__State state; /* where it counts as blocked */
    bool is_for_work;             /* as a rule, it is idle instead */
};

/* Call on the host's thread, after walk_start(). */
void wait_kind_start(void);

struct wait_kind wait_kind_of(const struct system_call *call, const struct stack *stack);

#endif
