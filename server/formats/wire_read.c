/* The reporter's uploads, as proto/fieldprof.proto defines them. This is the hot path of ingest. */
#include "server/formats/wire_read.h"

#include "server/formats/arena.h"
#include "server/formats/protobuf.h"
#include "server/formats/readers.h"
#include "server/profile/hex.h"
#include "server/profile/validate.h"

#include <inttypes.h>
#include <string.h>

/* With its lane for time that no sample covers. */
#define THREAD_BYTES 640

bool wire_recognize(const struct input *input)
{
    return input->size >= strlen(WIRE_SIGNATURE) &&
           memcmp(input->data, WIRE_SIGNATURE, strlen(WIRE_SIGNATURE)) == 0;
}

bool wire_check_column(const char *name, size_t length, const char *first_name, size_t rows,
                       bool may_be_empty, GError **error)
{
    return length == rows || (may_be_empty && length == 0) ||
           refuse(error, ERROR_BAD_INPUT, "%s has %zu rows, but %s has %zu", name, length,
                  first_name, rows);
}

bool wire_bad_reference(const char *column, size_t row, uint64_t reference, size_t end,
                        GError **error)
{
    return refuse(error, ERROR_BAD_INPUT, "%s[%zu] is %" PRIu64 ", but must be below %zu", column,
                  row, reference, end);
}

bool wire_string(struct wire_reader *reader, const char *column, size_t row, uint64_t reference,
                 const char **text, GError **error)
{
    if (!wire_check_reference(column, row, reference, reader->message->n_strings + 1, error))
        return false;
    *text = reader->strings[reference];
    return !reference ||
           input_repeat(reader->input, reader->message->strings[reference - 1].len, error);
}

/* The tree has the wire's three roots too, so a node has the same number in both. */
bool wire_node(const struct wire_reader *reader, const char *column, size_t row, uint32_t number,
               uint32_t *node, GError **error)
{
    *node = number;
    return wire_check_reference(column, row, number,
                                FIELDPROF__WIRE__ROOT__ROOT_COUNT + reader->message->n_node_frame,
                                error);
}

static const char *keep_text(struct wire_reader *reader, ProtobufCBinaryData text, GError **error)
{
    return input_text(reader->input, (const char *)text.data, text.len, error);
}

static bool read_strings(struct wire_reader *reader, GError **error)
{
    for (size_t i = 0; i < reader->message->n_strings; i++) {
        reader->strings[i + 1] = keep_text(reader, reader->message->strings[i], error);
        if (!reader->strings[i + 1])
            return false;
    }
    return true;
}

static bool read_labels(struct input *input, Fieldprof__Wire__Label *const *messages, size_t count,
                        struct labels *labels, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!input_set_label(input, labels, (const char *)messages[i]->name.data,
                             messages[i]->name.len, (const char *)messages[i]->value.data,
                             messages[i]->value.len, error))
            return false;
    return true;
}

static bool read_head(struct wire_reader *reader, GError **error)
{
    const Fieldprof__Wire__Profile *message = reader->message;
    struct profile *profile = reader->profile;

    if (message->id.len != 0 && message->id.len != WIRE_PROFILE_ID_SIZE)
        return refuse(error, ERROR_BAD_INPUT, "its id has %zu bytes, not %d", message->id.len,
                      WIRE_PROFILE_ID_SIZE);
    if (message->id.len)
        memcpy(profile->id.bytes, message->id.data, WIRE_PROFILE_ID_SIZE);
    profile->start_ns = message->start_unix_ns;
    profile->duration_ns = wire_amount(message->duration_ns);
    profile->period_ns = wire_amount(message->period_ns);
    profile->startup_ns = wire_amount(message->startup_ns);
    profile->probability = message->probability == 0 ? 1 : message->probability;
    profile->whole_run = message->whole_run;
    profile->clock_id = message->clock_id;
    profile->start_clock_ns = (int64_t)MIN(message->start_clock_ns, INT64_MAX / 2);
    g_array_append_vals(profile->metrics, wire_metrics, WIRE_METRIC_COUNT);
    for (size_t i = 0; i < message->n_losses; i++) {
        const char *reason = keep_text(reader, message->losses[i]->reason, error);

        if (!reason)
            return false;
        profile_add_loss(profile, reason, message->losses[i]->count);
    }
    if (!read_labels(reader->input, message->labels, message->n_labels, &profile->labels, error))
        return false;
    wire_enum_to_label(&wire_process, message->process, &profile->labels);
    wire_enum_to_label(&wire_trigger, message->trigger, &profile->labels);
    return true;
}

