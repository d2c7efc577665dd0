#include "server/profile/call_tree.h"

#include <string.h>

#define TEXT_BLOCK_BYTES 4096

/* Evaluates `array` and `capacity` more than once. */
#define RESERVE(array, capacity, needed)                                                           \
    do {                                                                                           \
        if ((needed) > (capacity)) {                                                               \
            (capacity) = MAX((needed), (capacity) + (capacity) / 2 + 16);                          \
            (array) = g_realloc_n(array, capacity, sizeof *(array));                               \
        }                                                                                          \
    } while (0)

struct call_tree *call_tree_new(void)
{
    struct call_tree *tree = g_atomic_rc_box_new0(struct call_tree);

    tree->text = g_string_chunk_new(TEXT_BLOCK_BYTES);
    call_tree_append_module(tree, &(struct module){.name = "", .build_id = ""});
    call_tree_append_node(tree, ROOT_NODE, 0);
    return tree;
}

struct call_tree *call_tree_new_borrowing(struct call_tree *lender)
{
    struct call_tree *tree = call_tree_new();

    tree->lender = call_tree_ref(lender);
    return tree;
}

struct call_tree *call_tree_ref(struct call_tree *tree)
{
    return g_atomic_rc_box_acquire(tree);
}

static void clear(void *data)
{
    struct call_tree *tree = data;

    g_free(tree->modules);
    g_free(tree->frames);
    g_free(tree->nodes);
    id_index_clear(&tree->module_index);
    id_index_clear(&tree->frame_index);
    id_index_clear(&tree->node_index);
    g_string_chunk_free(tree->text);
    call_tree_unref(tree->lender);
}

void call_tree_unref(struct call_tree *tree)
{
    if (tree)
        g_atomic_rc_box_release_full(tree, clear);
}

const char *call_tree_text(struct call_tree *tree, const char *text, gssize length)
{
    if (!text || length == 0)
        return "";
    if (g_utf8_validate(text, length, NULL))
        return g_string_chunk_insert_len(tree->text, text, length);

    g_autofree char *valid = g_utf8_make_valid(text, length);

    return g_string_chunk_insert(tree->text, valid);
}

void call_tree_reserve(struct call_tree *tree, uint32_t frames, uint32_t nodes)
{
    RESERVE(tree->frames, tree->frame_capacity, tree->frame_count + frames);
    RESERVE(tree->nodes, tree->node_capacity, tree->node_count + nodes);
}

uint32_t call_tree_append_module(struct call_tree *tree, const struct module *module)
{
    RESERVE(tree->modules, tree->module_capacity, tree->module_count + 1);
    tree->modules[tree->module_count] = *module;
    return tree->module_count++;
}

uint32_t call_tree_append_frame(struct call_tree *tree, const struct frame *frame)
{
    RESERVE(tree->frames, tree->frame_capacity, tree->frame_count + 1);
    tree->frames[tree->frame_count] = *frame;
    return tree->frame_count++;
}

uint32_t call_tree_append_node(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    RESERVE(tree->nodes, tree->node_capacity, tree->node_count + 1);
    tree->nodes[tree->node_count] = (struct node){parent, frame};
    return tree->node_count++;
}

void call_tree_mirror(struct call_tree *tree, const struct call_tree *lender)
{
    uint32_t frames = lender->frame_count - tree->frame_count;
    uint32_t nodes = lender->node_count - tree->node_count;

    while (tree->module_count < lender->module_count)
        call_tree_append_module(tree, &lender->modules[tree->module_count]);
    call_tree_reserve(tree, frames, nodes);
    if (frames)
        memcpy(tree->frames + tree->frame_count, lender->frames + tree->frame_count,
               frames * sizeof *tree->frames);
    memcpy(tree->nodes + tree->node_count, lender->nodes + tree->node_count,
           nodes * sizeof *tree->nodes);
    tree->frame_count += frames;
    tree->node_count += nodes;
}

/* The text as the tree would keep it; `repaired` takes any copy that this needs. */
static const char *as_kept(const char *text, char **repaired)
{
    if (!text || !*text)
        return NULL;
    return g_utf8_validate(text, -1, NULL) ? text : (*repaired = g_utf8_make_valid(text, -1));
}

const char *call_tree_shared_text(struct call_tree *tree, const char *text)
{
    g_autofree char *repaired = NULL;

    return g_string_chunk_insert_const(tree->text, as_kept(text, &repaired) ?: "");
}

uint32_t call_tree_module(struct call_tree *tree, const struct module *module)
{
    g_autofree char *repaired = NULL;
    const char *name = as_kept(module->name, &repaired) ?: "";
    const char *build_id = module->build_id ?: "";
    uint32_t hash = id_index_hash_text(name, id_index_hash_text(build_id, module->file_offsets));

    if (!*name && !*build_id)
        return NO_MODULE;
    ID_INDEX_FOR_EACH (row, &tree->module_index, hash) {
        const struct module *known = &tree->modules[row];

        if (strcmp(known->name, name) == 0 && strcmp(known->build_id, build_id) == 0 &&
            known->file_offsets == module->file_offsets)
            return row;
    }
    id_index_add(&tree->module_index, hash, tree->module_count);
    return call_tree_append_module(tree, &(struct module){call_tree_text(tree, name, -1),
                                                          call_tree_text(tree, build_id, -1),
                                                          module->file_offsets});
}

