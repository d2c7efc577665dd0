/* Stacks as a prefix tree: tables of modules, frames and nodes. A stack is a node's number.
 * A parent's number is lower than its child's, so one pass in either direction replaces
 * recursion. Not for two threads at once. */
#ifndef FIELDPROF_PROFILE_CALL_TREE_H
#define FIELDPROF_PROFILE_CALL_TREE_H

#include "server/profile/id_index.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Node 0 is the empty stack, and has no frame. Module 0 stands for no module. */
#define ROOT_NODE 0
#define NO_NODE UINT32_MAX
#define NO_MODULE 0

/* Outermost frames that keep time without a whole stack apart from real stacks. */
#define FRAME_INCOMPLETE "[incomplete stack]"
#define FRAME_CUT "[cut stack]"
#define FRAME_UNSAMPLED "[unsampled]"
#define FRAME_DROPPED "[dropped]"
#define FRAME_NO_STACK "[no stack]"

#define MAX_BUILD_ID_BYTES 64

struct module {
    const char *name;     /* the file's base name */
    const char *build_id; /* lower-case hexadecimal, or "" */
    bool file_offsets;    /* its frames count from the file's start, as pprof's do */
};

/* An address that symbols will name (name is NULL), or a function. In what the store returns,
 * every frame is a function, and inlined functions are frames of their own. */
struct frame {
    const char *name;
    const char *file; /* or NULL */
    uint64_t offset;
    uint32_t module;
    uint32_t line;   /* counts from 1; 0 is unknown */
    bool unresolved; /* the name is only "module+0xoffset" */
};

struct node {
    uint32_t parent;
    uint32_t frame;
};

struct call_tree {
    struct module *modules;
    struct frame *frames;
    struct node *nodes;
    uint32_t module_count;
    uint32_t frame_count;
    uint32_t node_count;

    /* Private. */
    uint32_t module_capacity;
    uint32_t frame_capacity;
    uint32_t node_capacity;
    struct id_index module_index;
    struct id_index frame_index;
    struct id_index node_index;
    GStringChunk *text;
    struct call_tree *lender;
};

struct call_tree *call_tree_new(void);

/* A tree whose appended frames and modules may point at the text of `lender`, which it keeps. */
struct call_tree *call_tree_new_borrowing(struct call_tree *lender);

/* Counting references is safe from any thread. */
struct call_tree *call_tree_ref(struct call_tree *tree);
void call_tree_unref(struct call_tree *tree);

typedef struct call_tree CallTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_unref)

/* A copy that lives as long as the tree, with NULs and bytes that aren't UTF-8 replaced.
 * A negative length reads up to the first NUL. */
const char *call_tree_text(struct call_tree *tree, const char *text, gssize length);

/* The same, keeping only one copy of text that comes again and again. */
const char *call_tree_shared_text(struct call_tree *tree, const char *text);

/* Each finds its argument or adds it, copying any text, and returns its number. */
uint32_t call_tree_module(struct call_tree *tree, const struct module *module);
uint32_t call_tree_frame(struct call_tree *tree, const struct frame *frame);
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame);

/* The child that call_tree_child() made, or NO_NODE. */
uint32_t call_tree_find_child(const struct call_tree *tree, uint32_t parent, uint32_t frame);

/* The child whose frame has only this name. */
uint32_t call_tree_named_child(struct call_tree *tree, uint32_t parent, const char *name);

/* Each adds its argument without looking for an equal one or copying its text. Quicker, for a
 * source that is a table already. The store merges any repeats. */
uint32_t call_tree_append_module(struct call_tree *tree, const struct module *module);
uint32_t call_tree_append_frame(struct call_tree *tree, const struct frame *frame);
uint32_t call_tree_append_node(struct call_tree *tree, uint32_t parent, uint32_t frame);

/* Appends whatever the lender, whose copy the tree has been so far, has gained. */
void call_tree_mirror(struct call_tree *tree, const struct call_tree *lender);

/* Makes room for this many more. */
void call_tree_reserve(struct call_tree *tree, uint32_t frames, uint32_t nodes);

static inline const struct frame *call_tree_frame_of(const struct call_tree *tree, uint32_t node)
{
    return &tree->frames[tree->nodes[node].frame];
}

/* Replaces the content of `frames` (of uint32_t) with a stack's frames, outermost first. */
void call_tree_stack(const struct call_tree *tree, uint32_t node, GArray *frames);

/* Each node's own value plus its descendants'. The caller frees the result. */
int64_t *call_tree_totals(const struct call_tree *tree, const int64_t *self);

/* The nodes of any array like a tree's in depth-first order, lower-numbered children first. The
 * caller frees it. Fills `sizes`, which starts as zeros, with each subtree's size but the root's.
 */
uint32_t *depth_first_order(const struct node *nodes, uint32_t count, uint32_t *sizes);

struct frame_value {
    int64_t self;
    int64_t total; /* a stack counts once, however often it holds the frame */
};

/* Values by frame, from values by node. The caller frees the result. */
struct frame_value *call_tree_frame_values(const struct call_tree *tree, const int64_t *self);

#endif
