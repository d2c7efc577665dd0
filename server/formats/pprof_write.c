#include "server/formats/compression.h"
#include "server/formats/extract.h"
#include "server/formats/pprof.h"
#include "server/formats/protobuf.h"
#include "server/formats/writers.h"

/* Each module is mapped whole at an address of its own, since pprof merges mappings that touch. */
#define MAPPING_BYTES (UINT64_C(1) << 40)

static void write_type(GString *out, struct string_table *strings, uint32_t field, const char *name,
                       const char *unit)
{
    size_t type = protobuf_begin(out, field);

    protobuf_put_integer(out, PPROF_TYPE_NAME, string_table_number(strings, name));
    protobuf_put_integer(out, PPROF_TYPE_UNIT, string_table_number(strings, unit));
    protobuf_end(out, type);
}

static void write_head(GString *out, struct string_table *strings, const struct profile *profile,
                       const struct metric *metrics, size_t metric_count)
{
    for (size_t i = 0; i < metric_count; i++)
        write_type(out, strings, PPROF_SAMPLE_TYPE, metrics[i].name, metrics[i].unit);
    if (metric_count > 0)
        protobuf_put_integer(out, PPROF_DEFAULT_SAMPLE_TYPE,
                             string_table_number(strings, metrics[0].name));
    /* pprof merges only files with the same period type. */
    write_type(out, strings, PPROF_PERIOD_TYPE, "cpu", UNIT_TIME);
    protobuf_put_integer(out, PPROF_PERIOD, profile->period_ns);
    protobuf_put_integer(out, PPROF_TIME_NANOS, profile->start_ns);
    protobuf_put_integer(out, PPROF_DURATION_NANOS, profile->duration_ns);
}

static GString *encode_labels(struct string_table *strings, const struct labels *labels)
{
    GString *out = g_string_new(NULL);

    for (size_t i = 0; i < labels->count; i++) {
        size_t label = protobuf_begin(out, PPROF_SAMPLE_LABEL);

        protobuf_put_integer(out, PPROF_LABEL_KEY,
                             string_table_number(strings, labels->items[i].name));
        protobuf_put_integer(out, PPROF_LABEL_TEXT,
                             string_table_number(strings, labels->items[i].value));
        protobuf_end(out, label);
    }
    return out;
}

/* `columns` has one for each sample type, or NULL. */
static void write_lane(GString *out, struct string_table *strings, struct extract *extract,
                       const struct lane *lane, const struct column **columns, size_t metric_count)
{
    g_autoptr(GString) labels = encode_labels(strings, &lane->labels);
    const struct call_tree *tree = extract->tree;

    for (size_t i = 0; i < lane->count; i++) {
        size_t sample = protobuf_begin(out, PPROF_SAMPLE);
        size_t list = protobuf_begin(out, PPROF_SAMPLE_LOCATION);

        for (uint32_t node = extract_node(extract, lane->nodes[i]); node != ROOT_NODE;
             node = tree->nodes[node].parent)
            protobuf_put_varint(out, tree->nodes[node].frame + 1);
        protobuf_end(out, list);
        list = protobuf_begin(out, PPROF_SAMPLE_VALUE);
        for (size_t metric = 0; metric < metric_count; metric++)
            protobuf_put_varint(out, columns[metric] ? columns[metric]->values[i] : 0);
        protobuf_end(out, list);
        g_string_append_len(out, labels->str, (gssize)labels->len);
        protobuf_end(out, sample);
    }
}

