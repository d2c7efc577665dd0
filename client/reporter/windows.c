#include "client/reporter/windows.h"

#include <string.h>

#include "client/base/random.h"
#include "client/markers/hooks.h"
#include "client/profile/encode.h"
#include "client/profile/perf_map.h"
#include "client/reporter/plan.h"
#include "client/reporter/reporter.h"
#include "client/reporter/run_notes.h"
#include "client/reporter/wishes.h"
#include "client/sampler/sampler.h"

/* A host that ends sooner than this never pays for loading libcurl. */
#define BACKLOG_DELAY (250 * MILLISECOND)

#define CHECKPOINT_INTERVAL SECOND
#define FORGETTING_INTERVAL SECOND

/* A shell tries exec() in each folder of its path. */
#define LEAST_CHECKPOINT_INTERVAL (2 * MILLISECOND)

/* Loading a program takes less. More was spent by one that ran before an exec(), and was reported
 * by the same preloaded library. */
#define MOST_LOADING_CPU (100 * MILLISECOND)

static struct window window;

static struct {
    bool has_begun;
    struct plan plan;
    uint8_t id[WIRE_PROFILE_ID_SIZE];
    uint32_t serial;
    uint64_t process_start_ns; /* 0 if this stretch began later */
    uint64_t backlog_due_ns;
    uint64_t markers_due_ns;
    uint64_t checkpoint_ns;
    uint64_t forgotten_ns;
    bool has_checkpoint;
} state;

void windows_open(void)
{
    sampler_open();
    perf_map_open();
}

static bool is_whole_run(void)
{
    return wishes.config.is_under_run && wishes.config.duty == 1;
}

static struct profile_heading heading_of(struct excerpt excerpt)
{
    return (struct profile_heading){.trigger = state.plan.trigger,
                                    .process = (Fieldprof__Wire__ProcessKind)wishes.process,
                                    .excerpt = excerpt,
                                    .period_ns = state.plan.period_ns,
                                    .probability = state.plan.probability,
                                    .clock_id = plan_clock_id(),
                                    .whole_run = is_whole_run(),
                                    .on_module =
                                        wishes.config.is_under_run ? run_notes_add_module : NULL};
}

/* NEVER unless the host has ended the open startup window. */
static uint64_t declared_end_ns(void)
{
    uint64_t done_ns = wishes.startup_done_ns;

    return state.plan.trigger == STARTUP && done_ns ? done_ns : NEVER;
}

static void deliver_window(uint64_t until_ns, bool is_checkpoint)
{
    bool is_declared = declared_end_ns() <= until_ns;
    bool is_startup =
        state.plan.trigger == STARTUP && wishes.beginning != BEGINNING_FORK && !wishes.is_yielding;
    struct profile_heading heading = heading_of((struct excerpt){0, window.start_ns, until_ns});

    memcpy(heading.id, state.id, sizeof heading.id);
    heading.is_checkpoint = is_checkpoint;
    heading.startup_is_declared = is_declared;
    if (is_declared && state.process_start_ns)
        heading.startup_ns = excess(until_ns, state.process_start_ns);
    /* Most forked children exec or exit at once, and nothing is worth knowing of them. */
    heading.is_optional = !is_startup && !is_declared && !state.has_checkpoint &&
                          state.plan.trigger != MANUAL && until_ns < state.plan.until_ns;
    if (!encode_and_deliver(&window, &heading))
        return;
    state.has_checkpoint = is_checkpoint;
    if (!is_checkpoint)
        wishes.has_reported = true;
    if (wishes.config.is_under_run)
        run_notes_save_progress();
}

static void checkpoint(void)
{
    uint64_t until_ns = least(now_ns(), declared_end_ns());

    sampler_settle(&window, until_ns);
    deliver_window(until_ns, true);
    state.checkpoint_ns = now_ns();
}

/* Its samples leave the window, so that nothing is counted twice. */
static void deliver_incident(const struct marker_incident *incident)
{
    struct excerpt excerpt = {incident->thread, incident->from_ns, incident->until_ns};
    struct profile_heading heading = heading_of(excerpt);

    heading.trigger = incident->trigger;
    random_id(heading.id, sizeof heading.id);
    sampler_settle(&window, declared_end_ns());
    window_split(&window, &excerpt);
    encode_and_deliver(&window, &heading);
    window_remove(&window, &excerpt);
    if (state.has_checkpoint)
        checkpoint();
}

static void collect_markers(void)
{
    struct marker_incident incident;

    state.markers_due_ns = now_ns() + markers_collect();
    while (markers_next_incident(&incident))
        deliver_incident(&incident);
}

/* Returns when it ended. */
static uint64_t close_window(bool sampling_goes_on)
{
    uint64_t until_ns = least(now_ns(), declared_end_ns());

    if (state.plan.period_ns) {
        markers_record(sampling_goes_on);
        collect_markers();
        sampler_settle(&window, until_ns);
    }
    if (state.plan.trigger)
        deliver_window(until_ns, false);
    window_free(&window);
    return until_ns;
}

static void stop_sampling(void)
{
    markers_record(false);
    sampler_stop();
}

