#include "server/formats/input.h"

#include "server/profile/validate.h"

#include <string.h>

#define MAX_NOTES 20
/* Roughly what each costs in allocations beyond its text. */
#define PROFILE_BYTES 6000
#define LANE_BYTES 512
#define COLUMN_BYTES 72
/* With their share of an index that is being doubled. */
#define NODE_BYTES 44
#define FRAME_BYTES 80

bool input_spend(struct input *input, size_t bytes, GError **error)
{
    input->exhausted |= bytes > input->memory_left;
    if (input->exhausted)
        return refuse(error, ERROR_TOO_LARGE, "it needs more memory than one upload may take");
    input->memory_left -= bytes;
    return true;
}

static struct call_tree *latest_tree(const struct input *input)
{
    return ((struct profile *)input->profiles->pdata[input->profiles->len - 1])->tree;
}

bool input_spend_with_tree(struct input *input, size_t bytes, GError **error)
{
    const struct call_tree *tree = latest_tree(input);

    bytes += (size_t)(tree->node_count - input->charged_nodes) * NODE_BYTES;
    input->charged_nodes = tree->node_count;
    for (; input->charged_frames < tree->frame_count; input->charged_frames++) {
        const struct frame *frame = &tree->frames[input->charged_frames];

        bytes += FRAME_BYTES + strlen(frame->name ?: "") + strlen(frame->file ?: "");
    }
    return input_spend(input, bytes, error);
}

bool input_repeat(struct input *input, size_t bytes, GError **error)
{
    if (bytes > input->repeats_left)
        return refuse(error, ERROR_TOO_LARGE,
                      "its tables expand to far more than a profile of this size holds");
    input->repeats_left -= bytes;
    return true;
}

bool check_name_length(size_t length, GError **error)
{
    return length <= MAX_NAME_BYTES ||
           refuse(error, ERROR_UNPROCESSABLE, "a name has more than %d bytes", MAX_NAME_BYTES);
}

const char *input_text(struct input *input, const char *text, size_t length, GError **error)
{
    if (!check_name_length(length, error))
        return NULL;

    const char *kept = call_tree_text(latest_tree(input), text, (gssize)length);

    return input_spend(input, strlen(kept) + 1, error) ? kept : NULL;
}

struct profile *input_add_profile(struct input *input, GError **error)
{
    if (input->profiles->len >= MAX_PROFILES_PER_INPUT) {
        set_error(error, ERROR_TOO_LARGE, "more than %d profiles at once", MAX_PROFILES_PER_INPUT);
        return NULL;
    }
    if (!input_spend(input, PROFILE_BYTES, error))
        return NULL;

    struct profile *profile = profile_new(NULL);

    input->charged_nodes = input->charged_frames = 0;
    g_ptr_array_add(input->profiles, profile);
    return profile;
}

void input_note(struct input *input, const char *format, ...)
{
    va_list arguments;

    if (input->notes->len >= MAX_NOTES)
        return;
    va_start(arguments, format);

    g_autofree char *note = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    g_ptr_array_add(input->notes, g_utf8_make_valid(note, -1));
}

struct lane *input_lane(struct input *input, struct profile *profile, uint32_t thread,
                        const struct labels *labels, const uint32_t *metrics, size_t metric_count,
                        bool timed, GError **error)
{
    guint known = profile->lanes->len;
    struct lane *lane = profile_lane(profile, thread, labels, metrics, metric_count, timed);
    size_t bytes = LANE_BYTES + metric_count * COLUMN_BYTES;

    if (profile->lanes->len == known)
        return lane;
    if (known >= MAX_LANES) {
        set_error(error, ERROR_UNPROCESSABLE, "more than %d threads or sets of sample labels",
                  MAX_LANES);
        return NULL;
    }
    for (size_t i = 0; i < lane->labels.count; i++)
        bytes += LABEL_BYTES +
                 2 * (strlen(lane->labels.items[i].name) + strlen(lane->labels.items[i].value));
    return input_spend(input, bytes, error) ? lane : NULL;
}

bool input_set_label(struct input *input, struct labels *labels, const char *name,
                     size_t name_length, const char *value, size_t value_length, GError **error)
{
    if (name_length == 0 || name_length > MAX_LABEL_NAME_BYTES)
        return refuse(error, ERROR_UNPROCESSABLE, "a label's name has %zu bytes, not 1 to %d",
                      name_length, MAX_LABEL_NAME_BYTES);

    g_autofree char *valid_name = g_utf8_make_valid(name, (gssize)name_length);

    if (value_length > MAX_LABEL_VALUE_BYTES)
        return refuse(error, ERROR_UNPROCESSABLE, "label %s has more than %d bytes", valid_name,
                      MAX_LABEL_VALUE_BYTES);

    g_autofree char *valid_value =
        value_length ? g_utf8_make_valid(value, (gssize)value_length) : NULL;

    labels_set(labels, valid_name, valid_value);
    if (labels->count > MAX_LABELS)
        return refuse(error, ERROR_UNPROCESSABLE, "more than %d labels", MAX_LABELS);
    return input_spend(input, LABEL_BYTES + name_length + value_length, error);
}

uint32_t samples_metric(struct profile *profile)
{
    return profile_metric(profile, &(struct metric){.name = "samples", .unit = UNIT_COUNT});
}
