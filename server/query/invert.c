/* Inverted stacks share little, so the whole inverted tree can be twenty times the size of the one
 * that it came from. It is therefore grown from the root, a node at a time: each node has a run of
 * strands, which expanding it sorts by their next frame. */
#include "server/query/invert.h"

#include "server/query/flame.h"

/* At about 40 bytes a node, this is most of what a query may take. */
#define MAX_INVERTED_NODES 6000000
#define MAX_INVERSION_STEPS 500000000

/* A stack of the old tree, followed outwards as far as the node that holds it. */
struct strand {
    uint32_t origin;
    uint32_t next;
};

struct branch {
    uint32_t first; /* its strands */
    uint32_t count;
    int64_t total;
};

struct inversion {
    const struct sum *from;
    struct call_tree *tree;
    GArray *branches; /* by node */
    struct strand *strands;
    struct strand *sorted;
    uint32_t *children; /* by frame: the latest node that was made for it */
    size_t steps;
};

static struct branch *branch_of(const struct inversion *inversion, uint32_t node)
{
    return &g_array_index(inversion->branches, struct branch, node);
}

static void inversion_init(struct inversion *inversion, const struct sum *sum)
{
    struct call_tree *old = sum->tree;
    struct branch root = {0};

    *inversion = (struct inversion){
        .from = sum,
        .tree = call_tree_new_borrowing(old),
        .branches = g_array_new(FALSE, TRUE, sizeof(struct branch)),
        .strands = g_new0(struct strand, old->node_count),
        .sorted = g_new0(struct strand, old->node_count),
        .children = g_new0(uint32_t, old->frame_count + 1),
    };
    for (uint32_t module = 1; module < old->module_count; module++)
        call_tree_append_module(inversion->tree, &old->modules[module]);
    for (uint32_t frame = 0; frame < old->frame_count; frame++)
        call_tree_append_frame(inversion->tree, &old->frames[frame]);
    for (uint32_t node = 1; node < old->node_count; node++)
        if (sum->self[node])
            inversion->strands[root.count++] = (struct strand){node, node};
    g_array_append_val(inversion->branches, root);
}

/* Makes the node's children, and leaves it only the strands that end in it. */
static void expand(struct inversion *inversion, uint32_t node)
{
    const struct node *old = inversion->from->tree->nodes;
    struct branch whole = *branch_of(inversion, node);
    struct strand *strands = inversion->strands + whole.first;
    uint32_t first_child = inversion->tree->node_count;
    uint32_t ending = 0;

    for (uint32_t i = 0; i < whole.count; i++) {
        struct strand strand = strands[i];
        uint32_t *child = &inversion->children[old[strand.next].frame];

        if (strand.next == ROOT_NODE) {
            strands[ending++] = strand;
            continue;
        }
        if (*child < first_child) {
            *child = call_tree_append_node(inversion->tree, node, old[strand.next].frame);
            g_array_set_size(inversion->branches, *child + 1);
        }
        branch_of(inversion, *child)->count++;
        branch_of(inversion, *child)->total += inversion->from->self[strand.origin];
        inversion->sorted[i - ending] = strand;
    }
    branch_of(inversion, node)->count = ending;
    for (uint32_t child = first_child, place = whole.first + ending;
         child < inversion->tree->node_count; child++) {
        branch_of(inversion, child)->first = place;
        place += branch_of(inversion, child)->count;
        branch_of(inversion, child)->count = 0;
    }
    for (uint32_t i = 0; i < whole.count - ending; i++) {
        struct strand strand = inversion->sorted[i];
        struct branch *child = branch_of(inversion, inversion->children[old[strand.next].frame]);

        strand.next = old[strand.next].parent;
        inversion->strands[child->first + child->count++] = strand;
    }
    inversion->steps += whole.count;
}

static bool is_within_limits(const struct inversion *inversion)
{
    return inversion->tree->node_count <= MAX_INVERTED_NODES &&
           inversion->steps <= MAX_INVERSION_STEPS;
}

/* Expands the way to the path's end, and returns the node that flame_follow() will. */
static uint32_t follow(struct inversion *inversion, const struct view *view)
{
    uint32_t first = ROOT_NODE;
    uint32_t found = view->path_length ? NO_NODE : ROOT_NODE;

    for (size_t step = 0; step <= view->path_length && is_within_limits(inversion); step++) {
        uint32_t end = inversion->tree->node_count;

        for (uint32_t node = first; node < end; node++) {
            if (step && !path_step_takes(&view->path[step - 1],
                                         call_tree_frame_of(inversion->tree, node)->name))
                continue;
            if (step < view->path_length)
                expand(inversion, node);
            else if (found == NO_NODE ||
                     branch_of(inversion, node)->total > branch_of(inversion, found)->total)
                found = node;
        }
        first = end;
    }
    return found;
}

/* The order of rank_largest(), in which no node comes before its parent. */
static int compare_nodes(const void *left, const void *right, void *inversion)
{
    int64_t a = branch_of(inversion, GPOINTER_TO_UINT(left))->total;
    int64_t b = branch_of(inversion, GPOINTER_TO_UINT(right))->total;

    return a != b ? (a < b) - (a > b) : (left > right) - (left < right);
}

static void expand_largest(struct inversion *inversion, uint32_t top, size_t limit)
{
    g_autoptr(GTree) waiting = g_tree_new_with_data(compare_nodes, inversion);

    g_tree_insert(waiting, GUINT_TO_POINTER(top), NULL);
    while (limit-- > 0 && g_tree_nnodes(waiting) && is_within_limits(inversion)) {
        void *largest = g_tree_node_key(g_tree_node_first(waiting));
        uint32_t child = inversion->tree->node_count;

        g_tree_remove(waiting, largest);
        expand(inversion, GPOINTER_TO_UINT(largest));
        for (; child < inversion->tree->node_count; child++)
            g_tree_insert(waiting, GUINT_TO_POINTER(child), NULL);
    }
}

/* Takes values by old node, or NULL, and gives them by new node. */
static int64_t *gather(const struct inversion *inversion, int64_t *old)
{
    int64_t *values = old ? g_new0(int64_t, inversion->tree->node_count) : NULL;

    for (uint32_t node = 0; old && node < inversion->tree->node_count; node++) {
        const struct branch *branch = branch_of(inversion, node);

        for (uint32_t i = 0; i < branch->count; i++)
            values[node] += old[inversion->strands[branch->first + i].origin];
    }
    g_free(old);
    return values;
}

bool invert(struct sum *sum, const struct view *view, GError **error)
{
    struct inversion inversion;

    inversion_init(&inversion, sum);

    uint32_t top = view ? follow(&inversion, view) : NO_NODE;

    if (top != NO_NODE)
        expand_largest(&inversion, top, view->nodes);
    for (uint32_t node = 0;
         !view && node < inversion.tree->node_count && is_within_limits(&inversion); node++)
        expand(&inversion, node);
    sum->self = gather(&inversion, sum->self);
    sum->blocked = gather(&inversion, sum->blocked);
    call_tree_unref(sum->tree);
    sum->tree = inversion.tree;
    g_array_unref(inversion.branches);
    g_free(inversion.strands);
    g_free(inversion.sorted);
    g_free(inversion.children);
    return is_within_limits(&inversion) ||
           refuse(error, ERROR_UNPROCESSABLE,
                  "too many distinct stacks to invert; focus on a function, or select less");
}
