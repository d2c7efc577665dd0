#include "server/query/missing.h"

#include <string.h>

static int compare_builds(const void *left, const void *right)
{
    const struct missing_build *a = left;
    const struct missing_build *b = right;

    if (a->value.self != b->value.self)
        return a->value.self < b->value.self ? 1 : -1;
    if (a->value.total != b->value.total)
        return a->value.total < b->value.total ? 1 : -1;
    return strcmp(a->module->build_id, b->module->build_id);
}

/* Gives `builds` a frame for each build id, and one for all that is named. Returns the number of
 * the frame that each of the sum's becomes. */
static uint32_t *frames_to_builds(const struct call_tree *tree, struct call_tree *builds,
                                  const struct module **modules)
{
    uint32_t *numbers = g_new(uint32_t, tree->frame_count);

    for (uint32_t i = 0; i < tree->frame_count; i++) {
        const struct module *module = &tree->modules[tree->frames[i].module];
        bool missing = tree->frames[i].unresolved && module->build_id && *module->build_id;

        numbers[i] =
            call_tree_frame(builds, &(struct frame){.name = missing ? module->build_id : "-"});
        modules[numbers[i]] = missing ? module : NULL;
    }
    return numbers;
}

GArray *query_missing(const struct sum *sum)
{
    const struct call_tree *tree = sum->tree;
    g_autoptr(CallTree) builds = call_tree_new();
    g_autofree const struct module **modules =
        g_new0(const struct module *, builds->frame_count + tree->frame_count);
    g_autofree uint32_t *frames = frames_to_builds(tree, builds, modules);
    g_autofree uint32_t *nodes = g_new0(uint32_t, tree->node_count);
    g_autofree int64_t *self = g_new0(int64_t, tree->node_count);
    GArray *missing = g_array_new(false, false, sizeof(struct missing_build));

    for (uint32_t node = ROOT_NODE + 1; node < tree->node_count; node++) {
        uint32_t parent = nodes[tree->nodes[node].parent];
        uint32_t frame = frames[tree->nodes[node].frame];
        bool repeats = parent != ROOT_NODE && builds->nodes[parent].frame == frame;

        nodes[node] = repeats ? parent : call_tree_child(builds, parent, frame);
        self[nodes[node]] += sum->self[node];
    }

    g_autofree struct frame_value *values = call_tree_frame_values(builds, self);

    for (uint32_t frame = 0; frame < builds->frame_count; frame++) {
        struct missing_build build = {modules[frame], values[frame]};

        if (build.module && build.value.total)
            g_array_append_val(missing, build);
    }
    g_array_sort(missing, compare_builds);
    return missing;
}