static void follow(struct plan plan, struct moment from)
{
    state.plan = plan;
    state.has_checkpoint = false;
    if (!plan.period_ns) {
        stop_sampling();
        return;
    }
    window.serial = ++state.serial;
    window.start_ns = from.time_ns;
    state.checkpoint_ns = now_ns();
    random_id(state.id, sizeof state.id);
    markers_record(true);
    sampler_start(&window, (struct sampling){plan.period_ns, wishes.config.sees_waits,
                                             wishes.config.is_under_run, from.cpu_ns});
}

/* When this program began, and the CPU time that was another's. */
static struct moment find_origin(void)
{
    struct moment began = wishes.began;
    struct moment progress;

    if (wishes.beginning == BEGINNING_FORK)
        return (struct moment){began.time_ns, 0};

    uint64_t start_ns = origin_of_process(began);

    perf_map_set_process_start(start_ns);
    /* An earlier process may have had the same number. */
    if (wishes.config.is_under_run && run_notes_take_progress(&progress) &&
        progress.time_ns >= start_ns && progress.cpu_ns <= began.cpu_ns)
        return progress;
    if (wishes.beginning == BEGINNING_PRELOAD && !wishes.config.is_under_run &&
        began.cpu_ns > MOST_LOADING_CPU)
        return began;
    return (struct moment){start_ns, 0};
}

/* A startup window reaches back to the origin, and shows the CPU time that went by before the
 * reporter as unsampled. */
static void begin(void)
{
    struct moment origin = find_origin();
    struct plan plan = plan_make(now_ns(), true);
    bool reaches_back = (plan.trigger == STARTUP || is_whole_run()) &&
                        wishes.beginning != BEGINNING_CONSENT &&
                        wishes.beginning != BEGINNING_LATER;

    state.has_begun = true;
    state.process_start_ns = wishes.beginning == BEGINNING_LATER ? 0 : origin.time_ns;
    state.backlog_due_ns =
        wishes.beginning == BEGINNING_FORK ? NEVER : wishes.began.time_ns + BACKLOG_DELAY;
    follow(plan, reaches_back ? origin : (struct moment){wishes.began.time_ns, NEVER});
}

static void catch_up_with_plan(void)
{
    if (!state.has_begun)
        begin();
    if (plan_holds(&state.plan, now_ns()))
        return;

    struct plan next = plan_make(now_ns(), false);
    uint64_t ended_ns = close_window(next.period_ns);

    follow(next, (struct moment){ended_ns, NEVER});
}

/* Between windows, samples are kept only for as long as a task may need them. */
static void forget_past(uint64_t now)
{
    uint64_t needed_ns = markers_forget_past();

    if (now - state.forgotten_ns < FORGETTING_INTERVAL)
        return;
    state.forgotten_ns = now;
    window_forget_before(&window, needed_ns);
    window.serial = ++state.serial;
}

static uint64_t sample(void)
{
    uint64_t next_ns = sampler_step(&window, declared_end_ns());
    uint64_t now = now_ns();

    /* A little early is better than a wake-up of its own. */
    if (state.markers_due_ns <= next_ns)
        collect_markers();
    if (!state.plan.trigger) {
        forget_past(now);
    } else if (wishes.config.is_under_run) {
        if (now >= state.checkpoint_ns + CHECKPOINT_INTERVAL)
            checkpoint();
        next_ns = least(next_ns, state.checkpoint_ns + CHECKPOINT_INTERVAL);
    }
    return least(next_ns, state.markers_due_ns);
}

uint64_t windows_step(void)
{
    if (!wishes.is_on)
        return NEVER;
    catch_up_with_plan();
    if (now_ns() >= state.backlog_due_ns) {
        state.backlog_due_ns = NEVER;
        delivery_send_backlog();
    }
    /* A look now would find the host waiting for us. */
    if (reporter_is_awaited())
        return 0;
    if (!state.plan.period_ns)
        markers_free_lanes();
    return least(least(state.plan.until_ns, state.backlog_due_ns),
                 state.plan.period_ns ? sample() : NEVER);
}

void windows_checkpoint(void)
{
    if (!wishes.is_on)
        return;
    catch_up_with_plan();
    if (!state.plan.trigger ||
        (state.has_checkpoint && now_ns() - state.checkpoint_ns < LEAST_CHECKPOINT_INTERVAL))
        return;
    collect_markers();
    checkpoint();
}

static void end(void)
{
    stop_sampling();
    plan_forget();
    state.plan = (struct plan){0};
    state.has_begun = false;
}

void windows_finish(void)
{
    if (!wishes.is_on)
        return;
    catch_up_with_plan();
    close_window(false);
    end();
}

void windows_discard(void)
{
    struct marker_incident incident;

    if (!wishes.is_on)
        return;
    markers_record(false);
    markers_collect();
    while (markers_next_incident(&incident))
        continue;
    window_free(&window);
    end();
}

/* The parent's thread may have been changing the window's memory, so that is left alone. */
void windows_after_fork(void)
{
    memset(&window, 0, offsetof(struct window, latest_path));
    window.latest_depth = 0;
    memset(&state, 0, sizeof state);
    sampler_after_fork();
}
