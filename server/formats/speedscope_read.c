/* speedscope's JSON. Each of a file's profiles, sampled or evented, becomes a thread. */
#include "server/formats/json_walk.h"
#include "server/formats/readers.h"
#include "server/formats/units.h"
#include "server/profile/validate.h"

#include <math.h>

enum place {
    AT_FILE = 1,
    AT_SHARED,
    AT_FRAMES,
    AT_FRAME,
    AT_FRAME_NAME,
    AT_FRAME_FILE,
    AT_FRAME_LINE,
    AT_PROFILES,
    AT_PROFILE,
    AT_NAME,
    AT_UNIT,
    AT_METRIC,
    AT_START,
    AT_SAMPLES,
    AT_SAMPLE,
    AT_SAMPLE_FRAME,
    AT_WEIGHTS,
    AT_WEIGHT,
    AT_EVENTS,
    AT_EVENT,
    AT_EVENT_TYPE,
    AT_EVENT_FRAME,
    AT_EVENT_TIME,
};

static const struct json_rule rules[] = {
    {AT_SAMPLE, NULL, KIND_INTEGER, AT_SAMPLE_FRAME},
    {AT_EVENT, "type", KIND_TEXT, AT_EVENT_TYPE},
    {AT_EVENT, "frame", KIND_INTEGER, AT_EVENT_FRAME},
    {AT_EVENT, "at", KIND_NUMBER, AT_EVENT_TIME},
    {AT_FRAME, "name", KIND_TEXT, AT_FRAME_NAME},
    {AT_FRAME, "file", KIND_TEXT, AT_FRAME_FILE},
    {AT_FRAME, "line", KIND_DETAIL, AT_FRAME_LINE},
    {JSON_DOCUMENT, NULL, KIND_OBJECT, AT_FILE},
    {AT_FILE, "shared", KIND_OBJECT, AT_SHARED},
    {AT_FILE, "profiles", KIND_ARRAY, AT_PROFILES},
    {AT_SHARED, "frames", KIND_ARRAY, AT_FRAMES},
    {AT_FRAMES, NULL, KIND_OBJECT, AT_FRAME},
    {AT_PROFILES, NULL, KIND_OBJECT, AT_PROFILE},
    {AT_PROFILE, "name", KIND_TEXT, AT_NAME},
    {AT_PROFILE, "unit", KIND_TEXT, AT_UNIT},
    /* Our own addition, since the format doesn't say what was measured. */
    {AT_PROFILE, "fieldprofMetric", KIND_TEXT, AT_METRIC},
    {AT_PROFILE, "startValue", KIND_NUMBER, AT_START},
    {AT_PROFILE, "samples", KIND_ARRAY, AT_SAMPLES},
    {AT_PROFILE, "weights", KIND_ARRAY, AT_WEIGHTS},
    {AT_PROFILE, "events", KIND_ARRAY, AT_EVENTS},
    {AT_SAMPLES, NULL, KIND_ARRAY, AT_SAMPLE},
    {AT_WEIGHTS, NULL, KIND_NUMBER, AT_WEIGHT},
    {AT_EVENTS, NULL, KIND_OBJECT, AT_EVENT},
    {0},
};

struct event {
    char type;
    double frame;
    double time;
};

/* The file's profile that is being read. Its unit may come last, so its rows wait here. */
struct part {
    const char *name, *unit, *metric;
    bool has_rows;
    uint32_t node; /* the stack so far */
    double latest; /* the time of the latest event, or NAN */
    double start;
};

struct reader {
    struct input *input;
    struct profile *profile;
    struct frame frame;
    struct part part;
    struct event event;
    GArray *nodes;   /* uint32_t */
    GArray *weights; /* double */
    GArray *times;   /* double; for events only */
    /* Frames may come after their use, and are the tree's under the same numbers. */
    uint32_t frames_needed;
    size_t highest_frame_offset;
    size_t offset;
};

static bool stop_at_first_member(void *context, int place,
                                 G_GNUC_UNUSED const struct json_value *value,
                                 G_GNUC_UNUSED GError **error)
{
    *(int *)context = place;
    return place == AT_FILE;
}

static bool ignore_end(G_GNUC_UNUSED void *context, G_GNUC_UNUSED int place,
                       G_GNUC_UNUSED GError **error)
{
    return true;
}

