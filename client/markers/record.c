/* The marker's path. No marker takes a lock, allocates or makes a system call. */
#include "client/markers/record.h"

#include <string.h>

#include "client/markers/hooks.h"
#include "client/markers/lanes.h"
#include "client/markers/switches.h"
#include "client/unwind/stack.h"

#define STACK_WORDS (STACK_LARGEST_SIZE / sizeof(uint64_t))
#define VALUE_NAME_LIMIT 63
#define VALUE_TEXT_LIMIT 255
#define VALUES_PER_CALL_LIMIT 16
#define LONGEST_BUDGET_MS 86400e3

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A sample that lands in this section is not the host's time. The linker supplies its bounds. */
#define MARKER_PATH __attribute__((section("fieldprof_marker_path")))
extern const char __start_fieldprof_marker_path[] __attribute__((visibility("hidden")));
extern const char __stop_fieldprof_marker_path[] __attribute__((visibility("hidden")));

enum interval_state {
    INTERVAL_IGNORED, /* switched off, or counted as an overflow */
    INTERVAL_THINNED,
    INTERVAL_RECORDED,
};

struct open_interval {
    uint16_t site : 13;
    uint16_t state : 2;
    uint16_t wants_stack : 1;
};

/* Small, because it comes out of the static thread-local space even if the host uses dlopen(). */
struct recorder {
    struct lane_writer writer;
    struct governor *governors;
    uint64_t random;
    uint32_t generation;
    uint32_t depth;      /* may pass LANE_DEPTH_LIMIT */
    uint32_t task_depth; /* of the outermost open task, or 0 */
    volatile uint32_t labels;
    volatile bool walking_stack;
    struct open_interval open[LANE_DEPTH_LIMIT];
};

static _Thread_local struct recorder recorder;

static bool has_lane(void)
{
    if (recorder.writer.lane)
        return true;

    struct lane *lane = lane_claim();

    if (!lane)
        return false;
    lane->labels = recorder.labels;
    recorder.writer.lane = lane;
    recorder.governors = lane->governors;
    recorder.random = ticks_now();
    return true;
}

ALWAYS_INLINE bool send(struct event head, const uint64_t *word, bool essential)
{
    struct event *event = lane_reserve(&recorder.writer, EVENT_WORDS + 1, essential);

    if (!event)
        return false;
    head.size = EVENT_WORDS + (word != NULL);
    *event = head;
    if (word)
        event_rest(event)[0] = *word;
    lane_commit(&recorder.writer, head.size);
    return true;
}

static bool join_generation(uint32_t generation)
{
    if (!generation)
        return false;
    if (!has_lane() ||
        !send((struct event){.kind = EVENT_RESTART, .weight = generation}, NULL, true)) {
        lanes_overflow++;
        return false;
    }
    recorder.generation = generation;
    recorder.depth = 0;
    recorder.task_depth = 0;
    return true;
}

ALWAYS_INLINE bool is_in_step(void)
{
    uint32_t generation = switches_recording();

    return generation == recorder.generation && generation;
}

/* Until this first succeeds, `generation` is 0. A thread that is refused a lane misses begins, but
 * those are outside any that it records later, and their ends find nothing open. */
ALWAYS_INLINE bool get_in_step(void)
{
    return __builtin_expect(is_in_step(), 1) || join_generation(switches_recording());
}

/* 0 if the site is switched off, or has no number. */
ALWAYS_INLINE uint16_t number_of(struct fieldprof_site *site)
{
    uint32_t number = __atomic_load_n(&site->number, __ATOMIC_ACQUIRE);

    if (__builtin_expect(!number, 0))
        number = site_register(site);
    if (__builtin_expect(!(uint16_t)number, 0)) {
        lanes_overflow++;
        return 0;
    }
    return atomic_load_explicit(&switches.category_off[number >> SITE_NUMBER_BITS],
                                memory_order_relaxed)
               ? 0
               : number;
}

ALWAYS_INLINE void count(uint16_t site, bool thinned, bool stack_skipped)
{
    _Atomic uint64_t *word = &recorder.writer.lane->governed[site / BITMAP_WORD_BITS];
    uint64_t bit = UINT64_C(1) << site % BITMAP_WORD_BITS;

    if (!(atomic_load_explicit(word, memory_order_relaxed) & bit))
        *word |= bit;
    if (thinned)
        governor_count(&recorder.governors[site].thinned);
    if (stack_skipped)
        governor_count(&recorder.governors[site].stacks_skipped);
}

ALWAYS_INLINE bool is_governed(void)
{
    return !atomic_load_explicit(&switches.no_governor, memory_order_relaxed);
}

/* A site mostly has the stack that it had before. Other chunks may be other threads' by now. */
ALWAYS_INLINE void guess_stack(struct stack *stack, struct governor *governor)
{
    const struct stack *last = governor->last_stack;
    bool is_at_hand = (uintptr_t)last - (uintptr_t)recorder.writer.chunk < CHUNK_BYTES;
    uint32_t depth = is_at_hand ? least(last->depth, STACK_MOST_FRAMES) : 0;

    if (depth)
        memmove(stack->frames, last->frames, depth * sizeof *stack->frames);
    stack->depth = depth;
    governor->last_stack = stack;
}

