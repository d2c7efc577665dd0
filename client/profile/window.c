#include "client/profile/window.h"

#include <string.h>

#include "client/base/clock.h"
#include "client/profile/aliases.h"
#include "client/profile/generated_code.h"

/* 16 MB of each. 30 s of a compiler at 100 Hz make 3,000 samples and 40,000 nodes. */
#define MOST_SAMPLES (512 * 1024)
#define MOST_NODES (1024 * 1024)
#define FIRST_BUCKET_COUNT 1024

static uint32_t *bucket_of(const struct window *window, uint32_t parent, uint64_t frame)
{
    uint64_t hash = scramble(frame ^ (uint64_t)parent << 28) >> 32;

    return &window->buckets.items[hash * window->buckets.count >> 32];
}

static bool make_room_for_node(struct window *window)
{
    size_t count = window->nodes.count;

    if (count == MOST_NODES || !array_reserve(&window->nodes, 1))
        return false;
    if (count < window->buckets.count)
        return true;

    size_t more = count ? 3 * count : FIRST_BUCKET_COUNT;

    if (!array_reserve(&window->buckets, more))
        return false;
    window->buckets.count += more;
    memset(window->buckets.items, 0, window->buckets.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        struct node *node = &window->nodes.items[i];
        uint32_t *bucket = bucket_of(window, node->parent, node->frame);

        node->next = *bucket;
        *bucket = FIRST_NODE + i;
    }
    return true;
}

static struct node *node_at(const struct window *window, uint32_t number)
{
    return &window->nodes.items[number - FIRST_NODE];
}

static bool is_node(const struct window *window, uint32_t number, uint32_t parent, uint64_t frame)
{
    return node_at(window, number)->parent == parent && node_at(window, number)->frame == frame;
}

/* 0 if there is no room. */
static uint32_t child_of(struct window *window, uint32_t parent, uint64_t frame)
{
    bool has_room = make_room_for_node(window);

    if (!window->buckets.count)
        return 0;

    uint32_t *bucket = bucket_of(window, parent, frame);
    /* The newest node has no children yet. */
    bool may_exist = parent != FIRST_NODE + window->nodes.count - 1 || parent < FIRST_NODE;

    for (uint32_t at = may_exist ? *bucket : 0; at; at = node_at(window, at)->next)
        if (is_node(window, at, parent, frame))
            return at;
    if (!has_room)
        return 0;
    window->nodes.items[window->nodes.count] = (struct node){frame, parent, *bucket};
    *bucket = FIRST_NODE + window->nodes.count++;
    return *bucket;
}

static uint64_t name_generated(struct window *window, uint64_t address, uint64_t time_ns)
{
    char name[CODE_NAME_SIZE];
    size_t size = generated_code_name(address, time_ns, name);
    uint32_t number = size ? strings_add(&window->code_names, name, size) : 0;

    return number ? frame_of(NAMED_CODE_MODULE, number) : aliases_frame(address);
}

uint32_t window_node(struct window *window, const struct stack *stack, uint64_t time_ns)
{
    uint32_t node = stack->root;
    uint32_t depth = 0;

    for (uint32_t i = stack->depth; i-- > 0;) {
        uint64_t frame = stack->frames[i];

        if (!frame_module(frame))
            frame = name_generated(window, frame, time_ns);
        /* A walk that went astray ends in numbers that are no code at all. */
        if (!frame_module(frame) && node == STACK_INCOMPLETE && i > 0)
            continue;

        uint32_t *latest = &window->latest_path[depth];

        if (depth >= window->latest_depth || !is_node(window, *latest, node, frame)) {
            window->latest_depth = depth;
            *latest = child_of(window, node, frame);
            if (!*latest)
                return STACK_INCOMPLETE;
            window->latest_depth++;
        }
        node = *latest;
        depth++;
    }
    return node;
}

struct window_thread *window_find_thread(struct window *window, uint32_t id)
{
    uint32_t number = map_get(&window->thread_numbers, id);

    return number ? &window->threads.items[number - 1] : NULL;
}

struct window_thread *window_thread(struct window *window, uint32_t id)
{
    uint32_t *number = map_place(&window->thread_numbers, id);

    if (number && !*number && array_reserve(&window->threads, 1)) {
        window->threads.items[window->threads.count] =
            (struct window_thread){.id = id, .latest_node = STACK_INCOMPLETE};
        *number = ++window->threads.count;
    }
    return number && *number ? &window->threads.items[*number - 1] : NULL;
}

static bool is_wait(const struct sample *sample)
{
    return sample->state != FIELDPROF__WIRE__STATE__STATE_CPU;
}

/* Looks come at slightly irregular times, so the two need not meet exactly. */
static bool continues(const struct sample *earlier, const struct sample *later)
{
    return earlier->node == later->node && earlier->labels == later->labels &&
           earlier->state == later->state && earlier->state_in_startup == later->state_in_startup &&
           later->time_ns < earlier->time_ns + earlier->weight_ns + later->weight_ns / 2;
}

