/* Keeps fork() from catching the reporter's thread with a lock of the dynamic loader's or of
 * libunwind's, which the child could then never take. */
#ifndef FIELDPROF_CLIENT_UNWIND_LOADER_GATE_H
#define FIELDPROF_CLIENT_UNWIND_LOADER_GATE_H

#include <stdbool.h>

/* For the reporter's thread. It fails while the host forks, and with `needs_loader` also while the
 * host ends. Leave only after entering. */
bool loader_gate_enter(bool needs_loader);
void loader_gate_leave(void);

/* SIGNAL CONTEXT. A host that is ending may hold the loader's lock just then. */
void loader_gate_set_ending(bool is_ending);

/* Waits a moment at most for the reporter's thread to leave. If it hasn't, the child's gate stays
 * shut for good. */
void loader_gate_before_fork(void);
void loader_gate_after_fork(bool in_child);

#endif
