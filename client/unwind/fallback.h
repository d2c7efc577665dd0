/* libunwind, for the frames whose rules are DWARF expressions or use other registers: hand-written
 * assembly, mostly. It is loaded when first needed, and only ever runs on the reporter's thread. */
#ifndef FIELDPROF_CLIENT_UNWIND_FALLBACK_H
#define FIELDPROF_CLIENT_UNWIND_FALLBACK_H

#include "client/unwind/walk.h"

/* Steps the walk's registers past the frame at which it stopped. `all` may be NULL. */
bool fallback_step(struct walk *walk, const struct all_registers *all);

/* While this is set, libunwind is not loaded: the host is ending, and may hold the loader's lock.
 */
void fallback_forbid_loading(bool forbidden);

/* A fork() must not catch the loader half way. Waits for a load under way, for a moment at most. */
void fallback_before_fork(void);
void fallback_after_fork(bool in_child);

#endif
