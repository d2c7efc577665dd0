/* Each calls `function` with `junk` in the frame pointer, and describes its own frame badly. */
#ifndef FIELDPROF_TESTS_HOSTS_TRAMPOLINES_H
#define FIELDPROF_TESTS_HOSTS_TRAMPOLINES_H

#include <stdint.h>

typedef void trampoline(void (*function)(void), uintptr_t junk);

/* Its code can be copied elsewhere. */
trampoline call_without_tables;
extern const char call_without_tables_end[];

/* Such a copy, in a page of its own with this protection. */
trampoline *generate_code(int protection);

/* The tables are right, and don't rest on the frame pointer. */
trampoline call_with_right_tables;

/* The tables say that the frame pointer leads to the caller. */
trampoline call_with_tables_on_junk;

/* The same, by an expression that reads memory. */
trampoline call_with_expression_on_junk;

/* The tables put the caller's frame far beyond the stack. */
trampoline call_with_oversized_frame;

/* The tables make the frame its own caller. */
trampoline call_with_endless_tables;

/* The tables hold an expression that never ends. */
trampoline call_with_looping_expression;

#endif
