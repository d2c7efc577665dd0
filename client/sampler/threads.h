/* The host's threads, and their CPU timers.
 *
 * A thread either announces itself, as it starts or when it calls the reporter, or is discovered
 * in /proc. Records never move and are never unmapped. The reporter's thread reads them without the
 * lock, and while sampling is on it alone frees them. */
#ifndef FIELDPROF_CLIENT_SAMPLER_THREADS_H
#define FIELDPROF_CLIENT_SAMPLER_THREADS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/profile/window.h"
#include "client/sampler/signal_stack.h"

#define MOST_HOST_THREADS 8192

enum thread_stage {
    THREAD_FREE,
    THREAD_LIVE,
    THREAD_ENDED,
};

/* What a look found. It holds until the thread's clock moves. */
enum sighting {
    SIGHTING_NONE, /* it was too busy to be worth asking about */
    SIGHTING_RUNNABLE,
    SIGHTING_WAITING,
    SIGHTING_UNREADABLE,
};

/* What the reporter's thread remembers of a thread from one look to the next. */
struct thread_watch {
    uint64_t cpu_ns;
    uint64_t queued_ns;  /* the kernel's total of time spent runnable, as far as counted */
    uint64_t carried_ns; /* counted, but in no sample yet */
    uint32_t window;     /* the serial of the window in which `node` holds */
    uint32_t node;
    uint32_t labels;
    uint8_t state;
    uint8_t state_in_startup;
    uint8_t sighting;
    bool knows_queue;
    int files[2]; /* open files of /proc, or 0 */
};

struct host_thread {
    atomic_uint stage;
    uint32_t id;
    struct signal_stack *_Atomic signal_stack;

    /* Under the lock. */
    int timer;
    uint16_t next; /* in its hash bucket or the free list, counting from 1 */
    bool has_timer;
    bool is_announced;

    /* Shared with the signal handler. */
    _Atomic uint64_t head_start_ns; /* added to the first sample's weight */
    _Atomic uint64_t dropped_ns;
    uint64_t system_ns;          /* beside a perf event: its system time at the latest signal */
    _Atomic uint64_t carried_ns; /* and the weight of the signals that took no sample */
    atomic_uint dropped_samples;
    atomic_bool has_fast_rate; /* a perf event samples its user time */

    /* The reporter's thread's, once the record is live. */
    bool is_ours;
    uint8_t fast_rate_level;
    uint64_t counted_cpu_ns;
    struct thread_watch watch;

    /* Written by the thread. */
    uint64_t final_cpu_ns;
    atomic_uint idle_depth;
    _Atomic uint16_t kind;
    bool has_given_name;
    char name[THREAD_NAME_SIZE];
};

extern struct host_thread host_threads[MOST_HOST_THREADS];
extern atomic_uint host_threads_used;

#define FOR_EACH_THREAD(thread)                                                                    \
    for (struct host_thread * (thread) = host_threads;                                             \
         (thread) < host_threads + host_threads_used; (thread)++)

/* The calling thread's record, made if need be. NULL if there is no room. */
struct host_thread *threads_announce(void);

/* Starts every thread's timer, and those of threads to come. 0 stops them all. */
void threads_set_period(uint64_t period_ns);

/* These four belong to the reporter's thread. */

/* NULL if the thread has no record. */
struct host_thread *threads_find(uint32_t id);

/* Makes a record for a thread seen in /proc. */
void threads_add_discovered(uint32_t id, const char *name, bool is_ours);

/* Whether so many records wait to be freed that it should be done now. */
bool threads_many_have_ended(void);

/* Frees the record of a thread that has ended. */
void threads_remove(struct host_thread *thread);

/* In a forked child: keeps the calling thread alone, with no timer. */
void threads_after_fork(void);

#endif
