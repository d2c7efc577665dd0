#include "server/store/sql_rows.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <xxhash.h>

#define SAMPLES_METRIC "samples"

const char *const label_column_names[] = {
    "product", "version",      "channel", "os",          "arch",    "install", "run",
    "process", "process_name", "thread",  "thread_name", "trigger", NULL,
};

G_STATIC_ASSERT(G_N_ELEMENTS(label_column_names) == COLUMN_LABELS - COLUMN_FIRST_LABEL + 1);

char *row_declaration(const struct row_kind *kind)
{
    GString *sql = g_string_new("CREATE TABLE x (profile TEXT, time TEXT");

    for (const char *const *name = label_column_names; *name; name++)
        g_string_append_printf(sql, ", \"%s\" TEXT", *name);
    g_string_append_printf(sql,
                           ", labels TEXT, thread_id INTEGER, start INTEGER, stack TEXT,"
                           " function TEXT, selector HIDDEN, %s)",
                           kind->own_columns);
    return g_string_free(sql, FALSE);
}

void row_clear(struct row *row)
{
    g_free(row->time);
    g_free(row->labels_json);
    *row = (struct row){0};
}

static void give_text(sqlite3_context *result, const char *text)
{
    sqlite3_result_text(result, text, -1, SQLITE_TRANSIENT);
}

/* Takes the reference. The caller frees the result. */
static char *json_to_text(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);

    json_decref(json);
    return text;
}

static const char *label_value(const struct row *row, const char *name)
{
    const char *own = labels_get(row->labels, name);

    return *own ? own : labels_get(&row->profile->labels, name);
}

static const char *labels_json(struct row *row)
{
    if (row->labels_in_json != row->labels) {
        const struct labels *layers[] = {&row->profile->labels, row->labels};
        json_t *object = json_object();

        for (size_t i = 0; i < G_N_ELEMENTS(layers); i++)
            for (size_t j = 0; j < layers[i]->count; j++)
                json_object_set_new(object, layers[i]->items[j].name,
                                    json_string(layers[i]->items[j].value));
        g_free(row->labels_json);
        row->labels_json = json_to_text(object);
        row->labels_in_json = row->labels;
    }
    return row->labels_json;
}

/* As in the view `profiles`: of one length, so that it sorts. */
static const char *profile_time(struct row *row)
{
    if (!row->time) {
        int64_t ns = row->profile->start_ns;
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(ns / NS_PER_SECOND);
        g_autofree char *seconds = g_date_time_format(moment, "%FT%T");

        row->time = g_strdup_printf("%s.%03dZ", seconds, (int)(ns % NS_PER_SECOND / NS_PER_MS));
    }
    return row->time;
}

/* Filled from the end, since a node knows only its parent. */
void sql_give_stack(sqlite3_context *result, const struct call_tree *tree, uint32_t leaf)
{
    size_t size = 0;

    for (uint32_t node = leaf; node != ROOT_NODE; node = tree->nodes[node].parent)
        size += strlen(call_tree_frame_of(tree, node)->name) + 1;

    char *text = g_malloc(size);
    char *start = text + size;

    for (uint32_t node = leaf; node != ROOT_NODE; node = tree->nodes[node].parent) {
        const char *name = call_tree_frame_of(tree, node)->name;
        size_t length = strlen(name);

        start = memcpy(start - (length + 1), name, length + 1);
        start[length] = node == leaf ? '\0' : ';';
    }
    sqlite3_result_text(result, text, -1, g_free);
}

void row_value(const struct row_kind *kind, struct row *row, int column, sqlite3_context *result)
{
    const struct profile *profile = row->profile;
    bool has_stack = row->node != NO_NODE && row->node != ROOT_NODE;

    if (column >= SHARED_COLUMNS)
        kind->own_value(row, column - SHARED_COLUMNS, result);
    else if (column == COLUMN_PROFILE)
        give_text(result, *row->id ? row->id : profile_id_to_text(&profile->id, row->id));
    else if (column == COLUMN_TIME)
        give_text(result, profile_time(row));
    else if (column < COLUMN_LABELS)
        give_text(result, label_value(row, label_column_names[column - COLUMN_FIRST_LABEL]));
    else if (column == COLUMN_LABELS)
        give_text(result, labels_json(row));
    else if (column == COLUMN_THREAD_ID && row->thread != NO_THREAD)
        sqlite3_result_int64(result,
                             g_array_index(profile->threads, struct thread, row->thread).id);
    else if (column == COLUMN_START && row->start_ns)
        sqlite3_result_int64(result, *row->start_ns);
    else if (column == COLUMN_STACK && has_stack)
        sql_give_stack(result, profile->tree, row->node);
    else if (column == COLUMN_FUNCTION && has_stack)
        give_text(result, call_tree_frame_of(profile->tree, row->node)->name);
}