/* The marker starts after the walk, whose cost is measured: it grows with the depth, and is
 * higher in cold code. */
ALWAYS_INLINE bool send_with_stack(struct event head, const void *caller, uint64_t *cost)
{
    struct event *event = lane_reserve(&recorder.writer, EVENT_WORDS + STACK_WORDS, false);

    if (!event)
        return false;
    recorder.walking_stack = true;
    guess_stack((struct stack *)event_rest(event), &recorder.governors[head.site]);
    head.size = EVENT_WORDS +
                capture_here(event_rest(event), STACK_LARGEST_SIZE, caller) / sizeof(uint64_t);
    recorder.walking_stack = false;
    *event = head;
    event->ticks = ticks_now();
    *cost = excess(event->ticks, head.ticks);
    lane_commit(&recorder.writer, head.size);
    return true;
}

/* `caller` is NULL for no stack. A marker that finds no room is counted like a thinned one. */
ALWAYS_INLINE bool start_marker(enum event_kind kind, uint16_t site, uint32_t weight,
                                const void *caller)
{
    struct governor *governor = &recorder.governors[site];
    struct event head = {.kind = kind,
                         .depth = recorder.depth,
                         .site = site,
                         .weight = weight,
                         .ticks = ticks_now()};
    bool with_stack = caller && (!is_governed() || governor_allows_stack(governor, head.ticks));
    uint64_t stack_ticks = 0;
    bool sent = with_stack ? send_with_stack(head, caller, &stack_ticks)
                           : send(head, NULL, governor->exempt);

    if (!sent)
        lanes_overflow++;
    if (!sent || (caller && !with_stack))
        count(site, !sent, caller);
    if (is_governed())
        governor_charge(governor, head.ticks, kind == EVENT_INSTANT ? 1 : 2, stack_ticks);
    else
        governor->weight = 1;
    return sent;
}

ALWAYS_INLINE bool wants_stack(int stack)
{
    return stack && !atomic_load_explicit(&switches.no_stacks, memory_order_relaxed);
}

MARKER_PATH static void send_value(enum event_kind kind, const struct fieldprof_value *value)
{
    const char *name = value->name ? value->name : "";
    const char *text = value->text ? value->text : "";
    size_t name_size = strnlen(name, VALUE_NAME_LIMIT);
    size_t text_size = strnlen(text, VALUE_TEXT_LIMIT);
    size_t words =
        EVENT_WORDS + (sizeof(struct value_event) + name_size + text_size) / sizeof(uint64_t) + 1;
    struct event *event = lane_reserve(&recorder.writer, words, false);

    if (!event) {
        lanes_overflow++;
        return;
    }

    struct value_event *body = (struct value_event *)event_rest(event);

    *event = (struct event){
        .kind = kind, .depth = recorder.depth, .size = words, .ticks = value->integer};
    if (value->type == FIELDPROF__WIRE__VALUE_TYPE__VALUE_REAL)
        memcpy(&event->ticks, &value->real, sizeof value->real);
    *body = (struct value_event){value->type, name_size, text_size};
    memcpy(body->bytes, name, name_size);
    memcpy(body->bytes + name_size, text, text_size);
    lane_commit(&recorder.writer, words);
}

MARKER_PATH static void send_values(enum event_kind kind, uint16_t site,
                                    const struct fieldprof_value *values, size_t value_count)
{
    for (size_t i = 0; i < least(value_count, VALUES_PER_CALL_LIMIT); i++)
        send_value(kind, &values[i]);
    if (value_count > VALUES_PER_CALL_LIMIT)
        lanes_overflow += value_count - VALUES_PER_CALL_LIMIT;
    if (is_governed())
        governor_charge_events(&recorder.governors[site], value_count);
}

/* Apart from its caller, which then saves no registers for a marker that is thinned. */
MARKER_PATH static __attribute__((noinline)) void send_instant(uint16_t site, uint32_t weight,
                                                               const void *caller,
                                                               const struct fieldprof_value *values,
                                                               size_t value_count)
{
    if (start_marker(EVENT_INSTANT, site, weight, caller) && value_count)
        send_values(EVENT_INSTANT_VALUE, site, values, value_count);
}

MARKER_PATH void fieldprof_mark_(struct fieldprof_site *site, int stack,
                                 const struct fieldprof_value *values, size_t value_count)
{
    uint16_t number = get_in_step() ? number_of(site) : 0;

    if (!number)
        return;

    uint32_t weight = governor_draw(&recorder.governors[number], &recorder.random);

    if (!weight)
        count(number, true, wants_stack(stack));
    else
        send_instant(number, weight, wants_stack(stack) ? __builtin_return_address(0) : NULL,
                     values, value_count);
}

