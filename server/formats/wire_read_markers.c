/* The marker tables of the wire format. */
#include "server/formats/wire_read.h"

#include <string.h>

bool wire_read_sites(struct wire_reader *reader, GError **error)
{
    const Fieldprof__Wire__Profile *message = reader->message;

    if (!COLUMN_OK(message, site_name, site_category, error))
        return false;
    for (size_t i = 0; i < message->n_site_name; i++) {
        struct marker_site site;

        if (!wire_string(reader, "site_category", i, message->site_category[i], &site.category,
                         error) ||
            !wire_string(reader, "site_name", i, message->site_name[i], &site.name, error))
            return false;
        site.category = site.category ?: "";
        site.name = site.name ?: "";
        g_array_append_val(reader->profile->marker_sites, site);
    }
    return true;
}

static bool check_columns(const Fieldprof__Wire__Thread *message, GError **error)
{
    return COLUMN_OK(message, marker_start_delta_ns, marker_site, error) &&
           COLUMN_OK(message, marker_duration_ns, marker_site, error) &&
           OPTIONAL_COLUMN_OK(message, marker_flags, marker_site, error) &&
           OPTIONAL_COLUMN_OK(message, marker_node, marker_site, error) &&
           OPTIONAL_COLUMN_OK(message, marker_weight, marker_site, error) &&
           OPTIONAL_COLUMN_OK(message, marker_budget_ns, marker_site, error) &&
           COLUMN_OK(message, value_name, value_marker, error) &&
           COLUMN_OK(message, value_type, value_marker, error) &&
           COLUMN_OK(message, value_bits, value_marker, error) &&
           COLUMN_OK(message, flow_id, flow_marker, error) &&
           COLUMN_OK(message, flow_out, flow_marker, error) &&
           COLUMN_OK(message, tally_count, tally_site, error) &&
           OPTIONAL_COLUMN_OK(message, tally_stacks_skipped, tally_site, error);
}

static bool read_rows(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                      uint32_t thread, GError **error)
{
    int64_t start_ns = 0;

    for (size_t i = 0; i < message->n_marker_site; i++) {
        uint32_t flags = CELL(message, marker_flags, i);
        uint32_t node = CELL(message, marker_node, i);

        if (i > 0 && message->marker_start_delta_ns[i] < 0)
            return refuse(error, ERROR_BAD_INPUT,
                          "marker_start_delta_ns[%zu] is negative: markers go in order of start",
                          i);
        if (__builtin_add_overflow(start_ns, message->marker_start_delta_ns[i], &start_ns))
            return refuse(error, ERROR_BAD_INPUT, "marker_start_delta_ns[%zu] overflows", i);

        struct marker marker = {
            .start_ns = start_ns,
            .duration_ns = wire_amount(message->marker_duration_ns[i]),
            .budget_ns = wire_amount(CELL(message, marker_budget_ns, i)),
            .thread = thread,
            .site = message->marker_site[i],
            .node = NO_NODE,
            .weight = MAX(CELL(message, marker_weight, i), 1),
            .instant = flags & FIELDPROF__WIRE__MARKER_FLAG__MARKER_INSTANT,
            .unfinished = flags & FIELDPROF__WIRE__MARKER_FLAG__MARKER_UNFINISHED,
        };

        if (!wire_check_reference("marker_site", i, marker.site, reader->message->n_site_name,
                                  error) ||
            (node && !wire_node(reader, "marker_node", i, node - 1, &marker.node, error)))
            return false;
        g_array_append_val(reader->profile->markers, marker);
    }
    return true;
}

/* Checks a column that refers to the thread's markers in their order. */
static bool check_owners(const char *column, const uint32_t *markers, size_t rows,
                         size_t marker_count, GError **error)
{
    for (size_t i = 0; i < rows; i++) {
        if (!wire_check_reference(column, i, markers[i], marker_count, error))
            return false;
        if (i > 0 && markers[i] < markers[i - 1])
            return refuse(error, ERROR_BAD_INPUT, "%s[%zu] is lower than the row before", column,
                          i);
    }
    return true;
}

static bool read_value(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                       size_t row, struct marker_value *value, GError **error)
{
    uint64_t bits = message->value_bits[row];

    if (!wire_string(reader, "value_name", row, message->value_name[row], &value->name, error))
        return false;
    value->name = value->name ?: "";
    if (message->value_type[row] == FIELDPROF__WIRE__VALUE_TYPE__VALUE_TEXT) {
        value->type = MARKER_VALUE_TEXT;
        if (!wire_string(reader, "value_bits", row, bits, &value->text, error))
            return false;
        value->text = value->text ?: "";
    } else if (message->value_type[row] == FIELDPROF__WIRE__VALUE_TYPE__VALUE_REAL) {
        value->type = MARKER_VALUE_REAL;
        memcpy(&value->real, &bits, sizeof bits);
    } else {
        /* A type from a later release keeps its bits. */
        value->type = MARKER_VALUE_INTEGER;
        value->integer = (int64_t)bits;
    }
    return true;
}

static bool read_tallies(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                         uint32_t thread, GError **error)
{
    for (size_t i = 0; i < message->n_tally_site; i++) {
        struct marker_tally tally = {thread, message->tally_site[i], message->tally_count[i],
                                     CELL(message, tally_stacks_skipped, i)};

        if (!wire_check_reference("tally_site", i, tally.site, reader->message->n_site_name, error))
            return false;
        g_array_append_val(reader->profile->marker_tallies, tally);
    }
    return true;
}

bool wire_read_markers(struct wire_reader *reader, const Fieldprof__Wire__Thread *message,
                       uint32_t thread, GError **error)
{
    struct profile *profile = reader->profile;
    uint32_t first = profile->markers->len;
    size_t count = message->n_marker_site;

    if (!check_columns(message, error) || !read_rows(reader, message, thread, error) ||
        !check_owners("value_marker", message->value_marker, message->n_value_marker, count,
                      error) ||
        !check_owners("flow_marker", message->flow_marker, message->n_flow_marker, count, error))
        return false;
    for (size_t i = 0; i < message->n_value_marker; i++) {
        struct marker_value value = {.marker = first + message->value_marker[i]};

        if (!read_value(reader, message, i, &value, error))
            return false;
        g_array_append_val(profile->marker_values, value);
    }
    for (size_t i = 0; i < message->n_flow_marker; i++) {
        struct flow_end end = {message->flow_id[i], first + message->flow_marker[i],
                               message->flow_out[i]};

        g_array_append_val(profile->flow_ends, end);
    }
    return read_tallies(reader, message, thread, error);
}
