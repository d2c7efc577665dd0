/* Finds the host's threads. */
#ifndef FIELDPROF_CLIENT_SAMPLER_DISCOVERY_H
#define FIELDPROF_CLIENT_SAMPLER_DISCOVERY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

/* Stands in for pthread_create(), and has the thread announce itself as it starts. However short
 * its life, it is then sampled, and on an alternate stack from the first signal. */
int discovery_create_thread(create_function *create, pthread_t *thread,
                            const pthread_attr_t *attributes, void *(*routine)(void *),
                            void *argument);

/* The rest belongs to the reporter's thread. */

/* Call once on each new reporter's thread. */
void discovery_open(void);

/* Looks in /proc for the threads that did not announce themselves. Returns whether it found any. */
bool discovery_scan(void);

/* Opens /proc/self/task/ID/NAME. */
int discovery_open_file(uint32_t id, const char *name);

/* Reads the kernel's name for a thread. Leaves `name` alone on failure. */
void discovery_read_name(uint32_t id, char *name, size_t capacity);

#endif
