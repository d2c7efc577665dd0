/* Markers for the Firefox Profiler. Each name is a type, with a schema of the fields it had. */
#include "server/formats/firefox_write.h"

#include <inttypes.h>
#include <string.h>

/* The viewer gives some types, such as "Network", a meaning of its own. */
#define TYPE_PREFIX "fieldprof:"

enum phase {
    PHASE_INSTANT,
    PHASE_INTERVAL,
    PHASE_START
};

/* Notes a field in the schema, and returns its key. */
static const char *field(struct firefox *firefox, GHashTable *schema, const char *key,
                         const char *format)
{
    const char *known = g_hash_table_lookup(schema, key);

    key = g_string_chunk_insert_const(firefox->text, key);
    g_hash_table_insert(schema, (void *)key,
                        (void *)(known && strcmp(known, format) != 0 ? "string" : format));
    return key;
}

/* Keys that the viewer reads itself, or that are written here. */
static bool is_reserved(const char *key)
{
    static const char *const keys[] = {"type",      "cause", "innerWindowID", "__proto__", "budget",
                                       "standsFor", NULL};

    return g_strv_contains(keys, key) || g_str_has_prefix(key, "flowIn") ||
           g_str_has_prefix(key, "flowOut");
}

static void write_values(struct firefox *firefox, GHashTable *schema, guint marker)
{
    const GArray *values = firefox->profile->marker_values;

    for (; firefox->next_value < values->len; firefox->next_value++) {
        const struct marker_value *value =
            &g_array_index(values, struct marker_value, firefox->next_value);

        if (value->marker != marker)
            return;

        g_autofree char *key = g_strconcat(value->name, is_reserved(value->name) ? "_" : "", NULL);

        if (value->type == MARKER_VALUE_TEXT)
            out_text(firefox->out, field(firefox, schema, key, "string"), value->text);
        else if (value->type == MARKER_VALUE_REAL)
            out_real(firefox->out, field(firefox, schema, key, "decimal"), value->real);
        else
            out_integer(firefox->out, field(firefox, schema, key, "integer"), value->integer);
    }
}

/* The keys are flowIn, flowIn2 and so on, and likewise flowOut. A flow may have many effects, so
 * none is marked as its end. */
static void write_flows(struct firefox *firefox, GHashTable *schema, guint marker)
{
    const GArray *ends = firefox->profile->flow_ends;
    unsigned counts[2] = {0};

    for (; firefox->next_flow_end < ends->len; firefox->next_flow_end++) {
        const struct flow_end *end = &g_array_index(ends, struct flow_end, firefox->next_flow_end);

        if (end->marker != marker)
            return;

        const char *direction = end->out ? "flowOut" : "flowIn";
        g_autofree char *key =
            counts[end->out]++ ? g_strdup_printf("%s%u", direction, counts[end->out]) : NULL;
        g_autofree char *id = g_strdup_printf("%016" PRIx64, end->flow);

        out_integer(
            firefox->out, field(firefox, schema, key ?: direction, "flow-id"),
            string_table_number(firefox->strings, g_string_chunk_insert_const(firefox->text, id)));
    }
}

static const struct marker_site *site_of(const struct firefox *firefox, const struct marker *marker)
{
    return &g_array_index(firefox->profile->marker_sites, struct marker_site, marker->site);
}

static void write_data(struct firefox *firefox, guint index)
{
    const struct marker *marker = &g_array_index(firefox->profile->markers, struct marker, index);
    const char *name = site_of(firefox, marker)->name;
    g_autofree char *type = g_strconcat(TYPE_PREFIX, name, NULL);
    GHashTable *schema = g_hash_table_lookup(firefox->schemas, name);
    struct json_out *out = firefox->out;

    if (!schema) {
        schema = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(firefox->schemas, (void *)name, schema);
    }
    out_object(out, NULL);
    out_text(out, "type", type);
    if (marker->node != NO_NODE && marker->node != ROOT_NODE) {
        out_object(out, "cause");
        out_milliseconds(out, "time", firefox->origin_ns + marker->start_ns);
        out_integer(out, "stack", firefox_stack(firefox, marker->node));
        out_end_object(out);
    }
    if (marker->budget_ns)
        out_milliseconds(out, field(firefox, schema, "budget", "duration"), marker->budget_ns);
    if (marker->weight > 1)
        out_integer(out, field(firefox, schema, "standsFor", "integer"), marker->weight);
    write_values(firefox, schema, index);
    write_flows(firefox, schema, index);
    out_end_object(out);
}

static enum phase phase_of(const struct marker *marker)
{
    /* The viewer shows a start without an end as incomplete. */
    return marker->instant ? PHASE_INSTANT : marker->unfinished ? PHASE_START : PHASE_INTERVAL;
}

enum column_kind {
    NAME,
    CATEGORY,
    PHASE,
    START,
    END,
    DATA,
    COLUMN_KINDS
};

static void write_cell(struct firefox *firefox, enum column_kind column, guint index)
{
    const struct marker *marker = &g_array_index(firefox->profile->markers, struct marker, index);
    const struct marker_site *site = site_of(firefox, marker);
    int64_t start_ns = firefox->origin_ns + marker->start_ns;
    struct json_out *out = firefox->out;

    if (column == NAME)
        out_integer(out, NULL, string_table_number(firefox->strings, site->name));
    else if (column == CATEGORY)
        out_integer(out, NULL, string_table_number(firefox->categories, site->category));
    else if (column == PHASE)
        out_integer(out, NULL, phase_of(marker));
    else if (column == START)
        out_milliseconds(out, NULL, start_ns);
    else if (column == END && phase_of(marker) == PHASE_INTERVAL)
        out_milliseconds(out, NULL, start_ns + marker->duration_ns);
    else if (column == END)
        out_literal(out, NULL, "null");
    else
        write_data(firefox, index);
}

void firefox_write_markers(struct firefox *firefox, uint32_t thread)
{
    static const char *const keys[] = {"name", "category", "phase", "startTime", "endTime", "data"};
    const GArray *markers = firefox->profile->markers;
    guint first = firefox->next_marker;

    while (firefox->next_marker < markers->len &&
           g_array_index(markers, struct marker, firefox->next_marker).thread == thread)
        firefox->next_marker++;
    out_object(firefox->out, "markers");
    out_integer(firefox->out, "length", firefox->next_marker - first);
    for (enum column_kind column = 0; column < COLUMN_KINDS; column++) {
        out_array(firefox->out, keys[column]);
        for (guint i = first; i < firefox->next_marker; i++)
            write_cell(firefox, column, i);
        out_end_array(firefox->out);
    }
    out_end_object(firefox->out);
}

static void write_field(void *key, void *format, void *out)
{
    out_object(out, NULL);
    out_text(out, "key", key);
    out_text(out, "label", key);
    out_text(out, "format", format);
    out_end_object(out);
}

static void write_schema(void *name, void *schema, void *out)
{
    g_autofree char *type = g_strconcat(TYPE_PREFIX, name, NULL);

    out_object(out, NULL);
    out_text(out, "name", type);
    out_literal(out, "display", "[\"marker-chart\",\"marker-table\",\"timeline-overview\"]");
    out_array(out, "fields");
    g_hash_table_foreach(schema, write_field, out);
    out_end_array(out);
    out_end_object(out);
}

void firefox_write_schemas(struct firefox *firefox)
{
    out_array(firefox->out, "markerSchema");
    g_hash_table_foreach(firefox->schemas, write_schema, firefox->out);
    out_end_array(firefox->out);
}
