/* Wakes the reporter's thread, which then looks at the wishes and the samples. */
#ifndef FIELDPROF_CLIENT_BASE_WAKEUP_H
#define FIELDPROF_CLIENT_BASE_WAKEUP_H

#include <stdint.h>

/* SIGNAL CONTEXT. May change errno. */
void wakeup_send(void);

/* For the reporter's thread, before it looks: how many have been sent. */
unsigned wakeup_count(void);

/* Sleeps until there are more than that, or until the monotonic deadline. May return early. */
void wakeup_wait(unsigned count, uint64_t deadline_ns);

#endif
