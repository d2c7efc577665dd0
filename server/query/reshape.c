#include "server/query/reshape.h"

#include <string.h>

/* Inverted stacks share little, so their tree can be far larger than the one it came from. At
 * about 35 bytes a node, this is most of what a query may take. */
#define MAX_INVERTED_NODES 6000000
#define MAX_INVERSION_STEPS 500000000

enum grouping reshaping_grouping(const struct reshaping *reshaping)
{
    if (reshaping->frames_by == FRAMES_BY_LINE)
        return GROUP_BY_LINE;
    return reshaping->frames_by == FRAMES_BY_NAME && !reshaping->hide_modules ? GROUP_BY_NAME
                                                                              : GROUP_BY_FUNCTION;
}

struct frame_fate {
    uint32_t frame; /* in the new tree */
    bool hidden;
    bool focused;
};

struct reshaper {
    const struct reshaping *reshaping;
    const struct call_tree *from;
    struct call_tree *to;
    struct frame_fate *fates;
    uint32_t *targets; /* by old node: the new one that gets its value, or NO_NODE */
};

static uint32_t regrouped_frame(const struct reshaper *reshaper, const struct frame *frame)
{
    const struct module *module = &reshaper->from->modules[frame->module];
    struct frame copy = *frame;

    if (reshaper->reshaping->frames_by == FRAMES_BY_NAME)
        copy = (struct frame){.name = frame->name, .unresolved = frame->unresolved};
    else if (reshaper->reshaping->frames_by != FRAMES_BY_MODULE)
        copy.module = call_tree_module(reshaper->to, module);
    else if (frame->module != NO_MODULE)
        copy = (struct frame){.name = module->name};
    else
        copy = (struct frame){.name = frame->name[0] == '[' ? frame->name : "[no module]"};
    return call_tree_frame(reshaper->to, &copy);
}

static void decide_fates(struct reshaper *reshaper)
{
    const struct reshaping *reshaping = reshaper->reshaping;

    for (uint32_t i = 0; i < reshaper->from->frame_count; i++) {
        const struct frame *frame = &reshaper->from->frames[i];
        struct frame_fate *fate = &reshaper->fates[i];

        fate->hidden =
            (reshaping->hide && pattern_matches(reshaping->hide, frame->name)) ||
            (reshaping->hide_modules && frame->module != NO_MODULE &&
             pattern_matches(reshaping->hide_modules, reshaper->from->modules[frame->module].name));
        fate->focused =
            !fate->hidden && reshaping->focus && strcmp(reshaping->focus, frame->name) == 0;
        fate->frame = fate->hidden ? 0 : regrouped_frame(reshaper, frame);
    }
}

/* The new node for an old node's frame, called from `parent`. */
static uint32_t extend(const struct reshaper *reshaper, uint32_t parent, uint32_t old_node)
{
    const struct frame_fate *fate = &reshaper->fates[reshaper->from->nodes[old_node].frame];
    bool within_module = reshaper->reshaping->frames_by == FRAMES_BY_MODULE &&
                         parent != ROOT_NODE && reshaper->to->nodes[parent].frame == fate->frame;

    return fate->hidden || within_module ? parent
                                         : call_tree_child(reshaper->to, parent, fate->frame);
}

static bool is_focused(const struct reshaper *reshaper, uint32_t node)
{
    return reshaper->fates[reshaper->from->nodes[node].frame].focused;
}

static void target_downwards(struct reshaper *reshaper)
{
    reshaper->targets[ROOT_NODE] = reshaper->reshaping->focus ? NO_NODE : ROOT_NODE;
    for (uint32_t node = 1; node < reshaper->from->node_count; node++) {
        uint32_t parent = reshaper->targets[reshaper->from->nodes[node].parent];

        if (parent == NO_NODE && is_focused(reshaper, node))
            parent = ROOT_NODE;
        reshaper->targets[node] = parent == NO_NODE ? NO_NODE : extend(reshaper, parent, node);
    }
}

static bool target_upwards(struct reshaper *reshaper, const int64_t *self, GError **error)
{
    const struct call_tree *from = reshaper->from;
    /* By old node: where its inverted stack starts, and for such a start, that stack once made. */
    g_autofree uint32_t *starts = g_new0(uint32_t, from->node_count);
    g_autofree uint32_t *inverted = g_new0(uint32_t, from->node_count);
    size_t steps = 0;

    reshaper->targets[ROOT_NODE] = NO_NODE;
    for (uint32_t node = 1; node < from->node_count; node++) {
        uint32_t start = !reshaper->reshaping->focus || is_focused(reshaper, node)
                             ? node
                             : starts[from->nodes[node].parent];

        starts[node] = start;
        reshaper->targets[node] = NO_NODE;
        if (start == ROOT_NODE || self[node] == 0)
            continue;
        for (uint32_t at = inverted[start] ? ROOT_NODE : start; at != ROOT_NODE;
             at = from->nodes[at].parent, steps++)
            inverted[start] = extend(reshaper, inverted[start], at);
        reshaper->targets[node] = inverted[start];
        if (reshaper->to->node_count > MAX_INVERTED_NODES || steps > MAX_INVERSION_STEPS)
            return refuse(
                error, ERROR_UNPROCESSABLE,
                "too many distinct stacks to invert; focus on a function, or select less");
    }
    return true;
}

static void move_values(const struct reshaper *reshaper, int64_t **values)
{
    g_autofree int64_t *old = *values;

    *values = old ? g_new0(int64_t, reshaper->to->node_count) : NULL;
    for (uint32_t node = 0; old && node < reshaper->from->node_count; node++)
        if (reshaper->targets[node] != NO_NODE)
            (*values)[reshaper->targets[node]] += old[node];
}

bool reshape(struct sum *sum, const struct reshaping *reshaping, GError **error)
{
    if (!reshaping->hide && !reshaping->hide_modules && !reshaping->focus && !reshaping->invert &&
        reshaping->frames_by != FRAMES_BY_MODULE)
        return true;

    g_autoptr(CallTree) from = sum->tree;
    g_autofree struct frame_fate *fates = g_new(struct frame_fate, from->frame_count + 1);
    g_autofree uint32_t *targets = g_new(uint32_t, from->node_count);
    struct reshaper reshaper = {reshaping, from, sum->tree = call_tree_new(), fates, targets};

    decide_fates(&reshaper);
    if (!pattern_check(reshaping->hide, error) || !pattern_check(reshaping->hide_modules, error))
        return false;
    if (!reshaping->invert)
        target_downwards(&reshaper);
    else if (!target_upwards(&reshaper, sum->self, error))
        return false;
    for (uint32_t node = 0; node < from->node_count; node++)
        if (targets[node] == ROOT_NODE && sum->self[node])
            targets[node] = call_tree_named_child(sum->tree, ROOT_NODE, FRAME_HIDDEN);
    move_values(&reshaper, &sum->self);
    move_values(&reshaper, &sum->blocked);
    return true;
}