/* The first member that only one of the JSON formats has decides. */
bool speedscope_recognize(const struct input *input)
{
    static const struct json_rule telling[] = {
        {JSON_DOCUMENT, NULL, KIND_OBJECT, AT_FILE},
        {AT_FILE, "shared", KIND_OBJECT, AT_PROFILES},
        {AT_FILE, "profiles", KIND_ARRAY, AT_PROFILES},
        {AT_FILE, "nodes", KIND_ARRAY, AT_SAMPLES},
        {AT_FILE, "head", KIND_OBJECT, AT_SAMPLES},
        {0},
    };
    int place = 0;

    if (looks_like_json(input))
        json_walk(input, &(struct json_walk){telling, stop_at_first_member, ignore_end, &place},
                  NULL);
    return place == AT_PROFILES;
}

static bool enter_frame(struct reader *reader, double frame, GError **error)
{
    if (!(frame >= 0 && frame < UINT32_MAX))
        return refuse(error, ERROR_BAD_INPUT, "a frame's number is missing or out of range");
    if (frame >= reader->frames_needed) {
        reader->frames_needed = (uint32_t)frame + 1;
        reader->highest_frame_offset = reader->offset;
    }

    struct call_tree *tree = reader->profile->tree;
    uint32_t known = tree->node_count;

    reader->part.node = call_tree_child(tree, reader->part.node, (uint32_t)frame);
    return reader->part.node < known || input_spend_with_tree(reader->input, 0, error);
}

static bool end_event(struct reader *reader, GError **error)
{
    const struct event *event = &reader->event;
    struct part *part = &reader->part;
    const struct node *open = &reader->profile->tree->nodes[part->node];
    double elapsed = event->time - part->latest;

    if (isnan(event->time) || elapsed < 0)
        return refuse(error, ERROR_BAD_INPUT, "an event has no time, or is earlier than the last");
    if (part->node != ROOT_NODE && elapsed > 0) {
        g_array_append_val(reader->nodes, part->node);
        g_array_append_val(reader->weights, elapsed);
        g_array_append_val(reader->times, part->latest);
        if (!input_spend(reader->input, SAMPLE_BYTES + 3 * sizeof(double), error))
            return false;
    }
    part->latest = event->time;
    if (event->type == 'O')
        return enter_frame(reader, event->frame, error);
    if (event->type != 'C')
        return refuse(error, ERROR_BAD_INPUT, "an event's type is neither O nor C");
    if (part->node == ROOT_NODE || open->frame != event->frame)
        return refuse(error, ERROR_BAD_INPUT, "an event closes a frame that is not the innermost");
    part->node = open->parent;
    return true;
}

static uint32_t part_metric(const struct reader *reader, int64_t scale)
{
    const struct part *part = &reader->part;
    struct metric metric = {.name = "samples", .unit = UNIT_COUNT};

    if (scale)
        metric = (struct metric){.name = "cpu", .unit = UNIT_TIME};
    else if (*part->unit && g_ascii_strcasecmp(part->unit, "none") != 0)
        metric = (struct metric){.name = part->unit, .unit = part->unit};
    if (*part->metric)
        metric.name = part->metric;
    metric.gauge = is_gauge(metric.name);
    return profile_metric(reader->profile, &metric);
}

static bool add_rows(struct reader *reader, struct lane *lane, double scale, GError **error)
{
    double carried = 0;
    double elapsed = 0;

    for (guint i = 0; i < reader->nodes->len; i++) {
        double weight = g_array_index(reader->weights, double, i) * scale;

        if (lane->timed && reader->times->len == reader->nodes->len)
            elapsed = (g_array_index(reader->times, double, i) - reader->part.start) * scale;
        if (!(weight >= 0 && weight + fabs(elapsed) <= MAX_TOTAL))
            return refuse(error, ERROR_BAD_INPUT, "weight %u of this profile is %s", i,
                          weight < 0 ? "negative" : "too large, or too late");
        lane_append(lane, g_array_index(reader->nodes, uint32_t, i), llrint(elapsed),
                    &(int64_t){round_carrying(weight, &carried)});
        elapsed += weight;
    }
    if (lane->timed)
        reader->profile->duration_ns = MAX(reader->profile->duration_ns, llrint(elapsed));
    return true;
}

