/* Random numbers that leave the host's generators alone. */
#ifndef FIELDPROF_CLIENT_BASE_RANDOM_H
#define FIELDPROF_CLIENT_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Call at the start and in a forked child. */
void random_seed(void);

/* Good for statistics, and no secret. Any thread. */
uint64_t random_next(void);

/* Maps a random number into [0, 1). */
static inline double random_share(uint64_t number)
{
    return (double)(number >> 11) / (double)(UINT64_C(1) << 53);
}

/* Bytes for an id that must be unique across a fleet. */
void random_id(uint8_t *id, size_t size);

#endif
