#include "server/store/marker_record.h"

#define FLAG_INSTANT 1
#define FLAG_UNFINISHED 2
#define NO_MARKER UINT32_MAX

static void put_markers(GString *bytes, const struct profile_content *content, const uint32_t *rows)
{
    const GArray *markers = content->profile->markers;
    int64_t previous_ns = 0;

    put_number(bytes, markers->len);
    for (guint i = 0; i < markers->len; i++) {
        const struct marker *marker = &g_array_index(markers, struct marker, i);

        put_number(bytes, marker->thread);
        put_number(bytes, marker->site);
        put_number(bytes, marker->instant * FLAG_INSTANT | marker->unfinished * FLAG_UNFINISHED);
        put_number(bytes, marker->weight);
        put_number(bytes, marker->budget_ns);
        put_number(bytes, marker->node == NO_NODE ? 0 : rows[content->segment_of[marker->node]]);
        put_signed(bytes, marker->start_ns - previous_ns);
        put_number(bytes, marker->duration_ns);
        previous_ns = marker->start_ns;
    }
}

static void put_values(GString *bytes, const GArray *values)
{
    uint32_t previous = 0;

    put_number(bytes, values->len);
    for (guint i = 0; i < values->len; i++) {
        const struct marker_value *value = &g_array_index(values, struct marker_value, i);

        put_signed(bytes, (int64_t)value->marker - previous);
        previous = value->marker;
        put_text(bytes, value->name);
        put_number(bytes, value->type);
        if (value->type == MARKER_VALUE_INTEGER)
            put_signed(bytes, value->integer);
        else if (value->type == MARKER_VALUE_REAL)
            put_real(bytes, value->real);
        else
            put_text(bytes, value->text);
    }
}

void marker_record_put(GString *bytes, const struct profile_content *content, const uint32_t *rows)
{
    const struct profile *profile = content->profile;

    if (!profile->markers->len && !profile->marker_tallies->len)
        return;
    put_number(bytes, profile->marker_sites->len);
    for (guint i = 0; i < profile->marker_sites->len; i++) {
        put_text(bytes, g_array_index(profile->marker_sites, struct marker_site, i).category);
        put_text(bytes, g_array_index(profile->marker_sites, struct marker_site, i).name);
    }
    put_markers(bytes, content, rows);
    put_values(bytes, profile->marker_values);
    put_number(bytes, profile->flow_ends->len);
    for (guint i = 0; i < profile->flow_ends->len; i++) {
        const struct flow_end *end = &g_array_index(profile->flow_ends, struct flow_end, i);

        put_number(bytes, end->marker);
        put_number(bytes, end->flow);
        put_number(bytes, end->out);
    }
    put_number(bytes, profile->marker_tallies->len);
    for (guint i = 0; i < profile->marker_tallies->len; i++) {
        const struct marker_tally *tally =
            &g_array_index(profile->marker_tallies, struct marker_tally, i);

        put_number(bytes, tally->thread);
        put_number(bytes, tally->site);
        put_number(bytes, tally->count);
        put_number(bytes, tally->stacks_skipped);
    }
}

struct reading {
    struct cursor cursor;
    struct profile *profile;
    const uint32_t *threads;
    size_t thread_count;
    uint32_t *markers; /* from stored number to the profile's, or NO_MARKER */
    size_t marker_count;
};

static const char *take_kept_text(struct reading *reading)
{
    return call_tree_shared_text(reading->profile->tree, take_text(&reading->cursor));
}

static uint32_t take_thread(struct reading *reading)
{
    uint32_t thread = take_index(&reading->cursor, reading->thread_count);

    return reading->cursor.broken ? NO_THREAD : reading->threads[thread];
}

static uint32_t kept_marker(struct reading *reading, uint64_t stored)
{
    reading->cursor.broken |= stored >= reading->marker_count;
    return reading->cursor.broken ? NO_MARKER : reading->markers[stored];
}

static void take_markers(struct reading *reading)
{
    struct cursor *cursor = &reading->cursor;
    GArray *markers = reading->profile->markers;
    uint64_t start_ns = 0;

    reading->marker_count = take_count(cursor);
    reading->markers = g_new(uint32_t, reading->marker_count);
    for (size_t i = 0; i < reading->marker_count; i++) {
        struct marker marker = {.thread = take_thread(reading)};

        marker.site = take_index(cursor, reading->profile->marker_sites->len);

        uint64_t flags = take_number(cursor);

        marker.instant = flags & FLAG_INSTANT;
        marker.unfinished = flags & FLAG_UNFINISHED;
        marker.weight = take_number(cursor);
        marker.budget_ns = take_number(cursor);
        marker.node = take_number(cursor) ?: NO_NODE;
        start_ns += take_signed(cursor);
        marker.start_ns = (int64_t)start_ns;
        marker.duration_ns = take_number(cursor);
        reading->markers[i] = marker.thread == NO_THREAD ? NO_MARKER : markers->len;
        if (marker.thread != NO_THREAD)
            g_array_append_val(markers, marker);
    }
}

static void take_values(struct reading *reading)
{
    struct cursor *cursor = &reading->cursor;
    uint64_t stored_marker = 0;

    for (size_t left = take_count(cursor); left > 0; left--) {
        stored_marker += take_signed(cursor);

        struct marker_value value = {.marker = kept_marker(reading, stored_marker)};

        value.name = take_kept_text(reading);
        value.type = take_index(cursor, MARKER_VALUE_TEXT + 1);
        if (value.type == MARKER_VALUE_INTEGER)
            value.integer = take_signed(cursor);
        else if (value.type == MARKER_VALUE_REAL)
            value.real = take_real(cursor);
        else
            value.text = take_kept_text(reading);
        if (value.marker != NO_MARKER)
            g_array_append_val(reading->profile->marker_values, value);
    }
}

static void take_flow_ends(struct reading *reading)
{
    for (size_t left = take_count(&reading->cursor); left > 0; left--) {
        struct flow_end end = {.marker = kept_marker(reading, take_number(&reading->cursor))};

        end.flow = take_number(&reading->cursor);
        end.out = take_number(&reading->cursor);
        if (end.marker != NO_MARKER)
            g_array_append_val(reading->profile->flow_ends, end);
    }
}

static void take_tallies(struct reading *reading)
{
    for (size_t left = take_count(&reading->cursor); left > 0; left--) {
        struct marker_tally tally = {.thread = take_thread(reading)};

        tally.site = take_index(&reading->cursor, reading->profile->marker_sites->len);
        tally.count = take_number(&reading->cursor);
        tally.stacks_skipped = take_number(&reading->cursor);
        if (tally.thread != NO_THREAD)
            g_array_append_val(reading->profile->marker_tallies, tally);
    }
}

bool marker_record_take(struct profile *profile, const GString *bytes, const uint32_t *threads,
                        size_t thread_count)
{
    struct reading reading = {
        .cursor = cursor_over(blob_of(bytes)),
        .profile = profile,
        .threads = threads,
        .thread_count = thread_count,
    };

    if (!bytes->len)
        return true;
    for (size_t left = take_count(&reading.cursor); left > 0; left--) {
        struct marker_site site = {.category = take_kept_text(&reading)};

        site.name = take_kept_text(&reading);
        g_array_append_val(profile->marker_sites, site);
    }
    take_markers(&reading);
    take_values(&reading);
    take_flow_ends(&reading);
    take_tallies(&reading);
    g_free(reading.markers);
    return !reading.cursor.broken;
}
