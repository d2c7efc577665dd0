#include "server/formats/wire_write.h"

#include "server/formats/compression.h"
#include "server/formats/writers.h"
#include "server/profile/hex.h"

#include <string.h>

#define NEW_MESSAGE(writer, type, ...)                                                             \
    memcpy(arena_allocate((writer)->arena, sizeof(type)), &(type)__VA_ARGS__, sizeof(type))

static ProtobufCBinaryData copy_bytes(struct wire_writer *writer, const void *data, size_t size)
{
    return (ProtobufCBinaryData){size, memcpy(arena_allocate(writer->arena, size), data, size)};
}

static ProtobufCBinaryData copy_text(struct wire_writer *writer, const char *text)
{
    return copy_bytes(writer, text, strlen(text));
}

/* The roots for broken stacks go as ordinary named frames, which a reader takes the same way. */
uint32_t wire_node_number(struct wire_writer *writer, uint32_t node)
{
    return node == ROOT_NODE
               ? FIELDPROF__WIRE__ROOT__ROOT_COMPLETE
               : extract_node(writer->extract, node) - 1 + FIELDPROF__WIRE__ROOT__ROOT_COUNT;
}

static Fieldprof__Wire__Label **write_labels(struct wire_writer *writer,
                                             const struct labels *labels)
{
    Fieldprof__Wire__Label **list = arena_allocate(writer->arena, labels->count * sizeof *list);

    for (size_t i = 0; i < labels->count; i++) {
        list[i] = NEW_MESSAGE(writer, Fieldprof__Wire__Label, FIELDPROF__WIRE__LABEL__INIT);
        list[i]->name = copy_text(writer, labels->items[i].name);
        list[i]->value = copy_text(writer, labels->items[i].value);
    }
    return list;
}

static void write_head(struct wire_writer *writer)
{
    const struct profile *profile = writer->profile;
    Fieldprof__Wire__Profile *message = writer->message;
    g_auto(Labels) labels = {0};

    labels_merge(&labels, &profile->labels);
    message->id = copy_bytes(writer, profile->id.bytes, sizeof profile->id.bytes);
    message->start_unix_ns = profile->start_ns;
    message->duration_ns = profile->duration_ns;
    message->period_ns = profile->period_ns;
    message->probability = profile->probability;
    message->process = wire_enum_from_label(&wire_process, &labels);
    message->trigger = wire_enum_from_label(&wire_trigger, &labels);
    message->labels = write_labels(writer, &labels);
    message->n_labels = labels.count;
    message->startup_ns = profile->startup_ns;
    message->whole_run = profile->whole_run;
    message->clock_id = profile->clock_id;
    message->start_clock_ns = profile->start_clock_ns;
    RESERVE_COLUMN(writer, message, losses, profile->losses->len);
    for (guint i = 0; i < profile->losses->len; i++) {
        const struct loss *loss = &g_array_index(profile->losses, struct loss, i);
        Fieldprof__Wire__Loss *row =
            NEW_MESSAGE(writer, Fieldprof__Wire__Loss, FIELDPROF__WIRE__LOSS__INIT);

        row->reason = copy_text(writer, loss->reason);
        row->count = loss->count;
        PUSH_CELL(message, losses, row);
    }
}

static void write_threads(struct wire_writer *writer)
{
    const struct profile *profile = writer->profile;
    g_autofree size_t *counts = g_new0(size_t, profile->threads->len);

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        counts[lane->thread] += lane->count;
    }
    RESERVE_COLUMN(writer, writer->message, threads, profile->threads->len);
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = &g_array_index(profile->threads, struct thread, i);
        Fieldprof__Wire__Thread *row =
            NEW_MESSAGE(writer, Fieldprof__Wire__Thread, FIELDPROF__WIRE__THREAD__INIT);
        g_auto(Labels) labels = {0};

        labels_merge(&labels, &thread->labels);
        row->id = thread->id;
        row->kind = wire_enum_from_label(&wire_thread, &labels);
        row->name = copy_text(writer, labels_get(&labels, "thread_name"));
        RESERVE_COLUMN(writer, row, sample_node, counts[i]);
        RESERVE_COLUMN(writer, row, sample_time_delta_us, counts[i]);
        RESERVE_COLUMN(writer, row, sample_weight_ns, counts[i]);
        RESERVE_COLUMN(writer, row, sample_state, counts[i]);
        RESERVE_COLUMN(writer, row, sample_labels, counts[i]);
        PUSH_CELL(writer->message, threads, row);
    }
}

