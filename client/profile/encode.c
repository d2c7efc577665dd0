#include "client/profile/encode.h"

#include <string.h>

#include "client/base/clock.h"
#include "client/delivery/delivery.h"
#include "client/markers/hooks.h"
#include "client/profile/accounting.h"
#include "client/profile/labels.h"
#include "client/profile/tables.h"

#define OWN_LOSS_KINDS 3

struct encoder {
    struct window *window;
    const struct profile_heading *heading;
    struct arena arena;
    struct tables tables;
    struct marker_export *markers;
    Fieldprof__Wire__Profile profile;
    /* One for each of the window's threads, and one for those that it never saw. */
    Fieldprof__Wire__Thread *threads;
};

static uint64_t profiles_without_memory;

static uint32_t string_for_marker(void *context, const char *text, size_t size)
{
    return strings_add(&((struct encoder *)context)->tables.strings, text, size);
}

static uint32_t node_for_marker(void *context, const void *stack, size_t size)
{
    struct encoder *encoder = context;

    (void)size;
    return tables_node(&encoder->tables, window_node(encoder->window, stack, NEVER));
}

static void begin_markers(struct encoder *encoder, const struct marker_tables *tables)
{
    const struct excerpt *excerpt = &encoder->heading->excerpt;
    uint32_t id;

    encoder->markers = markers_export_begin(tables, excerpt->thread, excerpt->from_ns,
                                            excerpt->until_ns, encoder->heading->is_checkpoint);
    for (size_t i = 0; (id = markers_export_thread_id(encoder->markers, i)); i++)
        window_thread(encoder->window, id);
}

/* A whole window has all its samples, whatever their times. */
static bool is_included(const struct encoder *encoder, const struct sample *sample)
{
    const struct excerpt *excerpt = &encoder->heading->excerpt;

    return !excerpt->thread || window_excerpt_holds(encoder->window, excerpt, sample);
}

/* Until the samples are added, n_sample_node is the room for them. */
static void begin_thread(struct encoder *encoder, Fieldprof__Wire__Thread *thread)
{
    size_t count = thread->n_sample_node;

    fieldprof__wire__thread__init(thread);
    thread->kind = FIELDPROF__WIRE__THREAD_KIND__THREAD_OTHER;
    thread->sample_node = arena_new(&encoder->arena, uint32_t, count);
    thread->sample_time_delta_us = arena_new(&encoder->arena, int64_t, count);
    thread->sample_weight_ns = arena_new(&encoder->arena, uint64_t, count);
    thread->sample_state = arena_new(&encoder->arena, Fieldprof__Wire__State, count);
    thread->sample_labels = arena_new(&encoder->arena, uint32_t, count);
}

static void add_sample(struct encoder *encoder, const struct sample *sample)
{
    Fieldprof__Wire__Thread *thread = &encoder->threads[sample->thread];
    size_t row = thread->n_sample_node++;

    thread->sample_node[row] = tables_node(&encoder->tables, sample->node);
    thread->sample_time_delta_us[row] =
        (int64_t)(excess(sample->time_ns, encoder->heading->excerpt.from_ns) / MICROSECOND);
    thread->sample_weight_ns[row] = sample->weight_ns;
    thread->sample_state[row] =
        encoder->heading->startup_is_declared ? sample->state_in_startup : sample->state;
    thread->sample_labels[row] = tables_label_set(&encoder->tables, sample->labels);
}

static void end_thread(struct encoder *encoder, size_t index)
{
    Fieldprof__Wire__Thread *thread = &encoder->threads[index];
    size_t count = thread->n_sample_node;

    thread->n_sample_time_delta_us = thread->n_sample_weight_ns = count;
    for (size_t row = count; row-- > 0;) {
        if (row > 0)
            thread->sample_time_delta_us[row] -= thread->sample_time_delta_us[row - 1];
        if (thread->sample_state[row])
            thread->n_sample_state = count;
        if (thread->sample_labels[row])
            thread->n_sample_labels = count;
    }
    if (index < encoder->window->threads.count) {
        struct window_thread *seen = &encoder->window->threads.items[index];

        thread->id = seen->id;
        thread->kind = seen->kind ? seen->kind : thread->kind;
        thread->name = (ProtobufCBinaryData){strlen(seen->name), (uint8_t *)seen->name};
        markers_export_thread(encoder->markers, thread);
    }
    if (count || thread->unsampled_cpu_ns || thread->dropped_samples || thread->n_marker_site ||
        thread->n_tally_site)
        encoder->profile.threads[encoder->profile.n_threads++] = thread;
}

