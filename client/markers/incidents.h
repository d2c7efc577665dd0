/* Decides which late and stuck tasks get a profile. For the reporter's thread. */
#ifndef FIELDPROF_CLIENT_MARKERS_INCIDENTS_H
#define FIELDPROF_CLIENT_MARKERS_INCIDENTS_H

#include "client/markers/log.h"

/* Looks at a task that has just ended. */
void incidents_check_ended(const struct record *task);

/* Looks at a task that is still open. Returns whether it is now reported as a hang. */
bool incidents_check_open(const struct record *task, uint64_t now);

/* The earliest time that an incident not yet taken needs, or NEVER. */
uint64_t incidents_earliest_ns(void);

/* Forgets those not yet taken. */
void incidents_clear(void);

#endif
