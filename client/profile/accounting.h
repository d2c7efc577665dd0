/* Squares a window's samples with the kernel's clocks. */
#ifndef FIELDPROF_CLIENT_PROFILE_ACCOUNTING_H
#define FIELDPROF_CLIENT_PROFILE_ACCOUNTING_H

#include "client/profile/window.h"

/* Sets the unsampled and dropped figures of `threads`, whose samples are filled in. They are the
 * window's threads in order, and then one that stands for those never seen.
 *
 * A random phase makes a thread's samples right on average, and off by up to a period each time.
 * As a rule that is left alone, since calling the shortfalls unsampled would count them twice in a
 * sum of many profiles. With `is_exact`, the total is made to equal the kernel's instead. */
void accounting_settle(const struct window *window, Fieldprof__Wire__Thread *threads,
                       uint64_t period_ns, bool is_exact);

#endif