/* The count of samples is a column of its own, and makes rows only where nothing else would. */
static bool makes_rows(const struct profile *profile, const struct lane *lane, size_t column)
{
    return lane->column_count == 1 ||
           strcmp(profile_metric_of(profile, &lane->columns[column])->name, SAMPLES_METRIC) != 0;
}

static bool seek_sample(struct row *row)
{
    for (const GPtrArray *lanes = row->profile->lanes; row->lane < lanes->len; row->lane++) {
        const struct lane *lane = lanes->pdata[row->lane];

        for (; row->column < lane->column_count; row->column++, row->index = 0) {
            if (row->index >= lane->count ||
                (row->index == 0 && !makes_rows(row->profile, lane, row->column)))
                continue;
            row->samples = lane;
            row->labels = &lane->labels;
            row->thread = lane->thread;
            row->node = lane->nodes[row->index];
            row->start_ns = lane->times ? &lane->times[row->index] : NULL;
            return true;
        }
        row->column = 0;
    }
    return false;
}

enum sample_column {
    SAMPLE_WAIT,
    SAMPLE_METRIC,
    SAMPLE_UNIT,
    SAMPLE_VALUE,
    SAMPLE_COUNT,
};

static void sample_value(const struct row *row, int own_column, sqlite3_context *result)
{
    const struct lane *lane = row->samples;
    const struct column *column = own_column == SAMPLE_COUNT
                                      ? lane_column(row->profile, lane, SAMPLES_METRIC)
                                      : &lane->columns[row->column];

    if (own_column == SAMPLE_WAIT)
        give_text(result, label_value(row, "wait"));
    else if (own_column == SAMPLE_METRIC)
        give_text(result, profile_metric_of(row->profile, column)->name);
    else if (own_column == SAMPLE_UNIT)
        give_text(result, profile_metric_of(row->profile, column)->unit);
    else if (column)
        sqlite3_result_int64(result, column->values[row->index]);
}

const struct row_kind sample_rows = {
    .name = "samples",
    .own_columns = "wait TEXT, metric TEXT, unit TEXT, value INTEGER, count INTEGER",
    .parts = PARTS_SAMPLES,
    .seek = seek_sample,
    .own_value = sample_value,
};

static bool seek_marker(struct row *row)
{
    const struct profile *profile = row->profile;

    if (row->index >= profile->markers->len)
        return false;

    const struct marker *marker = &g_array_index(profile->markers, struct marker, row->index);

    row->labels = &g_array_index(profile->threads, struct thread, marker->thread).labels;
    row->thread = marker->thread;
    row->node = marker->node;
    row->start_ns = &marker->start_ns;
    return true;
}

