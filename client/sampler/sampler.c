#include "client/sampler/sampler.h"

#include <stdio.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/own_thread.h"
#include "client/profile/module_identity.h"
#include "client/profile/perf_map.h"
#include "client/sampler/discovery.h"
#include "client/sampler/fast_rate.h"
#include "client/sampler/handler.h"
#include "client/sampler/pace.h"
#include "client/sampler/ring.h"
#include "client/sampler/waits.h"
#include "client/unwind/copier.h"

/* A wake-up costs as much as ten samples, so with nothing to watch they are few. */
#define CALM_PAUSE (250 * MILLISECOND)

/* While threads start unannounced, a JIT lists new code, or a busy thread may need a perf event. */
#define ALERT_PAUSE (10 * MILLISECOND)
#define ALERT_LENGTH SECOND

static struct {
    struct sampling sampling;
    struct pace pace;
    uint64_t started_ns;
    uint64_t counted_cpu_ns; /* of the host's threads together */
    uint64_t tended_ns;
    uint64_t alert_until_ns;
    bool has_files;
    uint32_t main_thread;
} state;

void sampler_open(void)
{
    state.has_files = false;
    state.main_thread = getpid();
}

static uint64_t host_cpu_ns(void)
{
    uint64_t own_ns = own_thread_cpu_ns();

    return excess(clock_ns(CLOCK_PROCESS_CPUTIME_ID), own_ns);
}

static void open_files(void)
{
    discovery_open();
    copier_open();
    waits_open();
    state.has_files = true;
}

static void begin_counting(uint64_t from_cpu_ns)
{
    state.counted_cpu_ns = from_cpu_ns == NEVER ? host_cpu_ns() : from_cpu_ns;
    FOR_EACH_THREAD (thread) {
        if (thread->stage != THREAD_LIVE)
            continue;
        thread->dropped_ns = 0;
        thread->dropped_samples = 0;
        thread->fast_rate_level = 0;
        if (from_cpu_ns == NEVER)
            thread->counted_cpu_ns = clock_ns(thread_cpu_clock(thread->id));
        else
            thread->counted_cpu_ns = thread->id == state.main_thread ? from_cpu_ns : 0;
    }
}

void sampler_start(const struct window *window, struct sampling sampling)
{
    bool was_running = state.sampling.period_ns;

    if (!state.has_files)
        open_files();
    if (sampling.period_ns != state.sampling.period_ns) {
        pace_start(&state.pace, sampling.period_ns, now_ns());
        fast_rate_set_period(sampling.period_ns);
    }
    state.sampling = sampling;
    if (!was_running) {
        state.started_ns = window->start_ns;
        state.tended_ns = now_ns();
        discovery_scan();
        begin_counting(sampling.from_cpu_ns);
    }
    threads_set_period(handler_install() ? sampling.period_ns : 0);
}

static void add_record(struct window *window, const struct sample_record *record)
{
    const struct stack *stack = (const struct stack *)(record + 1);
    uint64_t weight_ns =
        record->is_beside_event ? fast_rate_remainder(window, record) : record->weight_ns;

    if (!weight_ns)
        return;
    if (record->is_unfinished) {
        const struct stack_copy *copy = (const struct stack_copy *)(stack->frames + stack->depth);

        stack = outside_walk_copy(copy, copy + 1, stack);
    }
    window_add_sample(window, record->thread,
                      (struct sample){.time_ns = record->time_ns,
                                      .weight_ns = weight_ns,
                                      .node = window_node(window, stack, record->time_ns),
                                      .labels = record->labels});
    if (!record->labels)
        fast_rate_offer(record->thread);
}

/* Returns the longest pause before the next. */
static uint64_t drain(struct window *window, uint64_t until_ns)
{
    for (const struct sample_record *record; (record = ring_peek()) && record->time_ns <= until_ns;
         ring_release())
        if (record->time_ns >= state.started_ns)
            add_record(window, record);

    uint64_t pause_ns = fast_rate_drain(window, until_ns);

    module_identity_catch_up();
    return least(pause_ns, CALM_PAUSE);
}