static void write_mappings(GString *out, struct string_table *strings, const struct call_tree *tree)
{
    g_autofree bool *has_addresses = g_new0(bool, tree->module_count);

    for (uint32_t i = 0; i < tree->frame_count; i++)
        has_addresses[tree->frames[i].module] |= !tree->frames[i].name;
    for (uint32_t i = 1; i < tree->module_count; i++) {
        size_t mapping = protobuf_begin(out, PPROF_MAPPING);

        protobuf_put_integer(out, PPROF_ID, i);
        protobuf_put_integer(out, PPROF_MAPPING_START, i * MAPPING_BYTES * 2);
        protobuf_put_integer(out, PPROF_MAPPING_LIMIT, i * MAPPING_BYTES * 2 + MAPPING_BYTES);
        protobuf_put_integer(out, PPROF_MAPPING_FILE,
                             string_table_number(strings, tree->modules[i].name));
        protobuf_put_integer(out, PPROF_MAPPING_BUILD_ID,
                             string_table_number(strings, tree->modules[i].build_id));
        protobuf_put_integer(out, PPROF_MAPPING_HAS_FUNCTIONS, !has_addresses[i]);
        protobuf_end(out, mapping);
    }
}

/* Returns the function's id. `functions` has a frame for each one that was written. */
static uint32_t write_function(GString *out, struct string_table *strings,
                               struct call_tree *functions, const struct frame *frame)
{
    uint32_t known = functions->frame_count;
    uint32_t id =
        call_tree_frame(functions, &(struct frame){.name = frame->name, .file = frame->file}) + 1;

    if (functions->frame_count > known) {
        size_t function = protobuf_begin(out, PPROF_FUNCTION);

        protobuf_put_integer(out, PPROF_ID, id);
        protobuf_put_integer(out, PPROF_FUNCTION_NAME, string_table_number(strings, frame->name));
        protobuf_put_integer(out, PPROF_FUNCTION_FILE, string_table_number(strings, frame->file));
        protobuf_end(out, function);
    }
    return id;
}

static void write_locations(GString *out, struct string_table *strings,
                            const struct call_tree *tree)
{
    g_autoptr(CallTree) functions = call_tree_new();
    g_autoptr(GString) function_fields = g_string_new(NULL);

    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct frame *frame = &tree->frames[i];
        size_t location = protobuf_begin(out, PPROF_LOCATION);

        protobuf_put_integer(out, PPROF_ID, i + 1);
        protobuf_put_integer(out, PPROF_LOCATION_MAPPING, frame->module);
        protobuf_put_integer(out, PPROF_LOCATION_ADDRESS,
                             frame->module * MAPPING_BYTES * 2 + frame->offset);
        if (frame->name) {
            size_t line = protobuf_begin(out, PPROF_LOCATION_LINE);

            protobuf_put_integer(out, PPROF_LINE_FUNCTION,
                                 write_function(function_fields, strings, functions, frame));
            protobuf_put_integer(out, PPROF_LINE_NUMBER, frame->line);
            protobuf_end(out, line);
        }
        protobuf_end(out, location);
    }
    g_string_append_len(out, function_fields->str, (gssize)function_fields->len);
}

static GBytes *write_metrics(const struct profile *profile, const struct metric *metrics,
                             size_t metric_count)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(StringTable) strings = string_table_new();
    g_autoptr(Extract) extract = extract_new(profile->tree);
    g_autofree const struct column **columns = g_new(const struct column *, metric_count);

    write_head(out, strings, profile, metrics, metric_count);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        bool has_any = false;

        for (size_t metric = 0; metric < metric_count; metric++) {
            columns[metric] = column_of(profile, lane, &metrics[metric]);
            has_any |= columns[metric] != NULL;
        }
        if (has_any)
            write_lane(out, strings, extract, lane, columns, metric_count);
    }
    write_mappings(out, strings, extract->tree);
    write_locations(out, strings, extract->tree);
    for (guint i = 0; i < strings->strings->len; i++)
        protobuf_put_bytes(out, PPROF_STRING, strings->strings->pdata[i],
                           strlen(strings->strings->pdata[i]));
    return pack_gzip(out->str, out->len);
}

GBytes *pprof_write(const struct profile *profile)
{
    return write_metrics(profile, (const struct metric *)profile->metrics->data,
                         profile->metrics->len);
}

GBytes *pprof_write_metric(const struct export *export, GError **error)
{
    return export_check_size(export, false, error)
               ? write_metrics(export->profiles[0], &export->metric, 1)
               : NULL;
}
