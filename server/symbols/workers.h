/* Runs one function on several threads, which share out the work among themselves. */
#ifndef FIELDPROF_SYMBOLS_WORKERS_H
#define FIELDPROF_SYMBOLS_WORKERS_H

#include "server/profile/error.h"

/* On the calling thread and up to `most` in all, but on no more than there are processors.
 * Returns once all have ended, with the error of one that failed. */
bool run_workers(size_t most, bool (*work)(void *context, GError **error), void *context,
                 GError **error);

#endif