static uint32_t find_frame(const struct call_tree *tree, const struct frame *frame, uint32_t *hash)
{
    *hash = id_index_hash_number(frame->offset ^ (uint64_t)frame->module << 48 ^
                                 (uint64_t)frame->line << 24);
    *hash = id_index_hash_text(frame->name, id_index_hash_text(frame->file, *hash));
    ID_INDEX_FOR_EACH (row, &tree->frame_index, *hash) {
        const struct frame *known = &tree->frames[row];

        if (known->offset == frame->offset && known->module == frame->module &&
            known->line == frame->line && g_strcmp0(known->name, frame->name) == 0 &&
            g_strcmp0(known->file, frame->file) == 0)
            return row;
    }
    return ID_INDEX_NONE;
}

uint32_t call_tree_frame(struct call_tree *tree, const struct frame *frame)
{
    uint32_t hash = 0;
    uint32_t row = find_frame(tree, frame, &hash);

    /* Most frames are known, and so are valid text: look before paying for validation. */
    if (row != ID_INDEX_NONE)
        return row;

    g_autofree char *repaired_name = NULL;
    g_autofree char *repaired_file = NULL;
    struct frame kept = *frame;

    kept.name = as_kept(frame->name, &repaired_name);
    kept.file = as_kept(frame->file, &repaired_file);
    if (kept.name != frame->name || kept.file != frame->file)
        row = find_frame(tree, &kept, &hash);
    if (row != ID_INDEX_NONE)
        return row;
    kept.name = kept.name ? g_string_chunk_insert(tree->text, kept.name) : NULL;
    kept.file = kept.file ? g_string_chunk_insert(tree->text, kept.file) : NULL;
    id_index_add(&tree->frame_index, hash, tree->frame_count);
    return call_tree_append_frame(tree, &kept);
}

static uint32_t hash_child(uint32_t parent, uint32_t frame)
{
    return id_index_hash_number((uint64_t)parent << 32 | frame);
}

/* Most nodes of real stacks are made straight after their parent. Those need no entry in the index,
 * which spares nine tenths of its memory and cache misses. */
uint32_t call_tree_find_child(const struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    if (parent + 1 == tree->node_count)
        return NO_NODE;
    if (tree->nodes[parent + 1].parent == parent && tree->nodes[parent + 1].frame == frame)
        return parent + 1;

    uint32_t hash = hash_child(parent, frame);

    ID_INDEX_FOR_EACH (row, &tree->node_index, hash) {
        if (tree->nodes[row].parent == parent && tree->nodes[row].frame == frame)
            return row;
    }
    return NO_NODE;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t child = call_tree_find_child(tree, parent, frame);

    if (child != NO_NODE)
        return child;
    if (parent + 1 != tree->node_count)
        id_index_add(&tree->node_index, hash_child(parent, frame), tree->node_count);
    return call_tree_append_node(tree, parent, frame);
}

uint32_t call_tree_named_child(struct call_tree *tree, uint32_t parent, const char *name)
{
    return call_tree_child(tree, parent, call_tree_frame(tree, &(struct frame){.name = name}));
}

void call_tree_stack(const struct call_tree *tree, uint32_t node, GArray *frames)
{
    guint depth = 0;

    for (uint32_t at = node; at != ROOT_NODE; at = tree->nodes[at].parent)
        depth++;
    g_array_set_size(frames, depth);
    for (uint32_t at = node; at != ROOT_NODE; at = tree->nodes[at].parent)
        g_array_index(frames, uint32_t, --depth) = tree->nodes[at].frame;
}

int64_t *call_tree_totals(const struct call_tree *tree, const int64_t *self)
{
    int64_t *totals = g_memdup2(self, tree->node_count * sizeof *self);

    for (uint32_t node = tree->node_count - 1; node != ROOT_NODE; node--)
        totals[tree->nodes[node].parent] += totals[node];
    return totals;
}

uint32_t *depth_first_order(const struct node *nodes, uint32_t count, uint32_t *sizes)
{
    g_autofree uint32_t *next_place = g_new(uint32_t, count);
    uint32_t *order = g_new(uint32_t, count);

    for (uint32_t node = count - 1; node != ROOT_NODE; node--)
        sizes[nodes[node].parent] += ++sizes[node];
    order[0] = ROOT_NODE;
    next_place[ROOT_NODE] = 1;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t place = next_place[nodes[node].parent];

        next_place[nodes[node].parent] += sizes[node];
        next_place[node] = place + 1;
        order[place] = node;
    }
    return order;
}

struct frame_value *call_tree_frame_values(const struct call_tree *tree, const int64_t *self)
{
    struct frame_value *values = g_new0(struct frame_value, tree->frame_count + 1);
    g_autofree int64_t *totals = call_tree_totals(tree, self);
    g_autofree uint32_t *sizes = g_new0(uint32_t, tree->node_count);
    g_autofree uint32_t *order = depth_first_order(tree->nodes, tree->node_count, sizes);
    /* Where the subtree of each frame's latest outermost call ends. */
    g_autofree uint32_t *counted_until = g_new0(uint32_t, tree->frame_count + 1);

    for (uint32_t place = 1; place < tree->node_count; place++) {
        uint32_t node = order[place];
        uint32_t frame = tree->nodes[node].frame;

        values[frame].self += self[node];
        if (place >= counted_until[frame]) {
            values[frame].total += totals[node];
            counted_until[frame] = place + sizes[node];
        }
    }
    return values;
}
