#include "server/http/pool.h"

#include "server/profile/priority.h"

#include <glib.h>
#include <pthread.h>

#define STACK_BYTES ((size_t)2 << 20)

struct worker {
    struct pool *pool;
    pthread_t thread;
    pthread_cond_t wake;
    void *job;
};

struct pool {
    struct pool_options options;
    pthread_mutex_t lock;
    GPtrArray *workers;
    /* A stack, so that a light load keeps reusing the same few warm threads. It is empty while any
     * job waits. */
    GPtrArray *idle;
    GQueue jobs;
    bool closing;
};

/* With the lock held. NULL once the pool closes. */
static void *next_job(struct worker *worker)
{
    struct pool *pool = worker->pool;

    if (pool->jobs.length)
        return g_queue_pop_head(&pool->jobs);
    g_ptr_array_add(pool->idle, worker);
    while (!worker->job && !pool->closing)
        pthread_cond_wait(&worker->wake, &pool->lock);
    return g_steal_pointer(&worker->job);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    void *job = g_steal_pointer(&worker->job);

    pthread_setname_np(pthread_self(), pool->options.name);
    lower_thread_priority(pool->options.niceness);
    while (job) {
        pool->options.work(job);
        pthread_mutex_lock(&pool->lock);
        job = next_job(worker);
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

static bool start_worker(struct pool *pool, void *job)
{
    struct worker *worker = g_new(struct worker, 1);
    pthread_attr_t attributes;

    *worker = (struct worker){.pool = pool, .wake = PTHREAD_COND_INITIALIZER, .job = job};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    bool started = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;

    pthread_attr_destroy(&attributes);
    if (started)
        g_ptr_array_add(pool->workers, worker);
    else
        g_free(worker);
    return started;
}

struct pool *pool_new(const struct pool_options *options)
{
    struct pool *pool = g_new(struct pool, 1);

    *pool = (struct pool){
        .options = *options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .workers = g_ptr_array_new_with_free_func(g_free),
        .idle = g_ptr_array_new(),
    };
    return pool;
}

void pool_free(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_mutex_unlock(&pool->lock);
    for (guint i = 0; i < pool->workers->len; i++) {
        struct worker *worker = pool->workers->pdata[i];

        pthread_cond_signal(&worker->wake);
        pthread_join(worker->thread, NULL);
    }
    g_ptr_array_unref(pool->workers);
    g_ptr_array_unref(pool->idle);
    g_free(pool);
}

bool pool_submit(struct pool *pool, void *job)
{
    struct worker *woken = NULL;
    bool accepted = true;

    pthread_mutex_lock(&pool->lock);
    if (pool->idle->len) {
        woken = g_ptr_array_steal_index(pool->idle, pool->idle->len - 1);
        woken->job = job;
    } else if (pool->workers->len >= pool->options.threads || !start_worker(pool, job)) {
        accepted = pool->workers->len && pool->jobs.length < pool->options.queue;
        if (accepted)
            g_queue_push_tail(&pool->jobs, job);
    }
    pthread_mutex_unlock(&pool->lock);
    if (woken)
        pthread_cond_signal(&woken->wake);
    return accepted;
}

struct pool_load pool_load(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct pool_load load = {
        .name = pool->options.name,
        .running = pool->workers->len - pool->idle->len,
        .waiting = pool->jobs.length,
    };
    pthread_mutex_unlock(&pool->lock);
    return load;
}
