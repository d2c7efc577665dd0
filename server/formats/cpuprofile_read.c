/* V8's .cpuprofile, read as DevTools reads it. */
#include "server/formats/cpuprofile.h"
#include "server/formats/json_walk.h"
#include "server/formats/readers.h"
#include "server/formats/units.h"
#include "server/profile/validate.h"

#include <inttypes.h>
#include <math.h>

#define US_PER_SECOND 1e6

struct reader {
    const struct input *input;
    struct v8_file *file;
    struct profile *profile;
    struct id_index rows_by_id;
    uint32_t *stacks; /* by row: the tree's node, or NO_NODE if the root doesn't reach it */
    bool has_duration;
    struct lane *lanes[2]; /* working, idle */
};

struct sample {
    double time_us;
    uint32_t row;
};

bool cpuprofile_recognize(const struct input *input)
{
    return looks_like_json(input);
}

static struct v8_node *node_at(const struct reader *reader, uint32_t row)
{
    return &g_array_index(reader->file->nodes, struct v8_node, row);
}

static uint32_t find_row(const struct reader *reader, int64_t id)
{
    ID_INDEX_FOR_EACH (row, &reader->rows_by_id, id_index_hash_number(id)) {
        if (node_at(reader, row)->id == id)
            return row;
    }
    return V8_NO_ROW;
}

static bool refuse_node(const struct reader *reader, uint32_t row, int64_t id, const char *fault,
                        GError **error)
{
    set_error(error, ERROR_BAD_INPUT, "node %" PRId64 " %s", id, fault);
    return json_locate(reader->input, node_at(reader, row)->offset, error);
}

static bool link_nodes(struct reader *reader, GError **error)
{
    const struct v8_file *file = reader->file;

    /* Some converters repeat an id. It then means the last node that has it. */
    for (uint32_t row = file->nodes->len; row-- > 0;)
        if (find_row(reader, node_at(reader, row)->id) == V8_NO_ROW)
            id_index_add(&reader->rows_by_id, id_index_hash_number(node_at(reader, row)->id), row);
    for (guint i = 0; i < file->children->len; i++) {
        struct v8_child child = g_array_index(file->children, struct v8_child, i);
        uint32_t row = find_row(reader, child.id);

        if (row == V8_NO_ROW)
            return refuse_node(reader, child.parent_row, child.id, "is a child, but is missing",
                               error);

        uint32_t *parent = &node_at(reader, row)->parent_row;

        if (row == 0 || (*parent != V8_NO_ROW && *parent != child.parent_row))
            return refuse_node(reader, child.parent_row, child.id,
                               "has two parents, or is its own ancestor", error);
        *parent = child.parent_row;
    }
    for (uint32_t row = 1; row < file->nodes->len; row++) {
        struct v8_node *node = node_at(reader, row);

        if (node->parent_row == V8_NO_ROW && node->parent_id != V8_NO_ID)
            node->parent_row = find_row(reader, node->parent_id);
    }
    return true;
}

/* A parent may come after its child, so each node climbs to an ancestor that was visited. */
static void build_stacks(struct reader *reader)
{
    guint count = reader->file->nodes->len;
    g_autofree bool *visited = g_new0(bool, count);
    g_autofree uint32_t *path = g_new(uint32_t, count);

    visited[0] = true;
    reader->stacks[0] = ROOT_NODE;
    for (uint32_t first = 1; first < count; first++) {
        uint32_t row = first;
        size_t depth = 0;

        for (; row != V8_NO_ROW && !visited[row]; row = node_at(reader, row)->parent_row) {
            visited[row] = true;
            reader->stacks[row] = NO_NODE;
            path[depth++] = row;
        }

        uint32_t stack = row == V8_NO_ROW ? NO_NODE : reader->stacks[row];

        while (stack != NO_NODE && depth-- > 0)
            stack = reader->stacks[path[depth]] = call_tree_append_node(
                reader->profile->tree, stack, node_at(reader, path[depth])->frame);
    }
}

static struct lane *lane_for(struct reader *reader, uint32_t stack, bool timed)
{
    struct profile *profile = reader->profile;
    bool idle = stack != ROOT_NODE && profile->tree->nodes[stack].parent == ROOT_NODE &&
                strcmp(call_tree_frame_of(profile->tree, stack)->name, V8_IDLE) == 0;
    struct metric time = {.name = idle ? "idle" : "cpu", .unit = UNIT_TIME};

    if (!reader->lanes[idle]) {
        uint32_t metrics[] = {samples_metric(profile),
                              reader->has_duration ? profile_metric(profile, &time) : 0};

        reader->lanes[idle] =
            profile_lane(profile, 0, NULL, metrics, reader->has_duration ? 2 : 1, timed);
    }
    return reader->lanes[idle];
}

static bool check_reached(const struct reader *reader, uint32_t row, GError **error)
{
    return reader->stacks[row] != NO_NODE ||
           refuse_node(reader, row, node_at(reader, row)->id,
                       "has samples, but does not descend from the root", error);
}

/* Also for what is not a number. */
static bool check_duration(double duration_us, GError **error)
{
    return fabs(duration_us) * NS_PER_US <= MAX_TOTAL ||
           refuse(error, ERROR_UNPROCESSABLE, "its times span more than 104 days");
}

static void set_duration(struct reader *reader, double duration_us, double sample_count)
{
    struct profile *profile = reader->profile;

    profile->duration_ns = llrint(MAX(duration_us, 0) * NS_PER_US);
    profile->period_ns = sample_count ? llrint((double)profile->duration_ns / sample_count) : 0;
    reader->has_duration = profile->duration_ns > 0;
    if (reader->has_duration)
        profile_metric(profile, &(struct metric){.name = "cpu", .unit = UNIT_TIME});
}