/* A host may run through a million threads. One that left no trace gets no entry. */
static void account_for(struct window *window, struct host_thread *thread, uint64_t cpu_ns,
                        bool is_running)
{
    uint64_t ran_ns = excess(cpu_ns, thread->counted_cpu_ns);
    bool matters =
        is_running || thread->kind || thread->dropped_samples || ran_ns >= state.sampling.period_ns;
    struct window_thread *seen =
        matters ? window_thread(window, thread->id) : window_find_thread(window, thread->id);

    thread->counted_cpu_ns += ran_ns;
    if (!seen)
        return;
    seen->cpu_ns += ran_ns;
    seen->is_running = is_running;
    seen->dropped_ns += atomic_exchange(&thread->dropped_ns, 0);
    seen->dropped_samples += atomic_exchange(&thread->dropped_samples, 0);
    seen->kind = thread->kind;
    if (!seen->kind && thread->id == state.main_thread)
        seen->kind = FIELDPROF__WIRE__THREAD_KIND__THREAD_MAIN;
    if (thread->name[0])
        memcpy(seen->name, thread->name, sizeof seen->name - 1);
    if (is_running && !thread->has_given_name)
        discovery_read_name(thread->id, seen->name, sizeof seen->name);
}

static void let_go(struct host_thread *thread)
{
    fast_rate_release(thread);
    waits_forget(thread);
    threads_remove(thread);
}

/* The thread's CPU clock, or 0 if it has ended or is one of ours. */
static uint64_t check_on(struct window *window, struct host_thread *thread)
{
    enum thread_stage stage = thread->stage;
    uint64_t cpu_ns = stage == THREAD_LIVE ? clock_ns(thread_cpu_clock(thread->id)) : 0;

    if (stage == THREAD_ENDED || (stage == THREAD_LIVE && !cpu_ns && !thread->is_announced)) {
        if (thread->has_fast_rate)
            fast_rate_drain(window, NEVER);
        if (!thread->is_ours)
            account_for(window, thread, greatest(thread->final_cpu_ns, thread->watch.cpu_ns),
                        false);
        let_go(thread);
    }
    return thread->is_ours ? 0 : cpu_ns;
}

/* `look` may be NULL. */
static void visit_threads(struct window *window, const struct look *look, bool with_ours)
{
    FOR_EACH_THREAD (thread) {
        uint64_t cpu_ns = thread->is_ours && !with_ours ? 0 : check_on(window, thread);

        if (!cpu_ns || !look)
            continue;
        if (state.sampling.may_doze &&
            (cpu_ns != thread->watch.cpu_ns || thread->watch.sighting != SIGHTING_WAITING))
            state.pace.stirred_ns = look->time_ns;
        waits_look(window, thread, cpu_ns, look);
    }
}

uint64_t sampler_step(struct window *window, uint64_t until_ns)
{
    uint64_t now = now_ns();
    bool is_tending_due = now - state.tended_ns >= CALM_PAUSE;
    struct look look;
    bool looks = state.sampling.sees_waits && now <= until_ns && pace_take(&state.pace, now, &look);

    if (is_tending_due) {
        state.tended_ns = now;
        if (!handler_install())
            threads_set_period(0);
    }

    uint64_t pause_ns = drain(window, until_ns);
    bool found_threads = discovery_scan();

    if (perf_map_follow() || found_threads)
        state.alert_until_ns = now + ALERT_LENGTH;
    if (looks || is_tending_due || threads_many_have_ended())
        visit_threads(window, looks ? &look : NULL, is_tending_due);
    if (state.sampling.sees_waits)
        return least(pace_next_ns(&state.pace), now + pause_ns);
    if (now < state.alert_until_ns || fast_rate_is_wanted())
        pause_ns = least(pause_ns, ALERT_PAUSE);
    return now + pause_ns;
}

void sampler_settle(struct window *window, uint64_t until_ns)
{
    drain(window, until_ns);
    FOR_EACH_THREAD (thread) {
        uint64_t cpu_ns = check_on(window, thread);

        if (cpu_ns)
            account_for(window, thread, cpu_ns, true);
    }

    uint64_t ran_ns = excess(host_cpu_ns(), state.counted_cpu_ns);

    window->cpu_ns += ran_ns;
    state.counted_cpu_ns += ran_ns;
}

void sampler_stop(void)
{
    fast_rate_set_period(0);
    threads_set_period(0);
    state.sampling.period_ns = 0;
    FOR_EACH_THREAD (thread) {
        enum thread_stage stage = thread->stage;

        if (stage == THREAD_ENDED ||
            (stage == THREAD_LIVE && !clock_ns(thread_cpu_clock(thread->id))))
            let_go(thread);
    }
    waits_close();
    while (ring_peek())
        ring_release();
}

void sampler_after_fork(void)
{
    memset(&state, 0, sizeof state);
    fast_rate_after_fork();
    ring_reset();
}
