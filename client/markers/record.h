/* The side of markers that runs on the host's threads. */
#ifndef FIELDPROF_CLIENT_MARKERS_RECORD_H
#define FIELDPROF_CLIENT_MARKERS_RECORD_H

#include <stdint.h>

/* Sets the number of the calling thread's sample labels, and shows it to the reporter's thread. */
void record_set_labels(uint32_t labels);

/* In a forked child, after lanes_reset(). The one thread keeps its labels. */
void record_after_fork(void);

/* Starts a run of flow ids that no other process shares. */
void flows_reseed(void);

#endif