static bool read_modules(struct wire_reader *reader, GError **error)
{
    struct call_tree *tree = reader->profile->tree;

    for (size_t i = 0; i < reader->message->n_modules; i++) {
        const Fieldprof__Wire__Module *module = reader->message->modules[i];
        const char *name = keep_text(reader, module->name, error);
        char build_id[2 * MAX_BUILD_ID_BYTES + 1];

        if (!name)
            return false;
        if (module->build_id.len > MAX_BUILD_ID_BYTES)
            return refuse(error, ERROR_BAD_INPUT, "module %zu has a build id of over %d bytes",
                          i + 1, MAX_BUILD_ID_BYTES);
        hex_encode(module->build_id.data, module->build_id.len, build_id);
        call_tree_append_module(
            tree, &(struct module){.name = name, .build_id = call_tree_text(tree, build_id, -1)});
    }
    return true;
}

static bool read_frames(struct wire_reader *reader, GError **error)
{
    const Fieldprof__Wire__Profile *message = reader->message;
    struct call_tree *tree = reader->profile->tree;

    if (!COLUMN_OK(message, frame_offset, frame_module, error) ||
        !OPTIONAL_COLUMN_OK(message, frame_name, frame_module, error))
        return false;
    for (size_t i = 0; i < message->n_frame_module; i++) {
        struct frame frame = {.module = message->frame_module[i],
                              .offset = message->frame_offset[i]};

        if (!wire_check_reference("frame_module", i, frame.module, tree->module_count, error) ||
            (CELL(message, frame_name, i) &&
             !wire_string(reader, "frame_name", i, message->frame_name[i], &frame.name, error)))
            return false;
        if (frame.name && !*frame.name)
            frame.name = NULL;
        /* Generated code moves, and its name is all that tells it apart. */
        if (frame.name)
            frame.offset = 0;
        call_tree_append_frame(tree, &frame);
    }
    return true;
}

static uint32_t append_root(struct call_tree *tree, const char *name)
{
    return call_tree_append_node(tree, ROOT_NODE,
                                 call_tree_append_frame(tree, &(struct frame){.name = name}));
}

static bool read_nodes(struct wire_reader *reader, GError **error)
{
    const Fieldprof__Wire__Profile *message = reader->message;
    struct call_tree *tree = reader->profile->tree;

    if (!COLUMN_OK(message, node_frame, node_parent_distance, error))
        return false;
    append_root(tree, FRAME_INCOMPLETE);
    append_root(tree, FRAME_CUT);

    /* Room was reserved. Nodes are most of a profile, so they are spared a call each. */
    struct node *nodes = tree->nodes + FIELDPROF__WIRE__ROOT__ROOT_COUNT;

    for (size_t i = 0; i < message->n_node_frame; i++) {
        uint32_t number = FIELDPROF__WIRE__ROOT__ROOT_COUNT + i;
        uint32_t distance = message->node_parent_distance[i];

        if (distance == 0 || distance > number)
            return refuse(error, ERROR_BAD_INPUT,
                          "node_parent_distance[%zu] is %u, but must be from 1 to %u", i, distance,
                          number);
        if (!wire_check_reference("node_frame", i, message->node_frame[i], message->n_frame_module,
                                  error))
            return false;
        nodes[i] = (struct node){number - distance, message->node_frame[i]};
    }
    tree->node_count += message->n_node_frame;
    return true;
}

static struct lane *find_lane(struct wire_reader *reader, uint32_t thread, int state,
                              uint32_t label_set, GError **error)
{
    uint32_t metric = state == FIELDPROF__WIRE__STATE__STATE_CPU    ? WIRE_CPU
                      : state == FIELDPROF__WIRE__STATE__STATE_IDLE ? WIRE_IDLE
                                                                    : WIRE_BLOCKED;
    g_auto(Labels) labels = {0};

    labels_merge(&labels, &reader->label_sets[label_set]);
    wire_enum_to_label(&wire_wait, state, &labels);
    return input_lane(reader->input, reader->profile, thread, &labels, &metric, 1, true, error);
}