static void add_threads(struct encoder *encoder)
{
    const struct window *window = encoder->window;
    const struct sample *samples = window->samples.items;
    size_t count = window->threads.count + 1;

    encoder->threads = arena_new(&encoder->arena, Fieldprof__Wire__Thread, count);
    encoder->profile.threads = arena_new(&encoder->arena, Fieldprof__Wire__Thread *, count);
    if (encoder->arena.failed)
        return;
    for (size_t i = 0; i < window->samples.count; i++)
        encoder->threads[samples[i].thread].n_sample_node += is_included(encoder, &samples[i]);
    for (size_t i = 0; i < count; i++)
        begin_thread(encoder, &encoder->threads[i]);
    if (encoder->arena.failed)
        return;
    for (size_t i = 0; i < window->samples.count; i++)
        if (is_included(encoder, &samples[i]))
            add_sample(encoder, &samples[i]);
    if (!encoder->heading->excerpt.thread)
        accounting_settle(window, encoder->threads, encoder->heading->period_ns,
                          encoder->heading->whole_run);
    for (size_t i = 0; i < count; i++)
        end_thread(encoder, i);
}

static void add_losses(struct encoder *encoder)
{
    const char *const reasons[OWN_LOSS_KINDS] = {"out_of_memory", "wait_unreadable",
                                                 "wait_dropped"};
    const uint64_t counts[OWN_LOSS_KINDS] = {
        profiles_without_memory, encoder->window->unreadable_waits, encoder->window->dropped_waits};
    Fieldprof__Wire__Profile *profile = &encoder->profile;
    Fieldprof__Wire__Loss *own = arena_new(&encoder->arena, Fieldprof__Wire__Loss, OWN_LOSS_KINDS);
    Fieldprof__Wire__Loss **all =
        arena_new(&encoder->arena, Fieldprof__Wire__Loss *, profile->n_losses + OWN_LOSS_KINDS);

    if (!own || !all)
        return;
    for (size_t i = 0; i < profile->n_losses; i++)
        all[i] = profile->losses[i];
    profile->losses = all;
    for (size_t i = 0; i < OWN_LOSS_KINDS; i++) {
        fieldprof__wire__loss__init(&own[i]);
        own[i].reason = (ProtobufCBinaryData){strlen(reasons[i]), (uint8_t *)reasons[i]};
        own[i].count = counts[i];
        if (counts[i])
            all[profile->n_losses++] = &own[i];
    }
}

static void add_heading(struct encoder *encoder)
{
    const struct profile_heading *heading = encoder->heading;
    Fieldprof__Wire__Profile *profile = &encoder->profile;
    uint64_t from_ns = heading->excerpt.from_ns;

    profile->id = (ProtobufCBinaryData){sizeof heading->id, (uint8_t *)heading->id};
    profile->start_unix_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - (now_ns() - from_ns));
    profile->duration_ns = excess(heading->excerpt.until_ns, from_ns);
    profile->period_ns = heading->period_ns;
    profile->probability = heading->probability;
    profile->process = heading->process;
    profile->trigger = heading->trigger;
    profile->startup_ns = heading->startup_ns;
    profile->whole_run = heading->whole_run;
    profile->clock_id = heading->clock_id;
    profile->start_clock_ns = heading->clock_id ? from_ns : 0;
    labels_export(profile, &encoder->arena);
}

static bool deliver(struct encoder *encoder)
{
    const struct profile_heading *heading = encoder->heading;

    if (encoder->arena.failed)
        return false;

    size_t size = fieldprof__wire__profile__get_packed_size(&encoder->profile);
    uint8_t *packed = arena_allocate(&encoder->arena, size);

    if (!packed)
        return false;
    fieldprof__wire__profile__pack(&encoder->profile, packed);
    if (heading->is_checkpoint)
        delivery_checkpoint(heading->id, packed, size);
    else
        delivery_submit(heading->id, packed, size);
    return true;
}

static bool finish_and_deliver(struct encoder *encoder)
{
    const struct profile_heading *heading = encoder->heading;

    add_heading(encoder);
    add_threads(encoder);
    markers_export_profile(encoder->markers, &encoder->profile);
    if (!heading->excerpt.thread)
        add_losses(encoder);
    tables_export(&encoder->tables, &encoder->profile, heading->on_module);

    bool delivered = deliver(encoder);

    if (!heading->is_checkpoint && !delivered)
        profiles_without_memory++;
    else if (!heading->is_checkpoint && !heading->excerpt.thread)
        profiles_without_memory = 0;
    return delivered;
}

bool encode_and_deliver(struct window *window, const struct profile_heading *heading)
{
    struct encoder encoder = {
        .window = window, .heading = heading, .profile = FIELDPROF__WIRE__PROFILE__INIT};
    struct marker_tables for_markers = {&encoder, string_for_marker, node_for_marker};

    encoder.tables = (struct tables){.window = window, .arena = &encoder.arena};
    begin_markers(&encoder, &for_markers);

    bool is_needless = heading->is_optional && window_is_trivial(window, heading->period_ns) &&
                       !markers_export_thread_id(encoder.markers, 0);
    bool delivered = !is_needless && finish_and_deliver(&encoder);

    markers_export_end(encoder.markers);
    tables_free(&encoder.tables);
    arena_free(&encoder.arena);
    return delivered;
}
