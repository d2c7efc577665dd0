#include "server/formats/wire_write.h"

#include <string.h>

/* The rows that each thread's tables need. */
struct room {
    size_t markers, values, flow_ends, tallies;
    uint32_t first_marker;
};

static const struct marker *marker_at(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->markers, struct marker, index);
}

static struct room *count_rows(const struct profile *profile)
{
    struct room *rooms = g_new0(struct room, profile->threads->len);

    for (guint i = profile->markers->len; i-- > 0;) {
        rooms[marker_at(profile, i)->thread].markers++;
        rooms[marker_at(profile, i)->thread].first_marker = i;
    }
    for (guint i = 0; i < profile->marker_values->len; i++) {
        uint32_t marker = g_array_index(profile->marker_values, struct marker_value, i).marker;

        rooms[marker_at(profile, marker)->thread].values++;
    }
    for (guint i = 0; i < profile->flow_ends->len; i++) {
        uint32_t marker = g_array_index(profile->flow_ends, struct flow_end, i).marker;

        rooms[marker_at(profile, marker)->thread].flow_ends++;
    }
    for (guint i = 0; i < profile->marker_tallies->len; i++)
        rooms[g_array_index(profile->marker_tallies, struct marker_tally, i).thread].tallies++;
    return rooms;
}

static void reserve(struct wire_writer *writer, Fieldprof__Wire__Thread *thread,
                    const struct room *room)
{
    RESERVE_COLUMN(writer, thread, marker_site, room->markers);
    RESERVE_COLUMN(writer, thread, marker_start_delta_ns, room->markers);
    RESERVE_COLUMN(writer, thread, marker_duration_ns, room->markers);
    RESERVE_COLUMN(writer, thread, marker_flags, room->markers);
    RESERVE_COLUMN(writer, thread, marker_node, room->markers);
    RESERVE_COLUMN(writer, thread, marker_weight, room->markers);
    RESERVE_COLUMN(writer, thread, marker_budget_ns, room->markers);
    RESERVE_COLUMN(writer, thread, value_marker, room->values);
    RESERVE_COLUMN(writer, thread, value_name, room->values);
    RESERVE_COLUMN(writer, thread, value_type, room->values);
    RESERVE_COLUMN(writer, thread, value_bits, room->values);
    RESERVE_COLUMN(writer, thread, flow_marker, room->flow_ends);
    RESERVE_COLUMN(writer, thread, flow_id, room->flow_ends);
    RESERVE_COLUMN(writer, thread, flow_out, room->flow_ends);
    RESERVE_COLUMN(writer, thread, tally_site, room->tallies);
    RESERVE_COLUMN(writer, thread, tally_count, room->tallies);
    RESERVE_COLUMN(writer, thread, tally_stacks_skipped, room->tallies);
}

static void write_marker(struct wire_writer *writer, const struct marker *marker)
{
    Fieldprof__Wire__Thread *thread = writer->message->threads[marker->thread];

    PUSH_CELL(thread, marker_site, marker->site);
    PUSH_CELL(thread, marker_start_delta_ns, marker->start_ns);
    PUSH_CELL(thread, marker_duration_ns, marker->duration_ns);
    PUSH_CELL(thread, marker_flags,
              marker->instant * FIELDPROF__WIRE__MARKER_FLAG__MARKER_INSTANT |
                  marker->unfinished * FIELDPROF__WIRE__MARKER_FLAG__MARKER_UNFINISHED);
    PUSH_CELL(thread, marker_node,
              marker->node == NO_NODE ? 0 : wire_node_number(writer, marker->node) + 1);
    PUSH_CELL(thread, marker_weight, marker->weight);
    PUSH_CELL(thread, marker_budget_ns, marker->budget_ns);
}

static void write_value(struct wire_writer *writer, const struct room *rooms,
                        const struct marker_value *value)
{
    static const Fieldprof__Wire__ValueType types[] = {
        [MARKER_VALUE_INTEGER] = FIELDPROF__WIRE__VALUE_TYPE__VALUE_INTEGER,
        [MARKER_VALUE_REAL] = FIELDPROF__WIRE__VALUE_TYPE__VALUE_REAL,
        [MARKER_VALUE_TEXT] = FIELDPROF__WIRE__VALUE_TYPE__VALUE_TEXT,
    };
    uint32_t owner = marker_at(writer->profile, value->marker)->thread;
    Fieldprof__Wire__Thread *thread = writer->message->threads[owner];

    PUSH_CELL(thread, value_marker, value->marker - rooms[owner].first_marker);
    PUSH_CELL(thread, value_name, string_table_number(writer->strings, value->name));
    PUSH_CELL(thread, value_type, types[value->type]);
    PUSH_CELL(thread, value_bits,
              value->type == MARKER_VALUE_TEXT ? string_table_number(writer->strings, value->text)
                                               : (uint64_t)value->integer);
}

static void write_flow_end(struct wire_writer *writer, const struct room *rooms,
                           const struct flow_end *end)
{
    uint32_t owner = marker_at(writer->profile, end->marker)->thread;
    Fieldprof__Wire__Thread *thread = writer->message->threads[owner];

    PUSH_CELL(thread, flow_marker, end->marker - rooms[owner].first_marker);
    PUSH_CELL(thread, flow_id, end->flow);
    PUSH_CELL(thread, flow_out, end->out);
}

static void write_tally(struct wire_writer *writer, const struct marker_tally *tally)
{
    Fieldprof__Wire__Thread *thread = writer->message->threads[tally->thread];

    PUSH_CELL(thread, tally_site, tally->site);
    PUSH_CELL(thread, tally_count, tally->count);
    PUSH_CELL(thread, tally_stacks_skipped, tally->stacks_skipped);
}

void wire_write_markers(struct wire_writer *writer)
{
    const struct profile *profile = writer->profile;
    Fieldprof__Wire__Profile *message = writer->message;
    g_autofree struct room *rooms = count_rows(profile);

    RESERVE_COLUMN(writer, message, site_category, profile->marker_sites->len);
    RESERVE_COLUMN(writer, message, site_name, profile->marker_sites->len);
    for (guint i = 0; i < profile->marker_sites->len; i++) {
        const struct marker_site *site =
            &g_array_index(profile->marker_sites, struct marker_site, i);

        PUSH_CELL(message, site_category, string_table_number(writer->strings, site->category));
        PUSH_CELL(message, site_name, string_table_number(writer->strings, site->name));
    }
    for (size_t i = 0; i < message->n_threads; i++)
        reserve(writer, message->threads[i], &rooms[i]);
    for (guint i = 0; i < profile->markers->len; i++)
        write_marker(writer, marker_at(profile, i));
    for (guint i = 0; i < profile->marker_values->len; i++)
        write_value(writer, rooms, &g_array_index(profile->marker_values, struct marker_value, i));
    for (guint i = 0; i < profile->flow_ends->len; i++)
        write_flow_end(writer, rooms, &g_array_index(profile->flow_ends, struct flow_end, i));
    for (guint i = 0; i < profile->marker_tallies->len; i++)
        write_tally(writer, &g_array_index(profile->marker_tallies, struct marker_tally, i));
}
