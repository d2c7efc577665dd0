#include "client/sampler/fast_rate.h"

#include <errno.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/markers/hooks.h"
#include "client/sampler/perf_ring.h"

/* Each locks a megabyte or two of memory. */
#define MOST_EVENTS 16

/* A ring holds 32 samples or more. */
#define PERIODS_BETWEEN_DRAINS 8

#define LONGEST_IDLENESS SECOND
#define CALM_AFTER_UNLOADING SECOND
#define CALM_AFTER_OVERFLOW SECOND

/* One walk in this many may fail before the thread is given larger copies, or none. */
#define TOLERATED_FAILURES 200

/* By a thread's `fast_rate_level`. Past these it has only its timer. */
static const struct perf_ring_sizes levels[] = {{16 * 1024 - 256, 1024 * 1024},
                                                {64 * 1024 - 256, 2048 * 1024}};

#define LEVEL_COUNT (sizeof levels / sizeof *levels)

static struct event {
    struct host_thread *thread; /* NULL while this place is free */
    uint32_t id;
    unsigned level_steps;
    struct perf_ring ring;
    uint64_t latest_ns;
    uint64_t walks;
    uint64_t failures;
    int64_t unseen_ns; /* what the timer has counted, less what has gone into samples */
} events[MOST_EVENTS];

static uint64_t period_ns;
static uint64_t not_before_ns;
static _Atomic uint64_t unloaded_ns;

#define FOR_EACH_EVENT(name)                                                                       \
    for (struct event * (name) = events; (name) < events + MOST_EVENTS; (name)++)

static void close_event(struct event *event)
{
    event->thread->has_fast_rate = false;
    event->thread = NULL;
    perf_ring_close(&event->ring);
}

void fast_rate_set_period(uint64_t new_period_ns)
{
    FOR_EACH_EVENT (event)
        if (event->thread)
            close_event(event);
    period_ns = new_period_ns < tick_ns() ? new_period_ns : 0;
    not_before_ns = 0;
}

bool fast_rate_is_wanted(void)
{
    return period_ns && now_ns() >= not_before_ns;
}

static struct event *event_of(const struct host_thread *thread)
{
    FOR_EACH_EVENT (event)
        if (event->thread == thread)
            return event;
    return NULL;
}

void fast_rate_offer(uint32_t id)
{
    struct event *event = fast_rate_is_wanted() ? event_of(NULL) : NULL;
    struct host_thread *thread = event ? threads_find(id) : NULL;
    uint64_t now = thread ? now_ns() : 0;

    if (!thread || thread->stage != THREAD_LIVE || thread->has_fast_rate ||
        thread->fast_rate_level >= LEVEL_COUNT || now - unloaded_ns < CALM_AFTER_UNLOADING)
        return;
    *event = (struct event){.id = id, .latest_ns = now};

    int error = perf_ring_open(&event->ring, id, period_ns, levels[thread->fast_rate_level]);

    if (error) {
        not_before_ns = error == -ESRCH ? 0 : now + LONGEST_IDLENESS;
        return;
    }
    event->thread = thread;
    thread->system_ns = thread_system_ns(id);
    thread->carried_ns = 0;
    thread->has_fast_rate = true;
}

static bool is_in_our_handler(const struct event *event, const struct perf_sample *sample)
{
    uintptr_t sp = sample->copy.registers.values[DWARF_SP];

    return sp - (uintptr_t)event->thread->signal_stack < sizeof(struct signal_stack);
}

/* Returns false if the thread needs another way of sampling. The fault of a failed walk is likely
 * the copy's, so its time is left unsampled. */
static bool add_copy(struct window *window, struct event *event, const struct perf_sample *sample)
{
    event->latest_ns = sample->time_ns;
    event->unseen_ns -= (int64_t)period_ns;
    if (is_in_our_handler(event, sample))
        return true;

    const struct stack *stack = outside_walk_copy(&sample->copy, sample->bytes, NULL);

    event->walks++;
    if (stack->root == STACK_INCOMPLETE)
        return ++event->failures * TOLERATED_FAILURES <= event->walks;
    if (unloaded_ns < sample->time_ns)
        window_add_sample(window, event->id,
                          (struct sample){.time_ns = sample->time_ns,
                                          .weight_ns = period_ns,
                                          .node = window_node(window, stack, sample->time_ns)});
    return true;
}

static void drain_event(struct window *window, struct event *event, uint64_t until_ns)
{
    struct perf_sample sample;

    /* A copy doesn't tell which labels held. */
    if (markers_thread_labels(event->id))
        event->level_steps = LEVEL_COUNT;
    while (event->level_steps < LEVEL_COUNT && perf_ring_next(&event->ring, until_ns, &sample))
        if (!add_copy(window, event, &sample))
            event->level_steps = 1;
}

uint64_t fast_rate_remainder(struct window *window, const struct sample_record *record)
{
    struct event *event = NULL;

    FOR_EACH_EVENT (candidate)
        if (candidate->thread && candidate->id == record->thread)
            event = candidate;
    if (event)
        drain_event(window, event, record->time_ns);
    if (!event || event->level_steps || event->ring.was_full)
        return least(record->weight_ns, tick_ns());
    event->unseen_ns += (int64_t)record->weight_ns;

    uint64_t weight_ns = event->unseen_ns > 0 ? event->unseen_ns / period_ns * period_ns : 0;

    event->unseen_ns -= (int64_t)weight_ns;
    return weight_ns;
}

uint64_t fast_rate_drain(struct window *window, uint64_t until_ns)
{
    uint64_t pause_ns = NEVER;

    if (!period_ns)
        return NEVER;
    FOR_EACH_EVENT (event) {
        if (!event->thread)
            continue;

        drain_event(window, event, until_ns);

        uint64_t now = now_ns();

        event->thread->fast_rate_level += event->level_steps;
        /* The reporter's thread was kept from the ring, and may be again. */
        if (event->ring.was_full)
            not_before_ns = now + CALM_AFTER_OVERFLOW;
        if (event->level_steps || event->ring.was_full ||
            now - event->latest_ns > LONGEST_IDLENESS || now - unloaded_ns < CALM_AFTER_UNLOADING)
            close_event(event);
        pause_ns = PERIODS_BETWEEN_DRAINS * period_ns;
    }
    return pause_ns;
}

void fast_rate_release(struct host_thread *thread)
{
    struct event *event = thread->has_fast_rate ? event_of(thread) : NULL;

    if (event)
        close_event(event);
}

void fast_rate_note_unloading(void)
{
    unloaded_ns = now_ns();
}

void fast_rate_after_fork(void)
{
    if (period_ns)
        memset(events, 0, sizeof events);
    period_ns = 0;
}
