#include "server/query/reshape.h"

#include "server/profile/function_name.h"
#include "server/query/invert.h"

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
        struct frame frame = reshaper->from->frames[i];
        struct frame_fate *fate = &reshaper->fates[i];

        fate->hidden =
            (reshaping->hide && pattern_matches(reshaping->hide, frame.name)) ||
            (reshaping->hide_modules && frame.module != NO_MODULE &&
             pattern_matches(reshaping->hide_modules, reshaper->from->modules[frame.module].name));
        fate->focused =
            !fate->hidden && reshaping->focus && function_is_meant(reshaping->focus, frame.name);
        /* The instances that an outline stands for become one function. */
        if (fate->focused)
            frame.name = reshaping->focus;
        fate->frame = fate->hidden ? 0 : regrouped_frame(reshaper, &frame);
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

/* With `from_focus`, stacks start at the outermost call of the function, or are left out. */
static void target_all(struct reshaper *reshaper, bool from_focus)
{
    reshaper->targets[ROOT_NODE] = from_focus ? NO_NODE : ROOT_NODE;
    for (uint32_t node = 1; node < reshaper->from->node_count; node++) {
        uint32_t parent = reshaper->targets[reshaper->from->nodes[node].parent];

        if (parent == NO_NODE && is_focused(reshaper, node))
            parent = ROOT_NODE;
        reshaper->targets[node] = parent == NO_NODE ? NO_NODE : extend(reshaper, parent, node);
    }
}

/* Stacks end at the innermost call of the function, or are left out. */
static void target_until_focus(struct reshaper *reshaper)
{
    const struct node *nodes = reshaper->from->nodes;
    g_autofree bool *leads_there = g_new0(bool, reshaper->from->node_count);

    for (uint32_t node = reshaper->from->node_count - 1; node != ROOT_NODE; node--) {
        leads_there[node] |= is_focused(reshaper, node);
        leads_there[nodes[node].parent] |= leads_there[node];
    }
    reshaper->targets[ROOT_NODE] = ROOT_NODE;
    for (uint32_t node = 1; node < reshaper->from->node_count; node++)
        if (leads_there[node])
            reshaper->targets[node] = extend(reshaper, reshaper->targets[nodes[node].parent], node);
    reshaper->targets[ROOT_NODE] = NO_NODE;
    for (uint32_t node = 1; node < reshaper->from->node_count; node++)
        if (!is_focused(reshaper, node))
            reshaper->targets[node] = reshaper->targets[nodes[node].parent];
}

static void move_values(const struct reshaper *reshaper, int64_t **values)
{
    g_autofree int64_t *old = *values;

    *values = old ? g_new0(int64_t, reshaper->to->node_count) : NULL;
    for (uint32_t node = 0; old && node < reshaper->from->node_count; node++)
        if (reshaper->targets[node] != NO_NODE)
            (*values)[reshaper->targets[node]] += old[node];
}

static bool rewrite(struct sum *sum, const struct reshaping *reshaping, GError **error)
{
    g_autoptr(CallTree) from = sum->tree;
    g_autofree struct frame_fate *fates = g_new0(struct frame_fate, from->frame_count + 1);
    g_autofree uint32_t *targets = g_new(uint32_t, from->node_count);
    struct reshaper reshaper = {reshaping, from, sum->tree = call_tree_new(), fates, targets};

    decide_fates(&reshaper);
    if (!pattern_check(reshaping->hide, error) || !pattern_check(reshaping->hide_modules, error))
        return false;
    if (reshaping->invert && reshaping->focus)
        target_until_focus(&reshaper);
    else
        target_all(&reshaper, reshaping->focus);
    for (uint32_t node = 0; node < from->node_count; node++)
        if (targets[node] == ROOT_NODE && sum->self[node])
            targets[node] = call_tree_named_child(sum->tree, ROOT_NODE, FRAME_HIDDEN);
    move_values(&reshaper, &sum->self);
    move_values(&reshaper, &sum->blocked);
    return true;
}

bool reshape(struct sum *sum, const struct reshaping *reshaping, GError **error)
{
    bool rewrites = reshaping->hide || reshaping->hide_modules || reshaping->focus ||
                    reshaping->frames_by == FRAMES_BY_MODULE;

    return (!rewrites || rewrite(sum, reshaping, error)) &&
           (!reshaping->invert || invert(sum, reshaping->view, error));
}
