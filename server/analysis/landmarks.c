#include "server/analysis/landmarks.h"

#include "server/analysis/observations.h"
#include "server/analysis/statistics.h"

#include <string.h>

/* A call of the profile in hand. A parent comes before its children. */
struct local_call {
    uint32_t node;
    uint32_t parent;
    uint32_t large_children;
    int64_t total;
    int64_t start; /* its time is the range from here, as in a flame graph */
    int64_t next;  /* where its next large child starts */
};

struct fork {
    uint32_t frame;
    int64_t start;
    int64_t total;
};

struct branch_total {
    uint64_t key; /* the landmark's frame, then the callee's */
    double value;
};

struct landmarks {
    const struct call_tree *tree;
    double least;
    double least_share;
    GArray *by_frame;     /* struct landmark */
    GHashTable *branches; /* struct branch_total */

    GArray *call_of; /* uint32_t by node: its local call, or 0. All zeros between profiles. */
    struct local_call *calls;
    size_t call_count;
    size_t call_capacity;
    GArray *forks;
};

struct landmarks *landmarks_new(const struct call_tree *tree, double least, double least_share)
{
    struct landmarks *landmarks = g_new(struct landmarks, 1);

    *landmarks = (struct landmarks){
        .tree = tree,
        .least = least,
        .least_share = least_share,
        .by_frame = g_array_new(false, true, sizeof(struct landmark)),
        .branches = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .call_of = g_array_new(false, true, sizeof(uint32_t)),
        .calls = g_new(struct local_call, 1),
        .call_capacity = 1,
        .forks = g_array_new(false, false, sizeof(struct fork)),
    };
    return landmarks;
}

void landmarks_free(struct landmarks *landmarks)
{
    g_array_unref(landmarks->by_frame);
    g_hash_table_unref(landmarks->branches);
    g_array_unref(landmarks->call_of);
    g_array_unref(landmarks->forks);
    g_free(landmarks->calls);
    g_free(landmarks);
}

/* Walks up only as far as the first call that the profile already has. */
static uint32_t enter_stack(struct landmarks *landmarks, uint32_t leaf)
{
    const struct node *nodes = landmarks->tree->nodes;
    uint32_t *call_of = (uint32_t *)landmarks->call_of->data;
    size_t first = landmarks->call_count;
    size_t end = first;
    uint32_t known = leaf;

    for (; known != ROOT_NODE && !call_of[known]; known = nodes[known].parent)
        end++;
    if (end > landmarks->call_capacity) {
        landmarks->call_capacity = 2 * end;
        landmarks->calls = g_renew(struct local_call, landmarks->calls, 2 * end);
    }
    landmarks->call_count = end;
    for (uint32_t node = leaf; node != known; node = nodes[node].parent) {
        call_of[node] = --end;
        landmarks->calls[end] =
            (struct local_call){.node = node, .parent = end == first ? call_of[known] : end - 1};
    }
    return call_of[leaf];
}

static void enter_profile(struct landmarks *landmarks, const struct profile *profile)
{
    g_array_set_size(landmarks->call_of, landmarks->tree->node_count);
    g_array_set_size(landmarks->by_frame, landmarks->tree->frame_count);
    landmarks->calls[0] = (struct local_call){0};
    landmarks->call_count = 1;
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t row = 0; row < lane->count; row++) {
            uint32_t call = enter_stack(landmarks, lane->nodes[row]);

            for (size_t j = 0; j < lane->column_count; j++)
                landmarks->calls[call].total += lane->columns[j].values[row];
        }
    }
    for (size_t call = landmarks->call_count - 1; call > 0; call--) {
        const struct local_call *own = &landmarks->calls[call];

        landmarks->calls[own->parent].total += own->total;
        g_array_index(landmarks->call_of, uint32_t, own->node) = 0;
    }
}

