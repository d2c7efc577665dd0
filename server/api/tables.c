/* Answers that are rows: stacks, functions and source lines. */
#include "server/api/queries.h"

#include "server/query/ranking.h"

#include <string.h>

#define DEFAULT_ROWS 1000
/* Frames in one reply, each of which takes 8 bytes, and then its name's length as text. */
#define MAX_REPLY_FRAMES 20000000

/* By name from the innermost frame out, so that equal values come in one order from every store. */
static int compare_stacks(uint32_t left, uint32_t right, const void *context)
{
    const struct call_tree *tree = context;
    int order = 0;

    while (left != right && left != ROOT_NODE && right != ROOT_NODE && order == 0) {
        order = strcmp(call_tree_frame_of(tree, left)->name, call_tree_frame_of(tree, right)->name);
        left = tree->nodes[left].parent;
        right = tree->nodes[right].parent;
    }
    return order ?: (left != ROOT_NODE) - (right != ROOT_NODE);
}

static json_t *reply_stack(const struct call_tree *tree, const GArray *frames, json_t **names)
{
    json_t *stack = json_array();

    for (guint i = 0; i < frames->len; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);

        names[frame] = names[frame] ?: json_string_nocheck(tree->frames[frame].name);
        json_array_append(stack, names[frame]);
    }
    return stack;
}

static json_t *reply_stacks(const struct sum *sum, const GArray *nodes)
{
    g_autofree json_t **names = g_new0(json_t *, sum->tree->frame_count + 1);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    json_auto_t *stacks = json_array();
    size_t frame_count = 0;

    for (guint i = 0; i < nodes->len && frame_count <= MAX_REPLY_FRAMES; i++) {
        uint32_t node = g_array_index(nodes, uint32_t, i);

        call_tree_stack(sum->tree, node, frames);
        frame_count += frames->len;
        json_array_append_new(stacks,
                              json_pack("{so sI}", "frames", reply_stack(sum->tree, frames, names),
                                        "value", (json_int_t)sum->self[node]));
    }
    for (uint32_t frame = 0; frame < sum->tree->frame_count; frame++)
        json_decref(names[frame]);
    return frame_count <= MAX_REPLY_FRAMES ? json_incref(stacks) : NULL;
}

bool answer_callstacks(const struct question *question, const struct api_request *request,
                       struct api_reply *reply, GError **error)
{
    size_t limit = DEFAULT_ROWS;
    size_t count = 0;
    g_autoptr(Sum) sum =
        request_limit(request, &limit, error) ? question_sum(question, error) : NULL;

    if (!sum)
        return false;

    g_autoptr(GArray) nodes =
        rank_largest(sum->self, sum->tree->node_count, limit, compare_stacks, sum->tree, &count);
    json_t *stacks = reply_stacks(sum, nodes);

    if (!stacks)
        return refuse(error, ERROR_UNPROCESSABLE,
                      "those stacks have over %d frames; set a limit, or export them as pprof",
                      MAX_REPLY_FRAMES);
    reply->json = reply_sum_head(sum);
    json_object_set_new(reply->json, "count", json_integer(count));
    json_object_set_new(reply->json, "callstacks", stacks);
    return true;
}

struct frame_table {
    const struct call_tree *tree;
    struct frame_value *values;
};

static int compare_frames(uint32_t left, uint32_t right, const void *context)
{
    const struct frame_table *table = context;
    const struct frame *a = &table->tree->frames[left];
    const struct frame *b = &table->tree->frames[right];

    if (table->values[left].total != table->values[right].total)
        return table->values[left].total > table->values[right].total ? -1 : 1;
    return strcmp(a->name, b->name) ?: g_strcmp0(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line)
           ?: strcmp(table->tree->modules[a->module].name, table->tree->modules[b->module].name);
}

static json_t *reply_frame(const struct frame_table *table, uint32_t index)
{
    const struct frame *frame = &table->tree->frames[index];

    return json_pack("{ss sI sI ss* ss* so*}", "name", frame->name, "self",
                     (json_int_t)table->values[index].self, "total",
                     (json_int_t)table->values[index].total, "module",
                     frame->module != NO_MODULE ? table->tree->modules[frame->module].name : NULL,
                     "file", frame->file, "line", frame->line ? json_integer(frame->line) : NULL);
}

/* The sum's head, and as `member` its largest frames, or only those of one function. */
static json_t *reply_frames(const struct sum *sum, const char *member, const char *function,
                            bool by_total, size_t limit)
{
    g_autofree struct frame_value *values = call_tree_frame_values(sum->tree, sum->self);
    g_autofree int64_t *keys = g_new0(int64_t, sum->tree->frame_count + 1);
    struct frame_table table = {sum->tree, values};
    json_t *head = reply_sum_head(sum);
    json_t *rows = json_array();
    size_t count = 0;

    /* The one added ranks frames that have no value of their own, too. */
    for (uint32_t frame = 0; frame < sum->tree->frame_count; frame++)
        if (values[frame].total &&
            (!function || strcmp(function, sum->tree->frames[frame].name) == 0))
            keys[frame] = by_total ? values[frame].total : values[frame].self + 1;

    g_autoptr(GArray) ranked =
        rank_largest(keys, sum->tree->frame_count, limit, compare_frames, &table, &count);

    for (guint i = 0; i < ranked->len; i++)
        json_array_append_new(rows, reply_frame(&table, g_array_index(ranked, uint32_t, i)));
    json_object_set_new(head, "count", json_integer(count));
    json_object_set_new(head, member, rows);
    return head;
}

bool answer_functions(const struct question *question, const struct api_request *request,
                      struct api_reply *reply, GError **error)
{
    static const char *const keys[] = {"self", "total", NULL};
    size_t limit = DEFAULT_ROWS;
    int by_total = false;

    if (!request_limit(request, &limit, error) ||
        !request_choice(request, "sort", keys, &by_total, error))
        return false;

    g_autoptr(Sum) sum = question_sum(question, error);

    reply->json = sum ? reply_frames(sum, "functions", NULL, by_total, limit) : NULL;
    return sum;
}

bool answer_lines(const struct question *question, const struct api_request *request,
                  struct api_reply *reply, GError **error)
{
    struct reshaping reshaping = {.focus = request_text(request, "function"),
                                  .frames_by = FRAMES_BY_LINE};
    size_t limit = DEFAULT_ROWS;

    if (!reshaping.focus)
        return refuse(error, ERROR_BAD_INPUT, "lines needs a function");

    g_autoptr(Sum) sum =
        request_limit(request, &limit, error)
            ? query_sum(question->snapshot, &question->selection, &reshaping, error)
            : NULL;

    if (!sum)
        return false;
    reply->json = reply_frames(sum, "lines", reshaping.focus, true, limit);
    json_object_set_new(reply->json, "function", json_string(reshaping.focus));
    return true;
}
