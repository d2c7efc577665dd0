#include "server/formats/cpuprofile.h"
#include "server/formats/json_walk.h"

/* A data: URL holds a whole script. */
#define MAX_URL_BYTES 4096
/* What each takes here, and later while the profile is made of it. */
#define V8_NODE_BYTES 128
#define V8_SAMPLE_BYTES (SAMPLE_BYTES + 48)
#define V8_NUMBER_BYTES 16

enum place {
    AT_FILE = 1,
    AT_NODES,
    AT_NODE,
    AT_CALL_FRAME,
    AT_CHILD_IDS,
    AT_CHILD_ID,
    AT_OLD_NODE,
    AT_OLD_CHILDREN,
    AT_ID,
    AT_PARENT,
    AT_HITS,
    AT_NAME,
    AT_URL,
    AT_LINE_FROM_0,
    AT_LINE_FROM_1,
    AT_START,
    AT_END,
    AT_SAMPLES,
    AT_SAMPLE,
    AT_DELTAS,
    AT_DELTA,
    AT_TIMESTAMPS,
    AT_TIMESTAMP,
};

static const struct json_rule rules[] = {
    {AT_NODE, "id", KIND_INTEGER, AT_ID},
    {AT_NODE, "callFrame", KIND_OBJECT, AT_CALL_FRAME},
    {AT_NODE, "hitCount", KIND_INTEGER, AT_HITS},
    {AT_NODE, "children", KIND_ARRAY, AT_CHILD_IDS},
    {AT_NODE, "parent", KIND_INTEGER, AT_PARENT},
    {AT_CALL_FRAME, "functionName", KIND_TEXT, AT_NAME},
    {AT_CALL_FRAME, "url", KIND_TEXT, AT_URL},
    {AT_CALL_FRAME, "lineNumber", KIND_DETAIL, AT_LINE_FROM_0},
    {AT_CHILD_IDS, NULL, KIND_INTEGER, AT_CHILD_ID},
    /* DevTools also takes a flat list of nodes in the old manner. */
    {AT_NODE, "functionName", KIND_TEXT, AT_NAME},
    {AT_NODE, "url", KIND_TEXT, AT_URL},
    {AT_NODE, "lineNumber", KIND_DETAIL, AT_LINE_FROM_1},

    {AT_OLD_NODE, "id", KIND_INTEGER, AT_ID},
    {AT_OLD_NODE, "hitCount", KIND_INTEGER, AT_HITS},
    {AT_OLD_NODE, "functionName", KIND_TEXT, AT_NAME},
    {AT_OLD_NODE, "url", KIND_TEXT, AT_URL},
    {AT_OLD_NODE, "lineNumber", KIND_DETAIL, AT_LINE_FROM_1},
    {AT_OLD_NODE, "callFrame", KIND_OBJECT, AT_CALL_FRAME},
    {AT_OLD_NODE, "children", KIND_ARRAY, AT_OLD_CHILDREN},
    {AT_OLD_CHILDREN, NULL, KIND_OBJECT, AT_OLD_NODE},

    {JSON_DOCUMENT, NULL, KIND_OBJECT, AT_FILE},
    {AT_FILE, "nodes", KIND_ARRAY, AT_NODES},
    {AT_FILE, "head", KIND_OBJECT, AT_OLD_NODE},
    {AT_FILE, "startTime", KIND_NUMBER, AT_START},
    {AT_FILE, "endTime", KIND_NUMBER, AT_END},
    {AT_FILE, "samples", KIND_ARRAY, AT_SAMPLES},
    {AT_FILE, "timeDeltas", KIND_ARRAY, AT_DELTAS},
    {AT_FILE, "timestamps", KIND_ARRAY, AT_TIMESTAMPS},
    {AT_NODES, NULL, KIND_OBJECT, AT_NODE},
    {AT_SAMPLES, NULL, KIND_INTEGER, AT_SAMPLE},
    {AT_DELTAS, NULL, KIND_NUMBER, AT_DELTA},
    {AT_TIMESTAMPS, NULL, KIND_NUMBER, AT_TIMESTAMP},
    {0},
};

/* A node whose object has not ended. Its text is at these places in parser.text, or else 0. */
struct open_node {
    uint32_t row;
    uint32_t line;
    size_t name, url;
    size_t text_length; /* when it began */
};

struct parser {
    struct input *input;
    struct v8_file *file;
    struct call_tree *tree;
    GArray *open; /* struct open_node */
    GString *text;
    GArray *timestamps;
    bool has_nodes;
};

static struct open_node *innermost(const struct parser *parser)
{
    return &g_array_index(parser->open, struct open_node, parser->open->len - 1);
}

static void begin_node(struct parser *parser, size_t offset)
{
    struct v8_node node = {V8_NO_ID, V8_NO_ID, .offset = offset,
                           .parent_row = parser->open->len ? innermost(parser)->row : V8_NO_ROW};
    struct open_node open = {.row = parser->file->nodes->len, .text_length = parser->text->len};

    g_array_append_val(parser->file->nodes, node);
    g_array_append_val(parser->open, open);
}