static void add_branch(struct landmarks *landmarks, const struct local_call *call)
{
    const struct node *nodes = landmarks->tree->nodes;
    uint64_t key = (uint64_t)nodes[nodes[call->node].parent].frame << 32 | nodes[call->node].frame;
    struct branch_total *branch = g_hash_table_lookup(landmarks->branches, &key);

    if (!branch) {
        branch = g_new0(struct branch_total, 1);
        branch->key = key;
        g_hash_table_add(landmarks->branches, branch);
    }
    branch->value += call->total;
}

static void find_forks(struct landmarks *landmarks)
{
    struct local_call *calls = landmarks->calls;
    double least = MAX(landmarks->least + landmarks->least_share * calls[0].total, DBL_MIN);
    g_autoptr(GPtrArray) large = g_ptr_array_new();

    for (size_t call = 1; call < landmarks->call_count; call++) {
        struct local_call *parent = &calls[calls[call].parent];

        if (calls[call].total < least)
            continue;
        calls[call].start = calls[call].next = parent->next;
        parent->next += calls[call].total;
        parent->large_children++;
        g_ptr_array_add(large, &calls[call]);
    }
    g_array_set_size(landmarks->forks, 0);
    for (guint i = 0; i < large->len; i++) {
        const struct local_call *call = large->pdata[i];
        struct fork fork = {landmarks->tree->nodes[call->node].frame, call->start, call->total};

        if (call->large_children >= 2)
            g_array_append_val(landmarks->forks, fork);
        if (call->parent != 0 && calls[call->parent].large_children >= 2)
            add_branch(landmarks, call);
    }
}

static int by_frame_outermost_first(const void *left, const void *right)
{
    const struct fork *a = left;
    const struct fork *b = right;

    return COMPARE(a->frame, b->frame) ?: COMPARE(a->start, b->start) ?: COMPARE(b->total, a->total);
}

void landmarks_add(struct landmarks *landmarks, const struct profile *profile)
{
    const struct fork *counted = NULL;

    enter_profile(landmarks, profile);
    find_forks(landmarks);
    g_array_sort(landmarks->forks, by_frame_outermost_first);
    for (guint i = 0; i < landmarks->forks->len; i++) {
        const struct fork *fork = &g_array_index(landmarks->forks, struct fork, i);
        struct landmark *landmark =
            &g_array_index(landmarks->by_frame, struct landmark, fork->frame);

        if (!counted || counted->frame != fork->frame)
            landmark->profiles++;
        else if (fork->start < counted->start + counted->total)
            continue; /* a recursive call, whose time is counted already */
        landmark->value += fork->total;
        counted = fork;
    }
}

static void offer_branch(struct landmark *landmark, struct branch branch)
{
    for (size_t i = 0; i < MAX_BRANCHES && branch.name; i++) {
        struct branch held = landmark->branches[i];

        if (!held.name ||
            (COMPARE(held.value, branch.value) ?: strcmp(branch.name, held.name)) < 0) {
            landmark->branches[i] = branch;
            branch = held;
        }
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct landmark *a = left;
    const struct landmark *b = right;

    return COMPARE(b->profiles, a->profiles) ?: COMPARE(b->value, a->value) ?: strcmp(a->name, b->name);
}

GArray *landmarks_ranked(const struct landmarks *landmarks)
{
    const struct frame *frames = landmarks->tree->frames;
    GArray *ranked = g_array_copy(landmarks->by_frame);
    struct landmark *items = (struct landmark *)ranked->data;
    struct branch_total *branch = NULL;
    GHashTableIter iterator;
    guint count = 0;

    g_hash_table_iter_init(&iterator, landmarks->branches);
    while (g_hash_table_iter_next(&iterator, (gpointer *)&branch, NULL)) {
        offer_branch(&items[branch->key >> 32],
                     (struct branch){frames[(uint32_t)branch->key].name, branch->value});
    }
    for (guint frame = 0; frame < ranked->len; frame++) {
        items[frame].name = frames[frame].name;
        if (items[frame].profiles && !frame_is_pseudo(&frames[frame]))
            items[count++] = items[frame];
    }
    g_array_set_size(ranked, count);
    g_array_sort(ranked, by_rank);
    return ranked;
}