static bool read_samples(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                         uint32_t thread, GError **error)
{
    g_autoptr(GHashTable) lanes = g_hash_table_new(NULL, NULL);
    struct lane *lane = NULL;
    uintptr_t lane_key = 0;
    int64_t time_us = 0;

    if (!COLUMN_OK(message, sample_time_delta_us, sample_node, error) ||
        !COLUMN_OK(message, sample_weight_ns, sample_node, error) ||
        !OPTIONAL_COLUMN_OK(message, sample_state, sample_node, error) ||
        !OPTIONAL_COLUMN_OK(message, sample_labels, sample_node, error))
        return false;
    for (size_t i = 0; i < message->n_sample_node; i++) {
        int state = (int)CELL(message, sample_state, i);
        uint32_t label_set = CELL(message, sample_labels, i);
        uintptr_t key = (uintptr_t)(uint32_t)state << 24 ^ label_set;
        int64_t weight = wire_amount(message->sample_weight_ns[i]);
        int64_t time_ns = 0;
        uint32_t node = 0;

        if (!wire_node(reader, "sample_node", i, message->sample_node[i], &node, error) ||
            !wire_check_reference("sample_labels", i, label_set, reader->message->n_label_sets + 1,
                                  error))
            return false;
        if (__builtin_add_overflow(time_us, message->sample_time_delta_us[i], &time_us) ||
            __builtin_mul_overflow(time_us, NS_PER_US, &time_ns))
            return refuse(error, ERROR_BAD_INPUT, "sample_time_delta_us[%zu] overflows", i);
        if (!lane || key != lane_key)
            lane = g_hash_table_lookup(lanes, GSIZE_TO_POINTER(key));
        if (!lane) {
            lane = find_lane(reader, thread, state, label_set, error);
            if (!lane)
                return false;
            g_hash_table_insert(lanes, GSIZE_TO_POINTER(key), lane);
        }
        lane_key = key;
        lane_append(lane, node, time_ns, &weight);
    }
    return true;
}

static void add_uncovered_time(struct profile *profile, uint32_t thread, const char *name,
                               uint64_t cpu_ns)
{
    static const uint32_t metrics[] = {WIRE_CPU, WIRE_SAMPLES};

    if (cpu_ns)
        lane_append(profile_lane(profile, thread, NULL, metrics, G_N_ELEMENTS(metrics), false),
                    call_tree_named_child(profile->tree, ROOT_NODE, name), 0,
                    (int64_t[]){wire_amount(cpu_ns), 0});
}

static bool read_thread(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                        GError **error)
{
    g_auto(Labels) labels = {0};

    wire_enum_to_label(&wire_thread, message->kind, &labels);
    if (!input_set_label(reader->input, &labels, "thread_name", strlen("thread_name"),
                         (const char *)message->name.data, message->name.len, error))
        return false;

    uint32_t thread = profile_add_thread(reader->profile, message->id, &labels);

    add_uncovered_time(reader->profile, thread, FRAME_UNSAMPLED, message->unsampled_cpu_ns);
    add_uncovered_time(reader->profile, thread, FRAME_DROPPED, message->dropped_cpu_ns);
    return read_samples(reader, message, thread, error) &&
           wire_read_markers(reader, message, thread, error);
}

static bool read_threads(struct wire_reader *reader, GError **error)
{
    uint64_t dropped = 0;

    for (size_t i = 0; i < reader->message->n_threads; i++) {
        const Fieldprof__Wire__Thread *message = reader->message->threads[i];

        if (!read_thread(reader, message, error)) {
            g_prefix_error(error, "thread %zu: ", i + 1);
            return false;
        }
        if (!g_uint64_checked_add(&dropped, dropped, message->dropped_samples))
            dropped = UINT64_MAX;
    }
    if (dropped)
        profile_add_loss(reader->profile, LOSS_DROPPED_SAMPLES, dropped);
    return true;
}

