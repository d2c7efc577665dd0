/* Worker threads behind a bounded queue. Not GThreadPool, which bounds no queue. */
#ifndef FIELDPROF_HTTP_POOL_H
#define FIELDPROF_HTTP_POOL_H

#include <stdbool.h>
#include <stddef.h>

struct pool_options {
    const char *name; /* static; of the threads too */
    size_t threads;   /* at most; each starts when it is first needed */
    size_t queue;
    int niceness;
    void (*work)(void *job);
};

struct pool;

struct pool *pool_new(const struct pool_options *options);

/* Finishes what is queued first. */
void pool_free(struct pool *pool);

/* Any thread. Fails if the queue is full. */
bool pool_submit(struct pool *pool, void *job);

struct pool_load {
    const char *name;
    size_t running;
    size_t waiting;
};

struct pool_load pool_load(struct pool *pool);

#endif