/* Takes the labels that the thread doesn't give, and returns the set's reference. */
static uint32_t write_label_set(struct wire_writer *writer, const Fieldprof__Wire__Thread *message,
                                const struct thread *thread, struct labels *labels)
{
    const char *const inherited[] = {"thread_name", message->kind ? "thread" : NULL, NULL};

    for (const char *const *name = inherited; *name; name++)
        if (strcmp(labels_get(labels, *name), labels_get(&thread->labels, *name)) == 0)
            labels_set(labels, *name, NULL);
    if (labels->count == 0)
        return 0;

    Fieldprof__Wire__LabelSet *set =
        NEW_MESSAGE(writer, Fieldprof__Wire__LabelSet, FIELDPROF__WIRE__LABEL_SET__INIT);

    set->labels = write_labels(writer, labels);
    set->n_labels = labels->count;
    g_ptr_array_add(writer->label_sets, set);
    return writer->label_sets->len;
}

/* Adds up time that no sample covers. False if the lane holds anything else. */
static bool write_uncovered_time(const struct profile *profile, const struct lane *lane,
                                 const struct column *cpu, Fieldprof__Wire__Thread *message)
{
    for (size_t i = 0; i < lane->count; i++) {
        const char *name =
            lane->nodes[i] ? call_tree_frame_of(profile->tree, lane->nodes[i])->name : NULL;

        if (g_strcmp0(name, FRAME_UNSAMPLED) == 0)
            message->unsampled_cpu_ns += cpu->values[i];
        else if (g_strcmp0(name, FRAME_DROPPED) == 0)
            message->dropped_cpu_ns += cpu->values[i];
        else
            return false;
    }
    return true;
}

/* Times are absolute until to_deltas(). */
static bool write_lane(struct wire_writer *writer, const struct lane *lane, GError **error)
{
    const struct profile *profile = writer->profile;
    Fieldprof__Wire__Thread *message = writer->message->threads[lane->thread];
    const struct column *cpu = lane_column(profile, lane, "cpu");
    const struct column *idle = lane_column(profile, lane, "idle");
    const struct column *weights = cpu ?: idle ?: lane_column(profile, lane, "blocked");

    if (!lane->timed && cpu && write_uncovered_time(profile, lane, cpu, message))
        return true;
    if (!lane->timed || !weights)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "the fieldprof format holds only samples that have a time and are cpu, "
                      "blocked or idle; pprof holds others");

    g_auto(Labels) labels = {0};

    labels_merge(&labels, &lane->labels);

    int state = cpu    ? FIELDPROF__WIRE__STATE__STATE_CPU
                : idle ? FIELDPROF__WIRE__STATE__STATE_IDLE
                       : wire_enum_from_label(&wire_wait, &labels)
                             ?: FIELDPROF__WIRE__STATE__STATE_WAIT_OTHER;
    uint32_t label_set = write_label_set(
        writer, message, &g_array_index(profile->threads, struct thread, lane->thread), &labels);

    for (size_t i = 0; i < lane->count; i++) {
        PUSH_CELL(message, sample_node, wire_node_number(writer, lane->nodes[i]));
        PUSH_CELL(message, sample_time_delta_us, lane->times[i] / NS_PER_US);
        PUSH_CELL(message, sample_weight_ns, weights->values[i]);
        PUSH_CELL(message, sample_state, state);
        PUSH_CELL(message, sample_labels, label_set);
    }
    return true;
}

static void to_deltas(int64_t *times, size_t count)
{
    for (size_t i = count; i-- > 1;)
        times[i] -= times[i - 1];
}

static void write_modules(struct wire_writer *writer)
{
    const struct call_tree *tree = writer->extract->tree;

    RESERVE_COLUMN(writer, writer->message, modules, tree->module_count);
    for (uint32_t i = 1; i < tree->module_count; i++) {
        const char *digits = tree->modules[i].build_id;
        size_t size = strlen(digits) / 2;
        Fieldprof__Wire__Module *row =
            NEW_MESSAGE(writer, Fieldprof__Wire__Module, FIELDPROF__WIRE__MODULE__INIT);

        row->name = copy_text(writer, tree->modules[i].name);
        row->build_id = (ProtobufCBinaryData){size, arena_allocate(writer->arena, size)};
        hex_decode(digits, row->build_id.data, size);
        PUSH_CELL(writer->message, modules, row);
    }
}