static bool hold_text(struct parser *parser, const char *text, size_t length, size_t *place,
                      GError **error)
{
    size_t room = parser->text->allocated_len;

    if (!check_name_length(length, error))
        return false;
    *place = parser->text->len;
    g_string_append_len(parser->text, text, (gssize)length);
    g_string_append_c(parser->text, 0);
    return input_spend(parser->input, parser->text->allocated_len - room, error);
}

static bool on_node_member(struct parser *parser, int place, const struct json_value *value,
                           GError **error)
{
    struct open_node *open = innermost(parser);
    struct v8_node *node = &g_array_index(parser->file->nodes, struct v8_node, open->row);

    switch (place) {
    case AT_ID:
        node->id = (int64_t)value->number;
        break;
    case AT_PARENT:
        node->parent_id = (int64_t)value->number;
        break;
    case AT_HITS:
        node->hits = (int64_t)value->number;
        parser->file->has_hits = true;
        return node->hits >= 0 || refuse(error, ERROR_BAD_INPUT, "a hitCount is negative");
    case AT_CHILD_ID:
        g_array_append_vals(parser->file->children,
                            &(struct v8_child){(int64_t)value->number, open->row}, 1);
        return input_spend(parser->input, V8_NUMBER_BYTES, error);
    case AT_NAME:
        return hold_text(parser, value->text.start, span_length(value->text), &open->name, error);
    case AT_URL:
        return hold_text(parser, value->text.start, MIN(span_length(value->text), MAX_URL_BYTES),
                         &open->url, error);
    case AT_LINE_FROM_0:
    case AT_LINE_FROM_1:
        open->line = (uint32_t)CLAMP(value->number + (place == AT_LINE_FROM_0), 0, UINT32_MAX);
        break;
    default:
        break;
    }
    return true;
}

static bool on_value(void *context, int place, const struct json_value *value, GError **error)
{
    struct parser *parser = context;
    struct v8_file *file = parser->file;

    if (place == AT_NODES || (place == AT_OLD_NODE && parser->open->len == 0)) {
        if (parser->has_nodes)
            return refuse(error, ERROR_BAD_INPUT, "it has a second tree of nodes");
        parser->has_nodes = true;
        file->old = place == AT_OLD_NODE;
    }
    switch (place) {
    case AT_NODE:
    case AT_OLD_NODE:
        begin_node(parser, value->offset);
        return input_spend_with_tree(parser->input, V8_NODE_BYTES, error);
    case AT_START:
        file->start = value->number;
        break;
    case AT_END:
        file->end = value->number;
        break;
    case AT_SAMPLES:
        file->samples_offset = value->offset;
        break;
    case AT_SAMPLE:
        g_array_append_vals(file->samples, &(int64_t){(int64_t)value->number}, 1);
        return input_spend(parser->input, V8_SAMPLE_BYTES, error);
    case AT_DELTA:
    case AT_TIMESTAMP:
        g_array_append_vals(place == AT_DELTA ? file->times : parser->timestamps, &value->number,
                            1);
        return input_spend(parser->input, V8_NUMBER_BYTES, error);
    default:
        return parser->open->len == 0 || on_node_member(parser, place, value, error);
    }
    return true;
}

static bool on_end(void *context, int place, G_GNUC_UNUSED GError **error)
{
    struct parser *parser = context;

    if (place != AT_NODE && place != AT_OLD_NODE)
        return true;

    const struct open_node *open = innermost(parser);
    const char *name = parser->text->str + open->name;
    const char *url = parser->text->str + open->url;
    struct frame frame = {.name = *name ? name : "(anonymous)"};

    if (*url) {
        frame.file = url;
        frame.line = open->line;
    }
    g_array_index(parser->file->nodes, struct v8_node, open->row).frame =
        call_tree_frame(parser->tree, &frame);
    g_string_truncate(parser->text, open->text_length);
    g_array_set_size(parser->open, parser->open->len - 1);
    return true;
}

bool v8_file_parse(struct input *input, struct call_tree *tree, struct v8_file *file,
                   GError **error)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct open_node));
    g_autoptr(GString) text = g_string_new_len("", 1);
    g_autoptr(GArray) timestamps = g_array_new(FALSE, FALSE, sizeof(double));
    struct parser parser = {input, file, tree, open, text, timestamps, false};

    file->nodes = g_array_new(FALSE, FALSE, sizeof(struct v8_node));
    file->children = g_array_new(FALSE, FALSE, sizeof(struct v8_child));
    file->samples = g_array_new(FALSE, FALSE, sizeof(int64_t));
    file->times = g_array_new(FALSE, FALSE, sizeof(double));
    if (!json_walk(input, &(struct json_walk){rules, on_value, on_end, &parser}, error))
        return false;
    if (file->old) {
        g_array_unref(file->times);
        file->times = g_steal_pointer(&timestamps);
    }
    return file->nodes->len > 0 ||
           refuse(
               error, ERROR_BAD_INPUT,
               "offset 0: this JSON has no \"nodes\" or \"head\", nor speedscope's \"profiles\"");
}

void v8_file_clear(struct v8_file *file)
{
    g_clear_pointer(&file->nodes, g_array_unref);
    g_clear_pointer(&file->children, g_array_unref);
    g_clear_pointer(&file->samples, g_array_unref);
    g_clear_pointer(&file->times, g_array_unref);
}
