/* Replays the threads' events into the log. */

#include <stdlib.h>
#include <string.h>

#include "client/markers/hooks.h"
#include "client/markers/incidents.h"
#include "client/markers/record.h"
#include "client/markers/switches.h"

/* The pool holds 320,000 intervals, so even the longest of these pauses rarely overflows it. */
#define BUSY_PAUSE_NS (10 * MILLISECOND)
#define CALM_PAUSE_NS (100 * MILLISECOND)
#define UNUSED_PAUSE_NS (250 * MILLISECOND)
#define BUSY_EVENT_COUNT 256

#define LIVENESS_INTERVAL_NS SECOND

/* Between windows: how much of a task's past is kept, and how often the rest is swept. */
#define LONGEST_HISTORY_NS (60 * SECOND)
#define FORGET_INTERVAL_NS SECOND

/* The reporter's view of one lane. */
struct reader {
    uint64_t last_ns;
    uint64_t checked_alive_ns;
    uint32_t thread;
    uint32_t position;
    uint32_t generation;
    uint32_t deepest;
    uint32_t last_instant; /* valid only until the next record is added or the log is swept */
    uint32_t open[LANE_DEPTH_LIMIT + 1]; /* by depth */
};

static struct reader readers[LANE_COUNT];
static uint64_t collected_at_ns;
static uint64_t forgotten_at_ns;

/* For flows that have no open interval, as when theirs began before the window did. */
static struct fieldprof_site lone_flow_site = {"fieldprof", "flow", 0};

/* Never earlier than the thread's last, although the counters of two CPUs may differ a little. */
static uint64_t time_of(struct reader *reader, const struct event *event)
{
    reader->last_ns = greatest(reader->last_ns, ticks_to_ns(event->ticks));
    return reader->last_ns;
}

/* Closes the intervals at this depth and deeper, whose own ends will never be seen. */
static void abandon_from(struct reader *reader, uint32_t depth, uint64_t end_ns)
{
    for (; reader->deepest >= depth; reader->deepest--)
        if (reader->open[reader->deepest])
            log_close(log_record(reader->open[reader->deepest]), end_ns, true);
}

static struct record *add_marker(struct reader *reader, const struct event *event, uint16_t site,
                                 bool instant)
{
    uint64_t start_ns = time_of(reader, event);

    return log_add(&(struct record){
        .start_ns = start_ns,
        .end_ns = start_ns,
        .thread = reader->thread,
        .weight = event->weight,
        .site = site,
        .instant = instant,
    });
}

static void replay_start(struct reader *reader, const struct event *event)
{
    bool instant = event->kind == EVENT_INSTANT;

    if (!instant)
        abandon_from(reader, event->depth, reader->last_ns);

    struct record *record = add_marker(reader, event, event->site, instant);

    reader->last_instant = record && instant ? log_reference(record) : 0;
    if (!record)
        return;
    if (event->kind == EVENT_TASK) {
        record->budget_ns = greatest(event_rest(event)[0], 1);
        record->essential = true;
    } else if (event->size > EVENT_WORDS) {
        log_set_stack(record, event_rest(event), event->size - EVENT_WORDS);
    }
    if (!instant) {
        record->unfinished = event->kind == EVENT_LATE_BEGIN;
        record->holder = &reader->open[event->depth];
        *record->holder = log_reference(record);
        reader->deepest = event->depth;
    }
}

static void replay_end(struct reader *reader, const struct event *event)
{
    struct record *record = log_record(reader->open[event->depth]);

    if (!record)
        return;
    log_close(record, time_of(reader, event), false);
    if (record->budget_ns)
        incidents_check_ended(record);
}

static void replay_flow(struct reader *reader, const struct event *event)
{
    struct record *record = log_record(reader->open[event->depth]);

    if (!record) {
        uint16_t site =
            lone_flow_site.number ? lone_flow_site.number : site_register(&lone_flow_site);

        record = site ? add_marker(reader, event, site, true) : NULL;
        marker_log.overflow += !site;
    }
    if (record) {
        record->essential = true;
        log_add_detail(record, event);
    }
}

/* An instant's values may arrive a collection later than it did, after the log has changed. */
static struct record *find_last_instant(const struct reader *reader)
{
    struct record *record =
        reader->last_instant <= marker_log.records.count ? log_record(reader->last_instant) : NULL;

    return record && record->instant && record->thread == reader->thread &&
                   record->start_ns == reader->last_ns
               ? record
               : NULL;
}

static void replay_value(struct reader *reader, const struct event *event)
{
    struct record *record = event->kind == EVENT_VALUE ? log_record(reader->open[event->depth])
                                                       : find_last_instant(reader);

    if (record && !record->gone)
        log_add_detail(record, event);
    else
        marker_log.overflow++;
}

static void replay(const struct event *event, void *context)
{
    struct reader *reader = context;

    switch (event->kind) {
    case EVENT_RESTART:
        abandon_from(reader, 1, reader->last_ns);
        reader->generation = event->weight;
        break;
    case EVENT_END:
        replay_end(reader, event);
        break;
    case EVENT_FLOW_OUT:
    case EVENT_FLOW_IN:
        replay_flow(reader, event);
        break;
    case EVENT_VALUE:
    case EVENT_INSTANT_VALUE:
        replay_value(reader, event);
        break;
    default:
        replay_start(reader, event);
    }
}

