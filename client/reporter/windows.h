/* Opens and closes windows as planned, and delivers them. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_REPORTER_WINDOWS_H
#define FIELDPROF_CLIENT_REPORTER_WINDOWS_H

#include <stdint.h>

/* Call once on each new reporter's thread. */
void windows_open(void);

/* Does what is due. Returns when to call again. */
uint64_t windows_step(void);

/* Spools the open window in case the process ends without notice. */
void windows_checkpoint(void);

/* These two end a stretch of sampling, with and without a profile of the open window. */
void windows_finish(void);
void windows_discard(void);

/* In a forked child, on the thread that forked. */
void windows_after_fork(void);

#endif
