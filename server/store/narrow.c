#include "server/store/narrow.h"

#include <string.h>

struct span {
    uint32_t thread;
    int64_t start_ns;
    int64_t end_ns;
};

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;

    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The time inside the named markers: by thread, in order, and without overlaps. */
static GArray *marked_spans(const struct profile *profile, const char *name)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    guint kept = 0;

    for (guint i = 0; i < profile->markers->len; i++) {
        const struct marker *marker = &g_array_index(profile->markers, struct marker, i);
        struct span span = {marker->thread, marker->start_ns,
                            marker->start_ns + marker->duration_ns};

        if (strcmp(g_array_index(profile->marker_sites, struct marker_site, marker->site).name,
                   name) == 0)
            g_array_append_val(spans, span);
    }
    g_array_sort(spans, compare_spans);

    struct span *all = (struct span *)spans->data;

    for (guint i = 0; i < spans->len; i++) {
        if (kept && all[kept - 1].thread == all[i].thread &&
            all[kept - 1].end_ns >= all[i].start_ns)
            all[kept - 1].end_ns = MAX(all[kept - 1].end_ns, all[i].end_ns);
        else
            all[kept++] = all[i];
    }
    return g_array_set_size(spans, kept);
}

/* How much of `part` the spans cover. */
static int64_t overlap_ns(const GArray *spans, struct span part)
{
    const struct span *all = (const struct span *)spans->data;
    guint low = 0;
    int64_t covered = 0;

    for (guint high = spans->len; low < high;) {
        guint middle = (low + high) / 2;

        if (all[middle].thread < part.thread ||
            (all[middle].thread == part.thread && all[middle].end_ns <= part.start_ns))
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < spans->len && all[low].thread == part.thread && all[low].start_ns < part.end_ns;
         low++)
        covered += MIN(all[low].end_ns, part.end_ns) - MAX(all[low].start_ns, part.start_ns);
    return covered;
}

/* A wait keeps the part of it that is inside. Any other sample is a moment, inside or not. */
static void narrow_lane(const struct profile *profile, struct lane *lane, const GArray *spans)
{
    struct column *wait =
        lane_column(profile, lane, "blocked") ?: lane_column(profile, lane, "idle");
    size_t kept = 0;

    for (size_t i = 0; i < lane->column_count; i++)
        lane->columns[i].total = 0;
    for (size_t row = 0; lane->timed && row < lane->count; row++) {
        int64_t start_ns = lane->times[row];
        int64_t inside_ns =
            overlap_ns(spans, (struct span){lane->thread, start_ns,
                                            start_ns + (wait ? wait->values[row] : 1)});

        if (inside_ns == 0)
            continue;
        lane->nodes[kept] = lane->nodes[row];
        lane->times[kept] = start_ns;
        for (struct column *column = lane->columns; column < lane->columns + lane->column_count;
             column++) {
            column->values[kept] = column == wait ? inside_ns : column->values[row];
            column->total += column->values[kept];
        }
        kept++;
    }
    lane->count = kept;
}

bool narrow_to_marker(struct profile *profile, const char *name)
{
    g_autoptr(GArray) spans = marked_spans(profile, name);

    for (guint i = profile->lanes->len; spans->len && i > 0; i--) {
        struct lane *lane = profile->lanes->pdata[i - 1];

        narrow_lane(profile, lane, spans);
        if (lane->count == 0)
            g_ptr_array_remove_index(profile->lanes, i - 1);
    }
    return spans->len > 0;
}

void narrow_scale_to_fleet(struct profile *profile)
{
    double scale = profile_fleet_scale(profile);

    for (guint i = 0; i < profile->lanes->len; i++) {
        struct lane *lane = profile->lanes->pdata[i];

        for (struct column *column = lane->columns; column < lane->columns + lane->column_count;
             column++) {
            column->total = scale_value(column->total, scale);
            for (size_t row = 0; column->values && row < lane->count; row++)
                column->values[row] = scale_value(column->values[row], scale);
        }
    }
}

void tally_of_profile(struct profile *profile, tally_callback *on_tally, void *context)
{
    g_autofree const struct metric **metrics = g_new(const struct metric *, profile->metrics->len);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct tally_cell));

    for (guint i = 0; i < profile->metrics->len; i++)
        metrics[i] = &g_array_index(profile->metrics, struct metric, i);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (const struct column *column = lane->columns;
             column < lane->columns + lane->column_count; column++) {
            struct tally_cell cell = {&lane->labels, profile_metric_of(profile, column),
                                      column->total};

            g_array_append_val(cells, cell);
        }
    }
    labels_set(&profile->labels, "install", NULL);
    labels_set(&profile->labels, "run", NULL);
    on_tally(
        &(struct tally){
            .time_ns = profile->start_ns,
            .profiles = 1,
            .labels = &profile->labels,
            .metrics = metrics,
            .metric_count = profile->metrics->len,
            .cells = (const struct tally_cell *)cells->data,
            .cell_count = cells->len,
            .losses = (const struct loss *)profile->losses->data,
            .loss_count = profile->losses->len,
        },
        context);
}

void values_of_profile(const struct profile *profile, values_callback *on_values, void *context)
{
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t column = 0; column < lane->column_count; column++)
            on_values(&(struct stack_values){profile->start_ns, lane->nodes,
                                             lane->columns[column].values, lane->count},
                      context);
    }
}
