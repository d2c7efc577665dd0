#include "server/profile/validate.h"

#include <inttypes.h>
#include <string.h>

/* Below this, dividing by the probability would give nonsense or overflow. */
#define MIN_PROBABILITY 1e-9
/* The year 2200, which leaves room to add any time within a profile. */
#define MAX_START_NS (INT64_C(7258118400) * NS_PER_SECOND)

static void repair_labels(struct labels *labels)
{
    g_auto(Labels) broken = *labels;

    *labels = (struct labels){0};
    for (size_t i = 0; i < broken.count; i++) {
        g_autofree char *name = g_utf8_make_valid(broken.items[i].name, -1);
        g_autofree char *value = g_utf8_make_valid(broken.items[i].value, -1);

        labels_set(labels, name, value);
    }
}

static bool validate_labels(struct labels *labels, GError **error)
{
    bool valid_text = true;

    if (labels->count > MAX_LABELS)
        return refuse(error, ERROR_UNPROCESSABLE, "%zu labels; the limit is %d", labels->count,
                      MAX_LABELS);
    for (size_t i = 0; i < labels->count; i++) {
        const struct label *label = &labels->items[i];

        if (!*label->name || strlen(label->name) > MAX_LABEL_NAME_BYTES)
            return refuse(error, ERROR_UNPROCESSABLE,
                          "a label's name must have 1 to %d bytes: \"%.40s\"", MAX_LABEL_NAME_BYTES,
                          label->name);
        if (strlen(label->value) > MAX_LABEL_VALUE_BYTES)
            return refuse(error, ERROR_UNPROCESSABLE, "label %s has more than %d bytes",
                          label->name, MAX_LABEL_VALUE_BYTES);
        valid_text &=
            g_utf8_validate(label->name, -1, NULL) && g_utf8_validate(label->value, -1, NULL);
    }
    if (!valid_text)
        repair_labels(labels);
    return true;
}

static bool too_long(const char *text)
{
    return text && strnlen(text, MAX_NAME_BYTES + 1) > MAX_NAME_BYTES;
}

static bool validate_frames(const struct call_tree *tree, GError **error)
{
    for (uint32_t i = 0; i < tree->module_count; i++)
        if (too_long(tree->modules[i].name) || too_long(tree->modules[i].build_id))
            return refuse(error, ERROR_UNPROCESSABLE,
                          "module %u has a name or build id of more than %d bytes", i,
                          MAX_NAME_BYTES);
    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct frame *frame = &tree->frames[i];

        if (frame->module >= tree->module_count)
            return refuse(error, ERROR_BAD_INPUT, "frame %u uses module %u of %u", i, frame->module,
                          tree->module_count - 1);
        if (too_long(frame->name) || too_long(frame->file))
            return refuse(error, ERROR_UNPROCESSABLE, "frame %u has a name of more than %d bytes",
                          i, MAX_NAME_BYTES);
    }
    return true;
}

static bool validate_nodes(const struct call_tree *tree, GError **error)
{
    for (uint32_t i = 1; i < tree->node_count; i++) {
        if (tree->nodes[i].parent >= i)
            return refuse(error, ERROR_BAD_INPUT, "stack node %u does not come after its parent",
                          i);
        if (tree->nodes[i].frame >= tree->frame_count)
            return refuse(error, ERROR_BAD_INPUT, "stack node %u uses frame %u of %u", i,
                          tree->nodes[i].frame, tree->frame_count);
    }
    if (tree->node_count <= MAX_STACK_DEPTH)
        return true;

    g_autofree uint32_t *depths = g_new0(uint32_t, tree->node_count);

    for (uint32_t i = 1; i < tree->node_count; i++) {
        depths[i] = depths[tree->nodes[i].parent] + 1;
        if (depths[i] > MAX_STACK_DEPTH)
            return refuse(error, ERROR_UNPROCESSABLE, "a stack is deeper than %d frames",
                          MAX_STACK_DEPTH);
    }
    return true;
}

