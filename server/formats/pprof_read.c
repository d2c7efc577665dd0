/* pprof's profile.proto, with every sample type and label. */
#include "server/formats/pprof_tables.h"
#include "server/formats/readers.h"
#include "server/formats/units.h"
#include "server/profile/validate.h"

#include <inttypes.h>

#define SNIFFED_FIELDS 3
#define MAX_ENCODED_LABEL_BYTES 65536

struct pprof {
    struct pprof_tables *tables;
    struct profile *profile;
    uint32_t metrics[MAX_METRICS];
    int64_t scales[MAX_METRICS];
    size_t metric_count;
    GHashTable *lanes; /* by a sample's encoded labels */
    struct lane *unlabelled;

    /* The sample being read. */
    uint32_t *stack; /* frames, innermost first */
    size_t depth;
    GString *labels;
    int64_t values[MAX_METRICS];
    size_t value_count;
};

/* The format has no signature. It is binary, and starts with its own fields. */
bool pprof_recognize(const struct input *input)
{
    struct protobuf_source source = {.start = input->data};
    struct protobuf_cursor cursor = {{input->data, input->data + input->size}, &source};
    struct protobuf_field field = {0};

    for (int i = 0; i < SNIFFED_FIELDS; i++) {
        bool whole = protobuf_next(&cursor, &field);
        bool is_message = field.number <= PPROF_STRING || field.number == PPROF_PERIOD_TYPE;

        if (!whole && i == 0)
            return false;
        if (whole && (field.number >= PPROF_FIELDS || (*field.at & PROTOBUF_FIXED_WIDTH) ||
                      (field.delimited != is_message && field.number != PPROF_COMMENT)))
            return false;
    }
    return !looks_like_text(input->data, input->size);
}

static bool read_sample_types(struct pprof *pprof, GError **error)
{
    struct pprof_tables *tables = pprof->tables;
    struct protobuf_field field;

    for (struct protobuf_cursor all = pprof_fields(tables, PPROF_SAMPLE_TYPE);
         protobuf_next_of(&all, PPROF_SAMPLE_TYPE, &field);) {
        uint64_t type[PPROF_TYPE_FIELDS];

        if (pprof->metric_count == MAX_METRICS - 1)
            return refuse(error, ERROR_UNPROCESSABLE, "more than %d sample types", MAX_METRICS - 1);
        protobuf_integers(&tables->source, &field, type, G_N_ELEMENTS(type));

        const char *name = pprof_string(tables, type[PPROF_TYPE_NAME], field.at);
        const char *unit = pprof_string(tables, type[PPROF_TYPE_UNIT], field.at);
        int64_t scale = unit_nanoseconds(unit);
        struct metric metric = {.name = *name ? name : "value", .gauge = is_gauge(name)};

        metric.unit = scale ? UNIT_TIME : *unit ? unit : UNIT_COUNT;
        pprof->scales[pprof->metric_count] = scale ?: 1;
        pprof->metrics[pprof->metric_count++] = profile_metric(pprof->profile, &metric);
    }
    return protobuf_check(&tables->source, error);
}

static void read_head(struct pprof *pprof)
{
    struct pprof_tables *tables = pprof->tables;
    struct protobuf_field field;
    uint64_t duration = tables->integers[PPROF_DURATION_NANOS];
    uint64_t period = tables->integers[PPROF_PERIOD];

    pprof->profile->start_ns = plausible_time((double)tables->integers[PPROF_TIME_NANOS])
                                   ? (int64_t)tables->integers[PPROF_TIME_NANOS]
                                   : 0;
    pprof->profile->duration_ns = duration <= MAX_TOTAL ? (int64_t)duration : 0;
    for (struct protobuf_cursor all = pprof_fields(tables, PPROF_PERIOD_TYPE);
         protobuf_next_of(&all, PPROF_PERIOD_TYPE, &field);) {
        uint64_t type[PPROF_TYPE_FIELDS];

        protobuf_integers(&tables->source, &field, type, G_N_ELEMENTS(type));

        int64_t scale = unit_nanoseconds(pprof_string(tables, type[PPROF_TYPE_UNIT], field.at));

        if (scale && period <= (uint64_t)(MAX_TOTAL / scale))
            pprof->profile->period_ns = (int64_t)period * scale;
    }
}

/* A key may come several times; its values are then joined by commas. */
static bool read_label(struct pprof *pprof, const struct protobuf_field *field,
                       struct labels *labels, GError **error)
{
    struct pprof_tables *tables = pprof->tables;
    uint64_t label[PPROF_LABEL_FIELDS];

    protobuf_integers(&tables->source, field, label, G_N_ELEMENTS(label));

    const char *name = pprof_string(tables, label[PPROF_LABEL_KEY], field->at);
    const char *text = pprof_string(tables, label[PPROF_LABEL_TEXT], field->at);
    const char *earlier = labels_get(labels, name);
    bool numeric = !*text && (label[PPROF_LABEL_NUMBER] || label[PPROF_LABEL_UNIT]);
    g_autofree char *number =
        numeric ? g_strdup_printf("%" PRId64, (int64_t)label[PPROF_LABEL_NUMBER]) : NULL;
    g_autofree char *value = g_strconcat(earlier, *earlier ? "," : "", number ?: text, NULL);

    if (!protobuf_check(&tables->source, error))
        return false;
    return (!numeric && !*text) ||
           input_set_label(tables->input, labels, name, strlen(name), value, strlen(value), error);
}