static bool append(struct window *window, struct sample sample)
{
    if (window->samples.count == MOST_SAMPLES || !array_reserve(&window->samples, 1))
        return false;
    window->samples.items[window->samples.count++] = sample;
    return true;
}

static void add_wait(struct window *window, struct window_thread *thread, struct sample sample)
{
    struct sample *open = thread->open_wait ? &window->samples.items[thread->open_wait - 1] : NULL;

    if (open && continues(open, &sample))
        open->weight_ns += sample.weight_ns;
    else if (append(window, sample))
        thread->open_wait = window->samples.count;
    else
        window->dropped_waits++;
}

void window_add_sample(struct window *window, uint32_t id, struct sample sample)
{
    struct window_thread *thread = window_thread(window, id);

    if (!thread) {
        window->dropped_waits += is_wait(&sample);
        return;
    }
    sample.thread = thread - window->threads.items;
    sample.time_ns = greatest(sample.time_ns, window->start_ns);
    thread->latest_node = sample.node;
    if (is_wait(&sample)) {
        add_wait(window, thread, sample);
    } else if (append(window, sample)) {
        thread->sampled_ns += sample.weight_ns;
    } else {
        thread->dropped_ns += sample.weight_ns;
        thread->dropped_samples++;
    }
}

static bool is_of_thread(const struct window *window, const struct sample *sample, uint32_t id)
{
    return !id || window->threads.items[sample->thread].id == id;
}

bool window_excerpt_holds(const struct window *window, const struct excerpt *excerpt,
                          const struct sample *sample)
{
    return sample->time_ns >= excerpt->from_ns && sample->time_ns < excerpt->until_ns &&
           is_of_thread(window, sample, excerpt->thread);
}

static void split_at(struct window *window, uint32_t thread, uint64_t time_ns)
{
    for (size_t i = 0, count = window->samples.count; i < count; i++) {
        struct sample tail = window->samples.items[i];
        uint64_t head_ns = excess(time_ns, tail.time_ns);

        if (!is_wait(&tail) || !head_ns || head_ns >= tail.weight_ns ||
            !is_of_thread(window, &tail, thread))
            continue;
        tail.time_ns = time_ns;
        tail.weight_ns -= head_ns;
        if (append(window, tail))
            window->samples.items[i].weight_ns = head_ns;
    }
}

void window_split(struct window *window, const struct excerpt *excerpt)
{
    split_at(window, excerpt->thread, excerpt->from_ns);
    split_at(window, excerpt->thread, excerpt->until_ns);
}

void window_remove(struct window *window, const struct excerpt *excerpt)
{
    size_t kept = 0;

    for (size_t i = 0; i < window->samples.count; i++)
        if (!window_excerpt_holds(window, excerpt, &window->samples.items[i]))
            window->samples.items[kept++] = window->samples.items[i];
    window->samples.count = kept;
    for (size_t i = 0; i < window->threads.count; i++)
        window->threads.items[i].open_wait = 0;
}

/* The number in `window` of a node of `old`. */
static uint32_t copy_path(struct window *window, const struct window *old, uint32_t node)
{
    uint64_t frames[STACK_MOST_FRAMES];
    size_t depth = 0;

    for (; node >= FIRST_NODE; node = node_at(old, node)->parent)
        frames[depth++] = node_at(old, node)->frame;
    while (depth > 0) {
        uint64_t frame = frames[--depth];

        if (frame_module(frame) == NAMED_CODE_MODULE) {
            ProtobufCBinaryData name = old->code_names.texts.items[frame_offset(frame) - 1];
            uint32_t number = strings_add(&window->code_names, (const char *)name.data, name.len);

            frame = number ? frame_of(NAMED_CODE_MODULE, number) : 0;
        }
        node = child_of(window, node, frame);
        if (!node)
            return STACK_INCOMPLETE;
    }
    return node;
}

void window_forget_before(struct window *window, uint64_t time_ns)
{
    struct window old = *window;

    *window = (struct window){.start_ns = old.start_ns};
    for (size_t i = 0; i < old.samples.count; i++) {
        struct sample sample = old.samples.items[i];

        if (sample.time_ns + sample.weight_ns < time_ns)
            continue;
        sample.node = copy_path(window, &old, sample.node);
        window_add_sample(window, old.threads.items[sample.thread].id, sample);
    }
    window_free(&old);
}

bool window_is_trivial(const struct window *window, uint64_t period_ns)
{
    return !window->samples.count && window->cpu_ns < period_ns;
}

void window_free(struct window *window)
{
    array_free(&window->samples);
    array_free(&window->nodes);
    array_free(&window->buckets);
    array_free(&window->threads);
    map_free(&window->thread_numbers);
    strings_free(&window->code_names);
    *window = (struct window){0};
}
