/* Carries records from the signal handlers of all threads to the reporter's thread, without locks.
 */
#ifndef FIELDPROF_CLIENT_SAMPLER_RING_H
#define FIELDPROF_CLIENT_SAMPLER_RING_H

#include <stdbool.h>
#include <stddef.h>

/* Empties the ring, which no other thread may be using. */
void ring_reset(void);

/* SIGNAL CONTEXT. Returns room for a record, 8-aligned, or NULL if the ring is full. Sets
 * `wants_reader` for the one record that makes it worth waking the reader. */
void *ring_reserve(size_t size, bool *wants_reader);

/* SIGNAL CONTEXT. */
void ring_commit(void *record);

/* The oldest record, or NULL if there is none or it is still being written. One reader only. */
const void *ring_peek(void);

/* Frees the record that ring_peek() returned. */
void ring_release(void);

#endif