/* Opens an interval. Returns it if there is more to do. */
ALWAYS_INLINE struct open_interval *push(struct fieldprof_site *site)
{
    if (!get_in_step())
        return NULL;

    uint16_t number = number_of(site);

    if (++recorder.depth > LANE_DEPTH_LIMIT) {
        if (number) {
            lanes_overflow++;
            count(number, true, false);
        }
        return NULL;
    }
    recorder.open[recorder.depth - 1] =
        (struct open_interval){.site = number, .state = INTERVAL_IGNORED};
    return number ? &recorder.open[recorder.depth - 1] : NULL;
}

MARKER_PATH void fieldprof_begin_(struct fieldprof_site *site, int stack)
{
    struct open_interval *interval = push(site);

    if (!interval)
        return;

    uint16_t number = interval->site;
    uint32_t weight = governor_draw(&recorder.governors[number], &recorder.random);

    if (!weight)
        *interval = (struct open_interval){number, INTERVAL_THINNED, wants_stack(stack)};
    else if (start_marker(EVENT_BEGIN, number, weight,
                          wants_stack(stack) ? __builtin_return_address(0) : NULL))
        *interval = (struct open_interval){number, INTERVAL_RECORDED, false};
}

MARKER_PATH void fieldprof_task_begin_(struct fieldprof_site *site, double budget_ms)
{
    struct open_interval *interval = push(site);

    if (!interval)
        return;

    uint64_t budget_ns =
        (budget_ms > 0 && budget_ms < LONGEST_BUDGET_MS ? budget_ms : LONGEST_BUDGET_MS) *
        MILLISECOND;
    struct event head = {.kind = EVENT_TASK,
                         .depth = recorder.depth,
                         .site = interval->site,
                         .weight = 1,
                         .ticks = ticks_now()};

    if (!recorder.task_depth) {
        recorder.task_depth = recorder.depth;
        atomic_store_explicit(&recorder.writer.lane->task_generation, recorder.generation,
                              memory_order_relaxed);
    }
    if (send(head, &budget_ns, true)) {
        interval->state = INTERVAL_RECORDED;
    } else {
        lanes_overflow++;
        count(interval->site, true, false);
    }
}

/* NULL if none is open, or if it lies too deep to be remembered. */
ALWAYS_INLINE struct open_interval *innermost(void)
{
    return recorder.depth - 1 < LANE_DEPTH_LIMIT ? &recorder.open[recorder.depth - 1] : NULL;
}

MARKER_PATH void fieldprof_end_(void)
{
    if (!is_in_step() || !recorder.depth)
        return;

    const struct open_interval *interval = innermost();

    /* A thinned interval is counted only now, since a flow could still have it recorded. */
    if (interval && interval->state == INTERVAL_THINNED)
        count(interval->site, true, interval->wants_stack);
    else if (interval && interval->state == INTERVAL_RECORDED &&
             !send((struct event){.kind = EVENT_END, .depth = recorder.depth, .ticks = ticks_now()},
                   NULL, true))
        lanes_overflow++;
    if (recorder.task_depth == recorder.depth--) {
        recorder.task_depth = 0;
        atomic_store_explicit(&recorder.writer.lane->task_generation, 0, memory_order_relaxed);
    }
}

MARKER_PATH void fieldprof_values_(const struct fieldprof_value *values, size_t value_count)
{
    const struct open_interval *interval = is_in_step() ? innermost() : NULL;

    if (interval && interval->state == INTERVAL_RECORDED)
        send_values(EVENT_VALUE, interval->site, values, value_count);
}

MARKER_PATH static void send_flow(enum event_kind kind, uint64_t id)
{
    if (!id || !get_in_step())
        return;

    struct open_interval *interval = innermost();
    struct event head = {.kind = EVENT_LATE_BEGIN, .weight = 1, .ticks = ticks_now()};

    if (interval) {
        if (!interval->site)
            return;
        head.depth = recorder.depth;
        head.site = interval->site;
        recorder.governors[head.site].exempt = true;
        recorder.governors[head.site].weight = 1;
        if (interval->state == INTERVAL_THINNED && send(head, NULL, true))
            interval->state = INTERVAL_RECORDED;
        if (interval->state != INTERVAL_RECORDED)
            head.depth = 0;
    }
    head.kind = kind;
    if (!send(head, &id, true))
        lanes_overflow++;
}

void fieldprof_flow_out(uint64_t id)
{
    send_flow(EVENT_FLOW_OUT, id);
}

void fieldprof_flow_in(uint64_t id)
{
    send_flow(EVENT_FLOW_IN, id);
}

void record_set_labels(uint32_t labels)
{
    bool is_first = !recorder.writer.lane;

    recorder.labels = labels;
    if (!has_lane())
        return;
    recorder.writer.lane->labels = labels;
    if (is_first)
        lane_report_crowding(recorder.writer.lane);
}

void record_after_fork(void)
{
    recorder = (struct recorder){.labels = recorder.labels};
    if (recorder.labels)
        has_lane();
}

uint32_t markers_own_labels(void)
{
    return recorder.labels;
}

bool markers_own_thread_is_recording(uintptr_t pc)
{
    return recorder.walking_stack || (pc >= (uintptr_t)__start_fieldprof_marker_path &&
                                      pc < (uintptr_t)__stop_fieldprof_marker_path);
}
