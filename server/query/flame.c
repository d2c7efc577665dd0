#include "server/query/flame.h"

#include "server/query/ranking.h"

#include <libdeflate.h>
#include <string.h>

bool path_step_takes(const struct path_step *step, const char *name)
{
    return step->name ? strcmp(step->name, name) == 0
                      : step->checksum == libdeflate_crc32(0, name, strlen(name));
}

uint32_t flame_follow(const struct call_tree *tree, const int64_t *totals,
                      const struct path_step *path, size_t length)
{
    if (length == 0)
        return ROOT_NODE;

    /* For a node on the path, one more than the steps that lead to it. */
    g_autofree uint32_t *progress = g_new0(uint32_t, tree->node_count);
    uint32_t found = NO_NODE;

    progress[ROOT_NODE] = 1;
    for (uint32_t node = 1; node < tree->node_count; node++) {
        uint32_t step = progress[tree->nodes[node].parent];

        if (!step || !totals[node] ||
            !path_step_takes(&path[step - 1], call_tree_frame_of(tree, node)->name))
            continue;
        if (step < length)
            progress[node] = step + 1;
        else if (found == NO_NODE || totals[node] > totals[found])
            found = node;
    }
    return found;
}

/* A parent ranks before its children, being no smaller and having a lower number. */
static GArray *largest_under(const struct call_tree *tree, const int64_t *totals, uint32_t top,
                             size_t limit)
{
    if (top == ROOT_NODE)
        return rank_largest(totals, tree->node_count, limit, NULL, NULL, NULL);

    g_autofree int64_t *inside = g_new0(int64_t, tree->node_count);

    inside[top] = totals[top];
    for (uint32_t node = top + 1; node < tree->node_count; node++)
        if (inside[tree->nodes[node].parent])
            inside[node] = totals[node];
    return rank_largest(inside, tree->node_count, limit, NULL, NULL, NULL);
}

GArray *flame_rows(const struct call_tree *tree, const int64_t *totals, uint32_t top, size_t limit)
{
    g_autoptr(GArray) ranked = largest_under(tree, totals, top, limit);

    if (ranked->len == 0)
        g_array_append_val(ranked, top);

    /* The kept nodes as a tree of their own, numbered by rank. */
    g_autofree uint32_t *ranks = g_new(uint32_t, tree->node_count);
    g_autofree struct node *kept = g_new0(struct node, ranked->len);
    g_autofree uint32_t *sizes = g_new0(uint32_t, ranked->len);
    g_autofree int32_t *row_of = g_new(int32_t, ranked->len);
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct flame_row), ranked->len);

    for (uint32_t rank = 0; rank < ranked->len; rank++) {
        uint32_t node = g_array_index(ranked, uint32_t, rank);

        ranks[node] = rank;
        kept[rank].parent = rank ? ranks[tree->nodes[node].parent] : 0;
    }

    g_autofree uint32_t *order = depth_first_order(kept, ranked->len, sizes);

    for (uint32_t place = 0; place < ranked->len; place++) {
        uint32_t rank = order[place];
        struct flame_row row = {g_array_index(ranked, uint32_t, rank),
                                place ? row_of[kept[rank].parent] : -1};

        row_of[rank] = place;
        g_array_append_val(rows, row);
    }
    return rows;
}