static bool read_label_sets(struct wire_reader *reader, GError **error)
{
    for (size_t i = 0; i < reader->message->n_label_sets; i++) {
        const Fieldprof__Wire__LabelSet *set = reader->message->label_sets[i];

        if (!read_labels(reader->input, set->labels, set->n_labels, &reader->label_sets[i + 1],
                         error))
            return false;
    }
    return true;
}

/* What the profile's tables will take, apart from text, labels and lanes. */
static size_t table_bytes(const Fieldprof__Wire__Profile *message)
{
    size_t bytes = message->n_strings * sizeof(char *) +
                   message->n_label_sets * sizeof(struct labels) +
                   message->n_modules * (sizeof(struct module) + 2 * MAX_BUILD_ID_BYTES) +
                   message->n_frame_module * sizeof(struct frame) +
                   message->n_node_frame * sizeof(struct node) +
                   message->n_site_name * sizeof(struct marker_site);

    for (size_t i = 0; i < message->n_threads; i++) {
        const Fieldprof__Wire__Thread *thread = message->threads[i];

        bytes += THREAD_BYTES + thread->n_sample_node * SAMPLE_BYTES +
                 thread->n_marker_site * sizeof(struct marker) +
                 thread->n_value_marker * sizeof(struct marker_value) +
                 thread->n_flow_marker * sizeof(struct flow_end) +
                 thread->n_tally_site * sizeof(struct marker_tally);
    }
    return bytes;
}

static bool read_profile(struct input *input, const Fieldprof__Wire__Profile *message,
                         GError **error)
{
    /* The two roots, and the two frames for time that no sample covers. */
    const uint32_t extra_rows = 4;

    if (message->n_label_sets > MAX_LANES || message->n_threads > MAX_LANES)
        return refuse(error, ERROR_UNPROCESSABLE, "more than %d threads or sets of sample labels",
                      MAX_LANES);
    if (!input_spend(input, table_bytes(message), error))
        return false;

    g_autofree const char **strings = g_new0(const char *, message->n_strings + 1);
    g_autofree struct labels *label_sets = g_new0(struct labels, message->n_label_sets + 1);
    struct wire_reader reader = {input, message, input_add_profile(input, error), strings,
                                 label_sets};

    if (!reader.profile)
        return false;
    call_tree_reserve(reader.profile->tree, message->n_frame_module + extra_rows,
                      message->n_node_frame + extra_rows);

    bool read = read_strings(&reader, error) && read_head(&reader, error) &&
                read_label_sets(&reader, error) && read_modules(&reader, error) &&
                read_frames(&reader, error) && read_nodes(&reader, error) &&
                wire_read_sites(&reader, error) && read_threads(&reader, error);

    for (size_t i = 0; i <= message->n_label_sets; i++)
        labels_clear(&label_sets[i]);
    return read;
}

/* protobuf-c doesn't say what was wrong, so this looks at least for where. */
static bool refuse_encoding(const struct input *input, GError **error)
{
    struct protobuf_source source = {.start = input->data};
    struct protobuf_cursor cursor = {{input->data, input->data + input->size}, &source};
    struct protobuf_field field;

    while (protobuf_next(&cursor, &field))
        continue;
    return protobuf_check(&source, error) &&
           refuse(error, ERROR_BAD_INPUT, "the protobuf encoding inside a profile is damaged");
}

bool wire_read(struct input *input, GError **error)
{
    g_auto(Arena) arena;

    arena_init(&arena, &input->memory_left);

    const Fieldprof__Wire__Upload *upload = fieldprof__wire__upload__unpack(
        &arena.allocator, input->size, (const uint8_t *)input->data);

    if (arena.exhausted)
        return input_spend(input, SIZE_MAX, error);
    if (!upload)
        return refuse_encoding(input, error);
    if (upload->magic != WIRE_MAGIC)
        return refuse(error, ERROR_BAD_INPUT, "its magic field is missing or wrong");
    input->send_ns = upload->send_unix_ns;
    for (size_t i = 0; i < upload->n_profiles; i++) {
        if (!read_profile(input, upload->profiles[i], error)) {
            g_prefix_error(error, "profile %zu: ", i + 1);
            return false;
        }
    }
    return true;
}