static struct lane *new_lane(struct pprof *pprof, const struct protobuf_field *sample,
                             GError **error)
{
    struct protobuf_cursor cursor = protobuf_enter(&pprof->tables->source, sample);
    struct protobuf_field field;
    g_auto(Labels) labels = {0};

    while (protobuf_next_of(&cursor, PPROF_SAMPLE_LABEL, &field))
        if (!read_label(pprof, &field, &labels, error))
            return NULL;
    return input_lane(pprof->tables->input, pprof->profile, 0, &labels, pprof->metrics,
                      pprof->metric_count, false, error);
}

static struct lane *find_lane(struct pprof *pprof, const struct protobuf_field *sample,
                              GError **error)
{
    struct lane *lane =
        pprof->labels->len ? g_hash_table_lookup(pprof->lanes, pprof->labels) : pprof->unlabelled;

    if (lane)
        return lane;
    if (!input_spend(pprof->tables->input, LABEL_BYTES + 2 * pprof->labels->len, error))
        return NULL;
    lane = new_lane(pprof, sample, error);
    if (pprof->labels->len)
        g_hash_table_insert(pprof->lanes,
                            g_string_new_len(pprof->labels->str, (gssize)pprof->labels->len), lane);
    else
        pprof->unlabelled = lane;
    return lane;
}

static bool read_locations(struct pprof *pprof, const struct protobuf_field *field)
{
    struct protobuf_source *source = &pprof->tables->source;
    struct protobuf_cursor ids = protobuf_numbers(source, field);

    for (uint64_t id = 0; protobuf_next_varint(&ids, &id);) {
        const struct pprof_location *location = pprof_find(&pprof->tables->locations, id);

        if (!location)
            return protobuf_fault(source, field->at, "a sample refers to a missing location");
        if (location->frame_count > MAX_STACK_DEPTH - pprof->depth)
            return protobuf_fault(source, field->at,
                                  "a stack is deeper than " G_STRINGIFY(MAX_STACK_DEPTH) " frames");
        for (uint32_t i = 0; i < location->frame_count; i++)
            pprof->stack[pprof->depth++] = location->first_frame + i;
    }
    return true;
}

static bool read_values(struct pprof *pprof, const struct protobuf_field *field)
{
    struct protobuf_source *source = &pprof->tables->source;
    struct protobuf_cursor values = protobuf_numbers(source, field);

    for (uint64_t value = 0; protobuf_next_varint(&values, &value); pprof->value_count++) {
        if (pprof->value_count == pprof->metric_count)
            return protobuf_fault(source, field->at, "a sample has more values than sample types");
        if ((int64_t)value < 0)
            return protobuf_fault(source, field->at,
                                  "a value is negative, as in a difference of two profiles");
        if (__builtin_mul_overflow(value, pprof->scales[pprof->value_count],
                                   &pprof->values[pprof->value_count]))
            return protobuf_fault(source, field->at, "a value is too large");
    }
    return true;
}

static bool read_sample(struct pprof *pprof, const struct protobuf_field *sample, GError **error)
{
    struct protobuf_source *source = &pprof->tables->source;
    struct protobuf_cursor cursor = protobuf_enter(source, sample);
    struct protobuf_field field;

    pprof->depth = pprof->value_count = 0;
    g_string_truncate(pprof->labels, 0);
    while (protobuf_next(&cursor, &field)) {
        if (field.number == PPROF_SAMPLE_LOCATION)
            read_locations(pprof, &field);
        else if (field.number == PPROF_SAMPLE_VALUE)
            read_values(pprof, &field);
        else if (field.number == PPROF_SAMPLE_LABEL &&
                 pprof->labels->len + span_length(field.bytes) > MAX_ENCODED_LABEL_BYTES)
            protobuf_fault(source, field.at, "a sample has too many labels");
        else if (field.number == PPROF_SAMPLE_LABEL)
            g_string_append_len(pprof->labels, field.at, field.bytes.end - field.at);
    }
    if (pprof->value_count < pprof->metric_count || pprof->metric_count == 0)
        protobuf_fault(source, sample->at, "a sample lacks a value for each sample type");

    struct lane *lane = protobuf_check(source, error) ? find_lane(pprof, sample, error) : NULL;
    struct call_tree *tree = pprof->profile->tree;
    uint32_t node = ROOT_NODE;

    if (!lane)
        return false;
    for (size_t i = pprof->depth; i-- > 0;)
        node = call_tree_child(tree, node, pprof->stack[i]);
    lane_append(lane, node, 0, pprof->values);
    /* Inlining lets one byte stand for any number of frames. */
    return input_repeat(pprof->tables->input, pprof->depth, error) &&
           input_spend_with_tree(pprof->tables->input,
                                 SAMPLE_BYTES + pprof->metric_count * sizeof *pprof->values, error);
}

bool pprof_read(struct input *input, GError **error)
{
    struct profile *profile = input_add_profile(input, error);

    if (!profile)
        return false;

    g_auto(PprofTables) tables = {.input = input, .tree = profile->tree};
    g_autoptr(GHashTable) lanes = string_keyed_table_new();
    g_autofree uint32_t *stack = g_new(uint32_t, MAX_STACK_DEPTH);
    g_autoptr(GString) labels = g_string_new(NULL);
    struct pprof pprof = {
        .tables = &tables, .profile = profile, .lanes = lanes, .stack = stack, .labels = labels};
    struct protobuf_field field;

    if (!pprof_tables_read(&tables, error) || !read_sample_types(&pprof, error))
        return false;
    read_head(&pprof);
    profile_add_thread(profile, 0, NULL);
    for (struct protobuf_cursor all = pprof_fields(&tables, PPROF_SAMPLE);
         protobuf_next_of(&all, PPROF_SAMPLE, &field);) {
        if (!read_sample(&pprof, &field, error))
            return false;
    }
    return protobuf_check(&tables.source, error);
}
