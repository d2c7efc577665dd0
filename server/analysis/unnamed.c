#include "server/analysis/unnamed.h"

#include <string.h>

/* Code was replaced if this share of a module is on one side only, and the other side has this
 * share as much that is its own. Code that was merely added is compared as it is. */
#define REPLACED 0.25

/* Sums of functions' total times. */
struct census {
    double all[SIDES];
    double stray[SIDES];
    bool significant;
    bool replaced;
};

static void count_function(struct census *census, const struct estimate *total)
{
    enum side side = stray_side(total);

    census->all[BASE] += total->mean[BASE];
    census->all[CANDIDATE] += total->mean[CANDIDATE];
    if (side != SIDES) {
        census->stray[side] += total->mean[side];
        census->significant |= total->significant;
    }
}

/* An unresolved frame's name is "module+0xoffset", or the address alone. */
static struct census *module_of(GTree *modules, const struct frame *frame)
{
    const char *offset = strrchr(frame->name, '+');
    g_autofree char *name =
        offset ? g_strndup(frame->name, offset - frame->name) : g_strdup("no module");
    struct census *census = g_tree_lookup(modules, name);

    if (!census) {
        census = g_new0(struct census, 1);
        g_tree_insert(modules, g_steal_pointer(&name), census);
    }
    return census;
}

/* Also notes which side has names for code that the other has only addresses for. */
static void judge_module(struct census *module, const struct census *named,
                         bool has_names[static SIDES])
{
    for (int side = 0; side < SIDES && module->significant; side++) {
        double least = REPLACED * module->stray[side];

        if (module->stray[side] <= REPLACED * module->all[side] ||
            module->stray[!side] + named->stray[!side] < least)
            continue;
        module->replaced = true;
        has_names[!side] |= module->stray[!side] < least;
    }
}

static int by_name(const void *left, const void *right, void *unused)
{
    (void)unused;
    return strcmp(left, right);
}

char *unnamed_find(const struct sample_table *table, const struct function_estimates *functions,
                   struct move *moves)
{
    g_autoptr(GTree) modules = g_tree_new_full(by_name, NULL, g_free, g_free);
    g_autofree struct census **census_of = g_new(struct census *, table->frame_count + 1);
    GString *names = g_string_new(NULL);
    struct census named = {0};
    bool has_names[SIDES + 1] = {0};

    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        const struct frame *function = &table->names->frames[frame];
        bool in_use = functions[frame].of[MEASURE_TOTAL].samples > 0;

        census_of[frame] = in_use && function->unresolved ? module_of(modules, function) : &named;
        count_function(census_of[frame], &functions[frame].of[MEASURE_TOTAL]);
    }
    for (GTreeNode *node = g_tree_node_first(modules); node; node = g_tree_node_next(node)) {
        struct census *module = g_tree_node_value(node);

        judge_module(module, &named, has_names);
        if (module->replaced)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   (const char *)g_tree_node_key(node));
    }
    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        if (census_of[frame] == &named
                ? has_names[only_side(functions[frame].of[MEASURE_TOTAL].mean)]
                : census_of[frame]->replaced)
            moves[frame].kind = MOVE_UNNAMED;
    }
    return g_string_free(names, names->len == 0);
}
