/* A background thread's sleep, which others can cut short. */
#ifndef FIELDPROF_STORE_WAITING_H
#define FIELDPROF_STORE_WAITING_H

#include <glib.h>
#include <pthread.h>
#include <stdbool.h>

struct waiting {
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static inline void waiting_start(struct waiting *waiting, pthread_t *thread, void *(*run)(void *),
                                 void *context)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&waiting->changed, &attributes);
    pthread_mutex_init(&waiting->lock, NULL);
    if (pthread_create(thread, NULL, run, context) != 0)
        g_error("can't start a thread");
}

static inline struct timespec waiting_deadline(time_t seconds)
{
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += seconds;
    return deadline;
}

/* Needs the lock. Returns false once the deadline has passed. */
static inline bool waiting_wait(struct waiting *waiting, const struct timespec *deadline)
{
    return pthread_cond_timedwait(&waiting->changed, &waiting->lock, deadline) == 0;
}

static inline void waiting_wake(struct waiting *waiting)
{
    pthread_mutex_lock(&waiting->lock);
    pthread_cond_broadcast(&waiting->changed);
    pthread_mutex_unlock(&waiting->lock);
}

/* Wakes a thread that was told to stop, and waits for its end. */
static inline void waiting_join(struct waiting *waiting, pthread_t thread)
{
    waiting_wake(waiting);
    pthread_join(thread, NULL);
}

#endif