static void write_tree(struct wire_writer *writer)
{
    const struct call_tree *tree = writer->extract->tree;
    Fieldprof__Wire__Profile *message = writer->message;
    bool any_named = false;

    write_modules(writer);
    RESERVE_COLUMN(writer, message, frame_module, tree->frame_count);
    RESERVE_COLUMN(writer, message, frame_offset, tree->frame_count);
    RESERVE_COLUMN(writer, message, frame_name, tree->frame_count);
    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct frame *frame = &tree->frames[i];
        /* An address stays one, so that symbols can still name it. */
        bool named = frame->name && !(frame->unresolved && frame->offset);

        PUSH_CELL(message, frame_module, frame->module);
        PUSH_CELL(message, frame_offset, frame->offset);
        PUSH_CELL(message, frame_name,
                  named ? string_table_number(writer->strings, frame->name) : 0);
        any_named |= named;
    }
    if (!any_named)
        message->n_frame_name = 0;
    RESERVE_COLUMN(writer, message, node_parent_distance, tree->node_count);
    RESERVE_COLUMN(writer, message, node_frame, tree->node_count);
    for (uint32_t i = 1; i < tree->node_count; i++) {
        uint32_t parent = tree->nodes[i].parent;

        PUSH_CELL(message, node_parent_distance,
                  parent == ROOT_NODE ? i - 1 + FIELDPROF__WIRE__ROOT__ROOT_COUNT : i - parent);
        PUSH_CELL(message, node_frame, tree->nodes[i].frame);
    }
}

static bool write_profile(GByteArray *out, const struct profile *profile, int64_t send_ns,
                          GError **error)
{
    g_auto(Arena) arena;
    g_autoptr(Extract) extract = extract_new(profile->tree);
    g_autoptr(StringTable) strings = string_table_new();
    g_autoptr(GPtrArray) label_sets = g_ptr_array_new();
    Fieldprof__Wire__Profile message = FIELDPROF__WIRE__PROFILE__INIT;
    Fieldprof__Wire__Upload upload = FIELDPROF__WIRE__UPLOAD__INIT;
    Fieldprof__Wire__Profile *profiles[] = {&message};
    struct wire_writer writer = {profile, &arena, extract, strings, label_sets, &message};

    arena_init(&arena, NULL);
    write_head(&writer);
    write_threads(&writer);
    for (guint i = 0; i < profile->lanes->len; i++)
        if (!write_lane(&writer, profile->lanes->pdata[i], error))
            return false;
    wire_write_markers(&writer);
    for (size_t i = 0; i < message.n_threads; i++) {
        to_deltas(message.threads[i]->sample_time_delta_us, message.threads[i]->n_sample_node);
        to_deltas(message.threads[i]->marker_start_delta_ns, message.threads[i]->n_marker_site);
    }
    write_tree(&writer);
    message.label_sets = (Fieldprof__Wire__LabelSet **)label_sets->pdata;
    message.n_label_sets = label_sets->len;
    RESERVE_COLUMN(&writer, &message, strings, strings->strings->len);
    for (guint i = 1; i < strings->strings->len; i++)
        PUSH_CELL(&message, strings, copy_text(&writer, strings->strings->pdata[i]));
    upload.magic = WIRE_MAGIC;
    upload.send_unix_ns = send_ns;
    upload.profiles = profiles;
    upload.n_profiles = 1;

    guint start = out->len;

    g_byte_array_set_size(out, start + fieldprof__wire__upload__get_packed_size(&upload));
    fieldprof__wire__upload__pack(&upload, out->data + start);
    return true;
}

GBytes *wire_write(struct profile *const *profiles, size_t count, int64_t send_ns, GError **error)
{
    g_autoptr(GByteArray) out = g_byte_array_new();

    if (count == 0)
        g_byte_array_append(out, (const guint8 *)WIRE_SIGNATURE, strlen(WIRE_SIGNATURE));
    for (size_t i = 0; i < count; i++)
        if (!write_profile(out, profiles[i], send_ns, error))
            return NULL;
    return pack_zstd(out->data, out->len);
}
