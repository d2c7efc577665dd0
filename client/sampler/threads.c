#include "client/sampler/threads.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/array.h"
#include "client/base/clock.h"
#include "client/base/random.h"
#include "client/base/wakeup.h"
#include "client/sampler/handler.h"

#define BUCKET_COUNT 256
#define MANY_ENDED 256

/* Between fork() and exec() a launcher may reset every signal by system call, as Chromium's does,
 * and ours would then be fatal. So a forked child's first CPU time goes unsampled. */
#define GRACE_AFTER_FORK (3 * MILLISECOND)

struct host_thread host_threads[MOST_HOST_THREADS];
atomic_uint host_threads_used;

/* Never held across anything that could wait for the host. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint16_t buckets[BUCKET_COUNT];
static uint16_t first_free;
static uint64_t period_ns;
static atomic_uint ended_count;
static uint32_t forked_thread;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static _Thread_local struct host_thread *self;
static _Thread_local bool has_ended;

__attribute__((constructor(101))) static void keep_small(void)
{
    pages_keep_small(host_threads, sizeof host_threads);
}

static void stop_timer(struct host_thread *thread)
{
    if (thread->has_timer)
        syscall(SYS_timer_delete, thread->timer);
    thread->has_timer = false;
}

/* A random phase makes each moment of CPU time as likely to be sampled as any other. The kernel
 * looks at the timer only on its tick, which loses half a tick on average when the thread or the
 * window ends, so the phase starts that much earlier. It is never in the past, though: that would
 * signal the thread at once, asleep or not. */
static uint64_t draw_first_delay(struct host_thread *thread)
{
    uint64_t half_tick = tick_ns() / 2;
    uint64_t delay = 1 + random_next() % period_ns;
    uint64_t head_start = 0;

    while (delay + head_start + period_ns <= half_tick)
        head_start += period_ns;
    thread->head_start_ns = head_start;
    return greatest(excess(delay + head_start, half_tick), 1);
}

static void start_timer(struct host_thread *thread)
{
    if (!period_ns || thread->has_timer || thread->is_ours)
        return;
    if (!thread->signal_stack)
        thread->signal_stack = signal_stack_new();

    struct sigevent event = {.sigev_value.sival_ptr = thread,
                             .sigev_signo = handler_signal(),
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)thread->id};
    uint64_t grace_ns = thread->id == forked_thread
                            ? excess(GRACE_AFTER_FORK, clock_ns(thread_cpu_clock(thread->id)))
                            : 0;
    struct itimerspec times = {timespec_of(period_ns),
                               timespec_of(grace_ns + draw_first_delay(thread))};

    thread->has_timer =
        thread->signal_stack &&
        syscall(SYS_timer_create, thread_cpu_clock(thread->id), &event, &thread->timer) == 0;
    if (thread->has_timer)
        syscall(SYS_timer_settime, thread->timer, 0, &times, NULL);
}

static struct host_thread *find(uint32_t id)
{
    for (uint16_t at = buckets[id % BUCKET_COUNT]; at; at = host_threads[at - 1].next)
        if (host_threads[at - 1].id == id)
            return &host_threads[at - 1];
    return NULL;
}

/* The caller makes it live. */
static struct host_thread *add(uint32_t id)
{
    uint16_t at = first_free;

    if (at)
        first_free = host_threads[at - 1].next;
    else if (host_threads_used < MOST_HOST_THREADS)
        at = ++host_threads_used;
    else
        return NULL;
    host_threads[at - 1] = (struct host_thread){.id = id, .next = buckets[id % BUCKET_COUNT]};
    buckets[id % BUCKET_COUNT] = at;
    return &host_threads[at - 1];
}