static bool in_range(int64_t amount)
{
    return amount >= 0 && amount <= MAX_TOTAL;
}

static bool time_in_range(int64_t time_ns)
{
    return time_ns >= -MAX_TOTAL && time_ns <= MAX_TOTAL;
}

static void add_samples_column(struct profile *profile, struct lane *lane)
{
    struct column column = {
        .metric = profile_metric(profile, &(struct metric){.name = "samples", .unit = UNIT_COUNT}),
        .values = g_new(int64_t, lane->capacity),
        .total = (int64_t)lane->count,
    };

    for (size_t i = 0; i < lane->count; i++)
        column.values[i] = 1;
    lane->columns = g_renew(struct column, lane->columns, lane->column_count + 1);
    lane->columns[lane->column_count++] = column;
}

static bool validate_column(const struct profile *profile, const struct lane *lane,
                            const struct column *column, int64_t *total, GError **error)
{
    const char *name = profile_metric_of(profile, column)->name;

    if (lane_column(profile, lane, name) != column)
        return refuse(error, ERROR_UNPROCESSABLE, "a sample has two values for %s", name);
    for (size_t i = 0; i < lane->count; i++) {
        if (column->values[i] < 0)
            return refuse(error, ERROR_UNPROCESSABLE, "a sample has a negative %s: %" PRId64, name,
                          column->values[i]);
        if (column->values[i] > MAX_TOTAL - *total)
            return refuse(error, ERROR_UNPROCESSABLE, "%s adds up to more than %" PRId64, name,
                          MAX_TOTAL);
        *total += column->values[i];
    }
    return true;
}

static bool validate_lane(struct profile *profile, struct lane *lane, int64_t *totals,
                          GError **error)
{
    for (size_t i = 0; i < lane->count; i++) {
        if (lane->nodes[i] >= profile->tree->node_count)
            return refuse(error, ERROR_BAD_INPUT, "a sample uses stack node %u of %u",
                          lane->nodes[i], profile->tree->node_count);
        if (lane->timed && !time_in_range(lane->times[i]))
            return refuse(error, ERROR_UNPROCESSABLE,
                          "a sample lies over 104 days from its profile's start");
    }
    for (size_t i = 0; i < lane->column_count; i++)
        if (!validate_column(profile, lane, &lane->columns[i], &totals[lane->columns[i].metric],
                             error))
            return false;
    return validate_labels(&lane->labels, error);
}

static bool validate_marker(const struct profile *profile, uint32_t index, GError **error)
{
    const struct marker *marker = &g_array_index(profile->markers, struct marker, index);

    if (marker->site >= profile->marker_sites->len)
        return refuse(error, ERROR_BAD_INPUT, "marker %u uses site %u of %u", index, marker->site,
                      profile->marker_sites->len);
    if (marker->node != NO_NODE && marker->node >= profile->tree->node_count)
        return refuse(error, ERROR_BAD_INPUT, "marker %u uses stack node %u of %u", index,
                      marker->node, profile->tree->node_count);
    if (!time_in_range(marker->start_ns) || !in_range(marker->duration_ns) ||
        !in_range(marker->budget_ns))
        return refuse(error, ERROR_UNPROCESSABLE, "marker %u has a time of over 104 days", index);
    return true;
}

static bool validate_markers(const struct profile *profile, GError **error)
{
    for (uint32_t i = 0; i < profile->marker_sites->len; i++) {
        const struct marker_site *site =
            &g_array_index(profile->marker_sites, struct marker_site, i);

        if (too_long(site->category) || too_long(site->name))
            return refuse(error, ERROR_UNPROCESSABLE,
                          "marker site %u has a name of more than %d bytes", i, MAX_NAME_BYTES);
    }
    for (uint32_t i = 0; i < profile->markers->len; i++)
        if (!validate_marker(profile, i, error))
            return false;
    for (uint32_t i = 0; i < profile->marker_tallies->len; i++) {
        const struct marker_tally *tally =
            &g_array_index(profile->marker_tallies, struct marker_tally, i);

        if (tally->site >= profile->marker_sites->len)
            return refuse(error, ERROR_BAD_INPUT, "marker tally %u uses site %u of %u", i,
                          tally->site, profile->marker_sites->len);
        if (tally->count > MAX_TOTAL || tally->stacks_skipped > MAX_TOTAL)
            return refuse(error, ERROR_UNPROCESSABLE, "marker tally %u is over %" PRId64, i,
                          MAX_TOTAL);
    }
    return true;
}

