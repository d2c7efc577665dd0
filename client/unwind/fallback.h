/* libunwind, for the frames whose rules are DWARF expressions or use other registers: hand-written
 * assembly, mostly. It is loaded when first needed, and only ever runs on the reporter's thread. */
#ifndef FIELDPROF_CLIENT_UNWIND_FALLBACK_H
#define FIELDPROF_CLIENT_UNWIND_FALLBACK_H

#include "client/unwind/walk.h"

/* Steps the walk's registers past the frame at which it stopped. `all` may be NULL. */
bool fallback_step(struct walk *walk, const struct all_registers *all);

#endif
