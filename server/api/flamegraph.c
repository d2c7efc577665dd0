#include "server/api/queries.h"

#include "server/api/name_table.h"
#include "server/query/flame.h"

#define DEFAULT_NODES 4096

struct drawing {
    const struct sum *sum;
    int64_t *totals;
    int64_t *blocked_totals; /* or NULL */
    struct name_table names;
};

static json_t *reply_rows(struct drawing *drawing, const GArray *rows)
{
    json_t *parents = json_array();
    json_t *names = json_array();
    json_t *selves = json_array();
    json_t *totals = json_array();
    json_t *blocked = drawing->blocked_totals ? json_array() : NULL;

    for (guint i = 0; i < rows->len; i++) {
        struct flame_row row = g_array_index(rows, struct flame_row, i);

        json_array_append_new(parents, json_integer(row.parent));
        json_array_append_new(names, name_table_index(&drawing->names, row.node));
        json_array_append_new(selves, json_integer(drawing->sum->self[row.node]));
        json_array_append_new(totals, json_integer(drawing->totals[row.node]));
        if (blocked)
            json_array_append_new(blocked, json_integer(drawing->blocked_totals[row.node]));
    }
    return json_pack("{so so so so so*}", "parent", parents, "name", names, "self", selves, "total",
                     totals, "blocked", blocked);
}

/* From the root down to the node's parent. */
static GArray *ancestors_of(const struct call_tree *tree, uint32_t node)
{
    guint depth = 0;

    for (uint32_t at = node; at != ROOT_NODE; at = tree->nodes[at].parent)
        depth++;

    GArray *rows = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct flame_row)), depth);

    while (depth-- > 0) {
        node = tree->nodes[node].parent;
        g_array_index(rows, struct flame_row, depth) = (struct flame_row){node, (int32_t)depth - 1};
    }
    return rows;
}

/* The steps point into the JSON. */
static bool read_path(const json_t *path, struct path_step *steps, GError **error)
{
    bool valid = json_is_array(path);

    for (size_t i = 0; i < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i);

        steps[i] = (struct path_step){json_string_value(step), json_integer_value(step)};
        valid &= json_is_string(step) || json_is_integer(step);
    }
    return valid || refuse(error, ERROR_BAD_INPUT,
                           "path takes a JSON array of names, such as [\"main\",\"load\"]");
}

bool answer_flamegraph(const struct question *question, const struct api_request *request,
                       struct api_reply *reply, GError **error)
{
    json_auto_t *path = json_loads(request_text(request, "path") ?: "[]", 0, NULL);
    g_autofree struct path_step *steps = g_new(struct path_step, json_array_size(path) + 1);
    struct view view = {steps, json_array_size(path), DEFAULT_NODES};
    struct reshaping reshaping = question->reshaping;

    if (!read_path(path, steps, error) || !request_limit(request, &view.nodes, error))
        return false;
    reshaping.split_wall = true;
    reshaping.view = view.nodes == SIZE_MAX ? NULL : &view;

    g_autoptr(Sum) sum = query_sum(question->snapshot, &question->selection, &reshaping, error);

    if (!sum)
        return false;

    g_autofree int64_t *totals = call_tree_totals(sum->tree, sum->self);
    g_autofree int64_t *blocked_totals =
        sum->blocked ? call_tree_totals(sum->tree, sum->blocked) : NULL;
    struct drawing drawing = {.sum = sum, .totals = totals, .blocked_totals = blocked_totals};
    uint32_t top = flame_follow(sum->tree, totals, steps, view.path_length);

    if (top == NO_NODE)
        return refuse(error, ERROR_NOT_FOUND, "no selected stack starts with that path");

    g_autoptr(GArray) rows = flame_rows(sum->tree, totals, top, view.nodes);
    g_autoptr(GArray) ancestors = ancestors_of(sum->tree, top);

    name_table_init(&drawing.names, sum->tree);
    reply->json = reply_sum_head(sum);
    json_object_set_new(reply->json, "nodes", reply_rows(&drawing, rows));
    json_object_set_new(reply->json, "ancestors", reply_rows(&drawing, ancestors));
    json_object_set_new(reply->json, "names", name_table_finish(&drawing.names));
    return true;
}