static bool validate_head(const struct profile *profile, GError **error)
{
    if (profile->start_ns < 0 || profile->start_ns > MAX_START_NS)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "the start time lies outside the years 1970 to 2199");
    if (!in_range(profile->duration_ns) || !in_range(profile->period_ns) ||
        !in_range(profile->startup_ns))
        return refuse(error, ERROR_UNPROCESSABLE,
                      "the duration, period or startup time is negative or over 104 days");
    if (!(profile->probability >= MIN_PROBABILITY && profile->probability <= 1))
        return refuse(error, ERROR_UNPROCESSABLE, "the probability %g lies outside %g to 1",
                      profile->probability, MIN_PROBABILITY);
    if (profile->metrics->len > MAX_METRICS)
        return refuse(error, ERROR_UNPROCESSABLE, "%u metrics; the limit is %d",
                      profile->metrics->len, MAX_METRICS);
    if (profile->lanes->len > MAX_LANES || profile->threads->len > MAX_LANES)
        return refuse(error, ERROR_UNPROCESSABLE, "more than %d threads or sets of sample labels",
                      MAX_LANES);
    if (profile->losses->len > MAX_LOSSES)
        return refuse(error, ERROR_UNPROCESSABLE, "%u kinds of loss; the limit is %d",
                      profile->losses->len, MAX_LOSSES);
    for (uint32_t i = 0; i < profile->losses->len; i++) {
        const struct loss *loss = &g_array_index(profile->losses, struct loss, i);

        if (loss->count > MAX_TOTAL || strlen(loss->reason) > MAX_LABEL_NAME_BYTES)
            return refuse(error, ERROR_UNPROCESSABLE,
                          "the loss \"%.40s\" has too long a name or too large a count",
                          loss->reason);
    }
    for (uint32_t i = 0; i < profile->metrics->len; i++) {
        const struct metric *metric = &g_array_index(profile->metrics, struct metric, i);

        if (!*metric->name || strlen(metric->name) + strlen(metric->unit) > MAX_LABEL_NAME_BYTES)
            return refuse(error, ERROR_UNPROCESSABLE,
                          "a metric needs a name, of at most %d bytes with its unit",
                          MAX_LABEL_NAME_BYTES);
    }
    return true;
}

static void name_empty_stacks(struct profile *profile, struct lane *lane)
{
    for (size_t i = 0; i < lane->count; i++)
        if (lane->nodes[i] == ROOT_NODE)
            lane->nodes[i] = call_tree_named_child(profile->tree, ROOT_NODE, FRAME_NO_STACK);
}

bool profile_validate(struct profile *profile, GError **error)
{
    int64_t totals[MAX_METRICS] = {0};

    for (uint32_t i = 0; i < profile->lanes->len; i++)
        if (!lane_column(profile, profile->lanes->pdata[i], "samples"))
            add_samples_column(profile, profile->lanes->pdata[i]);
    if (!validate_head(profile, error) || !validate_labels(&profile->labels, error) ||
        !validate_frames(profile->tree, error) || !validate_nodes(profile->tree, error) ||
        !validate_markers(profile, error))
        return false;
    for (uint32_t i = 0; i < profile->threads->len; i++)
        if (!validate_labels(&g_array_index(profile->threads, struct thread, i).labels, error))
            return false;
    for (uint32_t i = 0; i < profile->lanes->len; i++)
        if (!validate_lane(profile, profile->lanes->pdata[i], totals, error))
            return false;
    for (uint32_t i = 0; i < profile->lanes->len; i++)
        name_empty_stacks(profile, profile->lanes->pdata[i]);
    return true;
}
