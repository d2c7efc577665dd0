#include "tests/analysis/program.h"

#include "server/formats/import.h"
#include "server/profile/validate.h"

/* An activity is made of calls that take no more than this share. */
#define LARGEST_ACTIVITY 0.1
/* Shares become integers, to be summed over the tree. */
#define SHARE_SCALE 1e15

static void add_profile(struct call_tree *tree, const struct profile *profile, GArray *counts)
{
    g_autofree uint32_t *nodes = g_new0(uint32_t, profile->tree->node_count);

    for (uint32_t node = 1; node < profile->tree->node_count; node++) {
        nodes[node] = call_tree_named_child(tree, nodes[profile->tree->nodes[node].parent],
                                            call_tree_frame_of(profile->tree, node)->name ?: "?");
    }
    g_array_set_size(counts, tree->node_count);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];
        const struct column *column = lane_column(profile, lane, "samples");

        for (size_t row = 0; row < lane->count; row++)
            g_array_index(counts, int64_t, nodes[lane->nodes[row]]) += column->values[row];
    }
}

static bool add_file(struct call_tree *tree, const char *path, GArray *counts, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(Import) import = bytes ? import_read(bytes, NULL, 0, error) : NULL;

    for (guint i = 0; import && i < import->profiles->len; i++) {
        if (!profile_validate(import->profiles->pdata[i], error))
            return false;
        add_profile(tree, import->profiles->pdata[i], counts);
    }
    return import != NULL;
}

static GArray *weigh_stacks(const struct call_tree *tree, const int64_t *counts)
{
    GArray *stacks = g_array_new(false, false, sizeof(struct program_stack));
    g_autofree int64_t *totals = call_tree_totals(tree, counts);
    g_autofree uint32_t *activities = g_new0(uint32_t, tree->node_count);
    double all = (double)totals[ROOT_NODE];
    uint32_t started = 0;

    for (uint32_t node = 1; node < tree->node_count; node++) {
        uint32_t parent = tree->nodes[node].parent;
        bool starts = (double)totals[parent] > LARGEST_ACTIVITY * all;

        activities[node] = starts ? started++ % ACTIVITIES : activities[parent];

        struct program_stack stack = {node, activities[node], (double)counts[node] / all};

        if (counts[node] > 0)
            g_array_append_val(stacks, stack);
    }
    return stacks;
}

struct program *program_load(char *const *paths, GError **error)
{
    g_autoptr(CallTree) tree = call_tree_new();
    g_autoptr(GArray) counts = g_array_new(false, true, sizeof(int64_t));

    g_array_set_size(counts, tree->node_count);
    for (; *paths; paths++) {
        if (!add_file(tree, *paths, counts, error))
            return NULL;
    }

    struct program program = {call_tree_ref(tree), weigh_stacks(tree, (int64_t *)counts->data)};

    return g_memdup2(&program, sizeof program);
}

struct program *program_copy(const struct program *program)
{
    struct program copy = {call_tree_ref(program->tree), g_array_copy(program->stacks)};

    return g_memdup2(&copy, sizeof copy);
}

void program_free(struct program *program)
{
    call_tree_unref(program->tree);
    g_array_unref(program->stacks);
    g_free(program);
}

static struct program_stack *stack_at(const struct program *program, guint i)
{
    return &g_array_index(program->stacks, struct program_stack, i);
}

bool stack_has(const struct call_tree *tree, uint32_t node, uint32_t frame, enum measure measure)
{
    while (measure == MEASURE_TOTAL && node != ROOT_NODE && tree->nodes[node].frame != frame)
        node = tree->nodes[node].parent;
    return node != ROOT_NODE && tree->nodes[node].frame == frame;
}

struct function_shares *program_shares(const struct program *program)
{
    g_autofree int64_t *self = g_new0(int64_t, program->tree->node_count);
    struct function_shares *shares = g_new(struct function_shares, program->tree->frame_count);

    for (guint i = 0; i < program->stacks->len; i++)
        self[stack_at(program, i)->node] += (int64_t)(stack_at(program, i)->weight * SHARE_SCALE);

    g_autofree struct frame_value *values = call_tree_frame_values(program->tree, self);

    for (uint32_t frame = 0; frame < program->tree->frame_count; frame++) {
        shares[frame].of[MEASURE_SELF] = (double)values[frame].self / SHARE_SCALE;
        shares[frame].of[MEASURE_TOTAL] = (double)values[frame].total / SHARE_SCALE;
    }
    return shares;
}

void program_scale(struct program *program, uint32_t frame, enum measure measure, double factor)
{
    for (guint i = 0; i < program->stacks->len; i++) {
        if (stack_has(program->tree, stack_at(program, i)->node, frame, measure))
            stack_at(program, i)->weight *= factor;
    }
}

void program_rewrite(struct program *program, uint32_t frame, const char *name)
{
    struct call_tree *tree = program->tree;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));

    for (guint i = 0; i < program->stacks->len; i++) {
        uint32_t *node = &stack_at(program, i)->node;

        if (!stack_has(tree, *node, frame, MEASURE_TOTAL))
            continue;
        call_tree_stack(tree, *node, frames);
        *node = ROOT_NODE;
        for (guint depth = 0; depth < frames->len; depth++) {
            uint32_t next = g_array_index(frames, uint32_t, depth);

            if (next != frame)
                *node = call_tree_child(tree, *node, next);
            else if (name)
                *node = call_tree_named_child(tree, *node, name);
        }
    }
}