static bool end_part(struct reader *reader, GError **error)
{
    const struct part *part = &reader->part;
    int64_t scale = unit_nanoseconds(part->unit);
    uint32_t metric = part_metric(reader, scale);
    g_auto(Labels) labels = {0};

    if (!part->has_rows)
        return refuse(error, ERROR_BAD_INPUT, "this profile has neither samples nor events");
    if (part->node != ROOT_NODE)
        return refuse(error, ERROR_BAD_INPUT, "this profile ends with a frame still open");
    if (reader->nodes->len != reader->weights->len)
        return refuse(error, ERROR_BAD_INPUT, "this profile has %u samples, but %u weights",
                      reader->nodes->len, reader->weights->len);
    if (reader->profile->metrics->len > MAX_METRICS)
        return refuse(error, ERROR_UNPROCESSABLE, "more than %d units", MAX_METRICS);
    if (!input_set_label(reader->input, &labels, "thread_name", strlen("thread_name"), part->name,
                         strlen(part->name), error))
        return false;

    uint32_t thread =
        profile_add_thread(reader->profile, reader->profile->threads->len + 1, &labels);
    struct lane *lane =
        input_lane(reader->input, reader->profile, thread, NULL, &metric, 1, scale != 0, error);

    return lane && add_rows(reader, lane, scale ? (double)scale : 1, error);
}

/* Empty text leaves the default. */
static bool keep(const struct reader *reader, const struct json_value *value, const char **text,
                 GError **error)
{
    if (span_length(value->text) > 0)
        *text = input_text(reader->input, value->text.start, span_length(value->text), error);
    return span_length(value->text) == 0 || *text;
}

static bool on_frame_value(struct reader *reader, int place, const struct json_value *value,
                           GError **error)
{
    if (place == AT_FRAME)
        reader->frame = (struct frame){.name = "(anonymous)"};
    else if (place == AT_FRAME_LINE)
        reader->frame.line = (uint32_t)CLAMP(value->number, 0, UINT32_MAX);
    else if (place == AT_FRAME_NAME)
        return keep(reader, value, &reader->frame.name, error);
    else if (place == AT_FRAME_FILE)
        return keep(reader, value, &reader->frame.file, error);
    return true;
}

static bool on_value(void *context, int place, const struct json_value *value, GError **error)
{
    struct reader *reader = context;

    reader->offset = value->offset;
    switch (place) {
    case AT_SAMPLE_FRAME:
        return enter_frame(reader, value->number, error);
    case AT_PROFILE:
        reader->part = (struct part){.name = "", .unit = "", .metric = "", .latest = NAN};
        g_array_set_size(reader->nodes, 0);
        g_array_set_size(reader->weights, 0);
        g_array_set_size(reader->times, 0);
        break;
    case AT_NAME:
        return keep(reader, value, &reader->part.name, error);
    case AT_UNIT:
        return keep(reader, value, &reader->part.unit, error);
    case AT_METRIC:
        return keep(reader, value, &reader->part.metric, error);
    case AT_START:
        reader->part.start = value->number;
        break;
    case AT_SAMPLES:
    case AT_EVENTS:
        reader->part.has_rows = true;
        break;
    case AT_WEIGHT:
        g_array_append_vals(reader->weights, &value->number, 1);
        return input_spend(reader->input, sizeof value->number, error);
    case AT_EVENT:
        reader->event = (struct event){.frame = NAN, .time = NAN};
        break;
    case AT_EVENT_TYPE:
        reader->event.type = span_length(value->text) == 1 ? *value->text.start : 0;
        break;
    case AT_EVENT_FRAME:
        reader->event.frame = value->number;
        break;
    case AT_EVENT_TIME:
        reader->event.time = value->number;
        break;
    default:
        return on_frame_value(reader, place, value, error);
    }
    return true;
}

static bool on_end(void *context, int place, GError **error)
{
    struct reader *reader = context;

    switch (place) {
    case AT_SAMPLE:
        g_array_append_val(reader->nodes, reader->part.node);
        reader->part.node = ROOT_NODE;
        return input_spend(reader->input, SAMPLE_BYTES + sizeof(uint32_t), error);
    case AT_FRAME:
        call_tree_append_frame(reader->profile->tree, &reader->frame);
        return input_spend_with_tree(reader->input, 0, error);
    case AT_EVENT:
        return end_event(reader, error);
    case AT_PROFILE:
        return end_part(reader, error);
    default:
        return true;
    }
}

bool speedscope_read(struct input *input, GError **error)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    struct reader reader = {input, input_add_profile(input, error), .nodes = nodes,
                            .weights = weights, .times = times};

    if (!reader.profile ||
        !json_walk(input, &(struct json_walk){rules, on_value, on_end, &reader}, error))
        return false;
    if (reader.profile->threads->len == 0)
        return refuse(error, ERROR_BAD_INPUT, "offset 0: it has no \"profiles\"");
    if (reader.frames_needed <= reader.profile->tree->frame_count)
        return true;
    set_error(error, ERROR_BAD_INPUT, "frame %u is used, but there are only %u",
              reader.frames_needed - 1, reader.profile->tree->frame_count);
    return json_locate(input, reader.highest_frame_offset, error);
}