static void collect_counts(const struct reader *reader, const struct lane *lane)
{
    for (size_t word = 0; word < sizeof lane->governed / sizeof *lane->governed; word++) {
        for (uint64_t bits = lane->governed[word]; bits; bits &= bits - 1) {
            uint32_t site = word * BITMAP_WORD_BITS + __builtin_ctzll(bits);
            struct governor *governor = &lane->governors[site];
            unsigned thinned = governor->thinned - governor->thinned_seen;
            unsigned skipped = governor->stacks_skipped - governor->stacks_skipped_seen;

            governor->thinned_seen += thinned;
            governor->stacks_skipped_seen += skipped;
            if (thinned || skipped)
                log_add_tally(&(struct tally){collected_at_ns, reader->thread, site, thinned,
                                              skipped, false});
        }
    }
}

static const struct record *outermost_task(const struct reader *reader)
{
    for (uint32_t depth = 1; depth <= reader->deepest; depth++)
        if (reader->open[depth] && log_record(reader->open[depth])->budget_ns)
            return log_record(reader->open[depth]);
    return NULL;
}

/* A hang's profile takes the task and all inside it, so that it is reported once. */
static void check_for_hang(const struct reader *reader)
{
    for (uint32_t depth = 1; depth <= reader->deepest; depth++) {
        const struct record *record = log_record(reader->open[depth]);

        if (record && record->budget_ns && incidents_check_open(record, collected_at_ns))
            return;
    }
}

/* Asking takes a system call. A thread that ended inside a task must not be taken for stuck. */
static bool has_ended(struct reader *reader, size_t extent)
{
    bool pool_is_filling = extent > MANY_LANES;

    if (collected_at_ns - reader->checked_alive_ns < LIVENESS_INTERVAL_NS && !pool_is_filling &&
        !outermost_task(reader))
        return false;
    reader->checked_alive_ns = collected_at_ns;
    return clock_ns(thread_cpu_clock(reader->thread)) == 0;
}

static size_t collect_lane(size_t number, size_t extent)
{
    struct lane *lane = lane_at(number);
    struct reader *reader = &readers[number];
    uint32_t generation = switches.generation;

    reader->thread = lane->thread;
    if (!reader->thread)
        return 0;

    bool ended = has_ended(reader, extent);
    size_t events = lane_drain(lane, &reader->position, replay, reader);

    collect_counts(reader, lane);
    if (ended) {
        abandon_from(reader, 1, reader->last_ns);
        *reader = (struct reader){0};
        lane_release(lane);
    } else if (reader->generation != generation && reader->generation != switches.generation) {
        abandon_from(reader, 1, switches.stopped_at_ns);
    } else {
        check_for_hang(reader);
    }
    return events;
}

uint64_t markers_collect(void)
{
    size_t extent = lanes_extent();
    size_t events = 0;

    collected_at_ns = ticks_calibrate();
    governor_round++;
    for (size_t number = 0; number < extent; number++)
        events += collect_lane(number, extent);
    marker_log.overflow += atomic_exchange(&lanes_overflow, 0);
    if (events >= BUSY_EVENT_COUNT || extent > MANY_LANES)
        return BUSY_PAUSE_NS;
    return extent ? CALM_PAUSE_NS : UNUSED_PAUSE_NS;
}

void markers_free_lanes(void)
{
    if (lanes_extent() > MANY_LANES)
        markers_collect();
}

uint64_t markers_forget_past(void)
{
    /* A task that began during the last collection may not have been seen yet. */
    uint64_t needed_ns = least(excess(collected_at_ns, CALM_PAUSE_NS), incidents_earliest_ns());

    for (size_t number = 0, extent = lanes_extent(); number < extent; number++)
        if (outermost_task(&readers[number]))
            needed_ns = least(needed_ns, outermost_task(&readers[number])->start_ns);
    needed_ns = greatest(needed_ns, excess(collected_at_ns, LONGEST_HISTORY_NS));
    if (collected_at_ns - forgotten_at_ns < FORGET_INTERVAL_NS)
        return needed_ns;
    forgotten_at_ns = collected_at_ns;
    for (size_t i = 0; i < marker_log.records.count; i++)
        if (!marker_log.records.items[i].holder && marker_log.records.items[i].end_ns < needed_ns)
            marker_log.records.items[i].gone = true;
    for (size_t i = 0; i < marker_log.tallies.count; i++)
        marker_log.tallies.items[i].gone |= marker_log.tallies.items[i].time_ns < needed_ns;
    log_sweep();
    return needed_ns;
}

void markers_start(void)
{
    lanes_start();
    flows_reseed();
    switches_read(secure_getenv("FIELDPROF_MARKERS"));
}

void markers_record(bool on)
{
    if (on && !switches_is_sampling())
        ticks_restart();
    switches_set_sampling(on);
}

void markers_after_fork(void)
{
    switches_set_sampling(false);
    memset(readers, 0, lanes_extent() * sizeof *readers);
    log_after_fork();
    incidents_clear();
    lanes_reset();
    record_after_fork();
    flows_reseed();
}