static void release(struct host_thread *thread)
{
    uint16_t at = thread - host_threads + 1;
    uint16_t *link = &buckets[thread->id % BUCKET_COUNT];

    stop_timer(thread);
    signal_stack_free(atomic_exchange(&thread->signal_stack, NULL));
    while (*link != at)
        link = &host_threads[*link - 1].next;
    *link = thread->next;
    ended_count -= thread->stage == THREAD_ENDED;
    thread->stage = THREAD_FREE;
    thread->next = first_free;
    first_free = at;
}

static void on_thread_exit(void *unused)
{
    struct host_thread *thread = self;

    (void)unused;
    if (!thread)
        return;
    self = NULL;
    has_ended = true;
    pthread_mutex_lock(&lock);
    stop_timer(thread);

    struct signal_stack *stack = atomic_exchange(&thread->signal_stack, NULL);

    if (signal_stack_remove(stack))
        signal_stack_free(stack);
    if (period_ns) {
        if (!thread->has_given_name)
            prctl(PR_GET_NAME, thread->name);
        thread->final_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        thread->stage = THREAD_ENDED;
        if (++ended_count == MANY_ENDED)
            wakeup_send();
    } else {
        release(thread);
    }
    pthread_mutex_unlock(&lock);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

struct host_thread *threads_announce(void)
{
    if (self || has_ended)
        return self;
    pthread_once(&key_once, create_exit_key);
    if (!has_exit_key || pthread_setspecific(exit_key, &self) != 0)
        return NULL;

    uint32_t id = gettid();

    pthread_mutex_lock(&lock);
    self = find(id);
    if (!self || self->stage != THREAD_LIVE || self->is_ours)
        self = add(id);
    if (self) {
        if (!self->signal_stack && handler_signal())
            self->signal_stack = signal_stack_new();
        signal_stack_install(self->signal_stack);
        self->is_announced = true;
        self->stage = THREAD_LIVE;
        start_timer(self);
    }
    pthread_mutex_unlock(&lock);
    return self;
}

void threads_set_period(uint64_t new_period_ns)
{
    pthread_mutex_lock(&lock);
    if (new_period_ns != period_ns) {
        FOR_EACH_THREAD (thread)
            stop_timer(thread);
        period_ns = new_period_ns;
        handler_set_period(period_ns);
        FOR_EACH_THREAD (thread)
            if (thread->stage == THREAD_LIVE)
                start_timer(thread);
    }
    pthread_mutex_unlock(&lock);
}

struct host_thread *threads_find(uint32_t id)
{
    pthread_mutex_lock(&lock);

    struct host_thread *thread = find(id);

    pthread_mutex_unlock(&lock);
    return thread;
}

void threads_add_discovered(uint32_t id, const char *name, bool is_ours)
{
    pthread_mutex_lock(&lock);

    struct host_thread *thread = find(id) ? NULL : add(id);

    if (thread) {
        snprintf(thread->name, sizeof thread->name, "%s", name);
        thread->is_ours = is_ours;
        thread->stage = THREAD_LIVE;
        start_timer(thread);
    }
    pthread_mutex_unlock(&lock);
}

bool threads_many_have_ended(void)
{
    return ended_count >= MANY_ENDED;
}

void threads_remove(struct host_thread *thread)
{
    pthread_mutex_lock(&lock);
    /* A new thread may have taken over the id, and the record with it. */
    if (thread->stage == THREAD_ENDED || (thread->stage == THREAD_LIVE && !thread->is_announced))
        release(thread);
    pthread_mutex_unlock(&lock);
}

void threads_after_fork(void)
{
    struct host_thread before = self ? *self : (struct host_thread){0};

    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(buckets, 0, sizeof buckets);
    first_free = 0;
    host_threads_used = 0;
    period_ns = 0;
    ended_count = 0;
    forked_thread = gettid();
    signal_stack_after_fork();
    if (!self)
        return;
    self = add(forked_thread);
    self->signal_stack = before.signal_stack;
    self->idle_depth = before.idle_depth;
    self->is_announced = true;
    self->stage = THREAD_LIVE;
}