/* Without samples, each hit stands for an equal share of the duration. */
static bool read_hits(struct reader *reader, GError **error)
{
    const struct v8_file *file = reader->file;
    double total = 0;
    double carried = 0;

    for (uint32_t row = 0; row < file->nodes->len; row++)
        total += (double)node_at(reader, row)->hits;
    set_duration(reader, file->end - file->start, total);
    for (uint32_t row = 0; row < file->nodes->len; row++) {
        int64_t hits = node_at(reader, row)->hits;

        if (hits == 0)
            continue;
        if (!check_reached(reader, row, error))
            return false;

        double share_ns = (double)hits / total * (double)reader->profile->duration_ns;

        lane_append(lane_for(reader, reader->stacks[row], false), reader->stacks[row], 0,
                    (int64_t[]){hits, round_carrying(share_ns, &carried)});
    }
    return true;
}

static int compare_samples(const void *one, const void *other, G_GNUC_UNUSED void *context)
{
    double first = ((const struct sample *)one)->time_us;
    double second = ((const struct sample *)other)->time_us;

    return (first > second) - (first < second);
}

/* Puts the samples in order of time, counted from the file's start or else its first sample. */
static bool place_samples(const struct reader *reader, struct sample *samples, GError **error)
{
    const struct v8_file *file = reader->file;
    const double *times = (const double *)file->times->data;
    size_t count = file->samples->len;
    bool sorted = true;
    double time_us = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t id = g_array_index(file->samples, int64_t, i);

        if (file->times->len == 0)
            time_us = MAX(file->end - file->start, 0) * (double)i / (double)count;
        else
            time_us = file->old ? times[i] - times[0] : time_us + times[i];
        samples[i] = (struct sample){time_us, find_row(reader, id)};
        sorted &= i == 0 || samples[i - 1].time_us <= time_us;
        if (samples[i].row == V8_NO_ROW) {
            set_error(error, ERROR_BAD_INPUT, "samples[%zu] is node %" PRId64 ", which is missing",
                      i, id);
            return json_locate(reader->input, file->samples_offset, error);
        }
        if (!check_reached(reader, samples[i].row, error) || !check_duration(time_us, error))
            return false;
    }
    if (!sorted)
        g_qsort_with_data(samples, (gint)count, sizeof *samples, compare_samples, NULL);
    return true;
}

/* When the last sample ends: as the file says, or else one mean interval after it. */
static double end_of_samples(const struct v8_file *file, const struct sample *samples, size_t count)
{
    const double *times = (const double *)file->times->data;
    double last = samples[count - 1].time_us;
    double stated = file->end - file->start;

    if (file->old && file->times->len > 0)
        stated = file->times->len > count ? times[count] - times[0] : last;
    if (stated > last)
        return stated;
    return count > 1 ? last + (last - samples[0].time_us) / (double)(count - 1) : MAX(2 * last, 0);
}

/* A sample lasts until the next. */
static bool read_samples(struct reader *reader, GError **error)
{
    const struct v8_file *file = reader->file;
    size_t count = file->samples->len;

    if (file->times->len > 0 && file->times->len != count && file->times->len != count + 1) {
        set_error(error, ERROR_BAD_INPUT, "it has %zu samples, but %u %s", count, file->times->len,
                  file->old ? "timestamps" : "timeDeltas");
        return json_locate(reader->input, file->samples_offset, error);
    }

    g_autofree struct sample *samples = g_new0(struct sample, count + 1);

    if (!place_samples(reader, samples, error))
        return false;
    samples[count].time_us = end_of_samples(file, samples, count);
    if (!check_duration(samples[count].time_us, error))
        return false;
    set_duration(reader, samples[count].time_us - samples[0].time_us, (double)count);
    reader->profile->duration_ns += llrint(MAX(samples[0].time_us, 0) * NS_PER_US);
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = reader->stacks[samples[i].row];
        int64_t time_ns = llrint(samples[i].time_us * NS_PER_US);

        lane_append(lane_for(reader, stack, true), stack, time_ns,
                    (int64_t[]){1, llrint(samples[i + 1].time_us * NS_PER_US) - time_ns});
    }
    return true;
}

static bool read_file(struct reader *reader, GError **error)
{
    struct v8_file *file = reader->file;

    if (file->old) {
        file->start *= US_PER_SECOND;
        file->end *= US_PER_SECOND;
    }
    if (file->end == 0)
        file->end = file->start;
    if (plausible_time(file->start * NS_PER_US))
        reader->profile->start_ns = llrint(file->start) * NS_PER_US;
    if (!file->samples_offset && !file->has_hits)
        return refuse(error, ERROR_BAD_INPUT, "offset 0: it has neither samples nor hitCount");
    if (!check_duration(file->end - file->start, error) || !link_nodes(reader, error))
        return false;
    build_stacks(reader);
    samples_metric(reader->profile);
    profile_add_thread(reader->profile, 0, NULL);
    return file->samples->len ? read_samples(reader, error) : read_hits(reader, error);
}

bool cpuprofile_read(struct input *input, GError **error)
{
    struct profile *profile = input_add_profile(input, error);
    g_auto(V8File) file = {0};

    if (!profile || !v8_file_parse(input, profile->tree, &file, error))
        return false;

    g_autofree uint32_t *stacks = g_new(uint32_t, file.nodes->len);
    struct reader reader = {.input = input, .file = &file, .profile = profile, .stacks = stacks};
    bool read = read_file(&reader, error);

    id_index_clear(&reader.rows_by_id);
    return read;
}