/* The first entry with this key or a greater one, in an array that is sorted by that member. */
static guint first_with(GArray *array, size_t member_offset, size_t key)
{
    size_t size = g_array_get_element_size(array);
    guint low = 0;

    for (guint high = array->len; low < high;) {
        guint middle = low + (high - low) / 2;

        if (G_STRUCT_MEMBER(uint32_t, array->data + middle * size, member_offset) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static json_t *marker_data(const struct row *row)
{
    GArray *values = row->profile->marker_values;
    json_t *object = json_object();

    for (guint i = first_with(values, offsetof(struct marker_value, marker), row->index);
         i < values->len && g_array_index(values, struct marker_value, i).marker == row->index;
         i++) {
        const struct marker_value *value = &g_array_index(values, struct marker_value, i);

        json_object_set_new(object, value->name,
                            value->type == MARKER_VALUE_INTEGER ? json_integer(value->integer)
                            : value->type == MARKER_VALUE_REAL  ? json_real(value->real)
                                                                : json_string(value->text));
    }
    return object;
}

static json_t *marker_flows(const struct row *row, bool out)
{
    GArray *ends = row->profile->flow_ends;
    json_t *list = json_array();

    for (guint i = first_with(ends, offsetof(struct flow_end, marker), row->index);
         i < ends->len && g_array_index(ends, struct flow_end, i).marker == row->index; i++)
        if (g_array_index(ends, struct flow_end, i).out == out)
            json_array_append_new(
                list, json_sprintf("%016" PRIx64, g_array_index(ends, struct flow_end, i).flow));
    return list;
}

enum marker_column {
    MARKER_CATEGORY,
    MARKER_NAME,
    MARKER_DURATION,
    MARKER_UNFINISHED,
    MARKER_BUDGET,
    MARKER_WEIGHT,
    MARKER_DATA,
    MARKER_FLOWS_IN,
    MARKER_FLOWS_OUT,
};

static void marker_value(const struct row *row, int own_column, sqlite3_context *result)
{
    const struct marker *marker = &g_array_index(row->profile->markers, struct marker, row->index);
    const struct marker_site *site =
        &g_array_index(row->profile->marker_sites, struct marker_site, marker->site);

    if (own_column == MARKER_CATEGORY || own_column == MARKER_NAME) {
        give_text(result, own_column == MARKER_NAME ? site->name : site->category);
    } else if (own_column == MARKER_DURATION && !marker->instant) {
        sqlite3_result_int64(result, marker->duration_ns);
    } else if (own_column == MARKER_UNFINISHED) {
        sqlite3_result_int(result, marker->unfinished);
    } else if (own_column == MARKER_BUDGET && marker->budget_ns) {
        sqlite3_result_int64(result, marker->budget_ns);
    } else if (own_column == MARKER_WEIGHT) {
        sqlite3_result_int64(result, marker->weight);
    } else if (own_column >= MARKER_DATA) {
        g_autofree char *text = json_to_text(
            own_column == MARKER_DATA ? marker_data(row)
                                      : marker_flows(row, own_column == MARKER_FLOWS_OUT));

        give_text(result, text);
    }
}

const struct row_kind marker_rows = {
    .name = "markers",
    .own_columns = "category TEXT, name TEXT, duration INTEGER, unfinished INTEGER, budget INTEGER,"
                   " weight INTEGER, data TEXT, flows_in TEXT, flows_out TEXT",
    .parts = PARTS_MARKERS_OR_SKIP,
    .seek = seek_marker,
    .own_value = marker_value,
};

/* A selection renumbers threads, but takes or leaves together those that are alike. */
static uint64_t thread_identity(const struct row *row)
{
    if (row->thread == NO_THREAD)
        return 0;

    const struct thread *threads = &g_array_index(row->profile->threads, struct thread, 0);
    g_autoptr(GString) labels = g_string_new(NULL);
    g_autoptr(GString) others = g_string_new(NULL);
    uint64_t earlier_twins = 0;

    labels_pack(&threads[row->thread].labels, labels);
    for (uint32_t i = 0; i < row->thread; i++) {
        if (threads[i].id == threads[row->thread].id) {
            labels_pack(&threads[i].labels, g_string_truncate(others, 0));
            earlier_twins += g_string_equal(labels, others);
        }
    }
    return earlier_twins << 32 | threads[row->thread].id;
}

int64_t row_id(const struct row *row)
{
    const struct profile *profile = row->profile;
    const struct lane *lane = row->samples;
    size_t first = lane || row->thread == NO_THREAD
                       ? 0
                       : first_with(profile->markers, offsetof(struct marker, thread), row->thread);
    uint64_t place[] = {thread_identity(row), row->column, row->index - first, lane && lane->timed};
    g_autoptr(GString) key = g_string_new_len((const char *)place, sizeof place);

    g_string_append_len(key, (const char *)&profile->id, sizeof profile->id);
    g_string_append(key, label_value(row, "product"));
    labels_pack(row->labels, key);
    for (size_t i = 0; lane && i < lane->column_count; i++) {
        const struct metric *metric = profile_metric_of(profile, &lane->columns[i]);

        g_string_append_printf(key, "\n%s\n%s", metric->name, metric->unit);
    }
    return (int64_t)XXH3_64bits(key->str, key->len);
}
