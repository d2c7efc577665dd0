#include "server/analysis/landmarks.h"

#include "server/analysis/observations.h"
#include "server/analysis/statistics.h"

#include <string.h>

/* Profiles wait until they have this many samples, or as many as the tree has nodes. */
#define BATCH_SAMPLES 1000000

struct held_sample {
    uint32_t node;
    int64_t value;
};

/* A line of calls with no branch or sample before its last. Real trees have a tenth as many
 * stretches as nodes. Stretch 0 is the root, and a parent comes before its children. */
struct stretch {
    uint32_t parent;
    uint32_t first_frame;
    uint32_t last_frame;
    uint32_t call; /* in the profile in hand, or 0 */
};

/* A stretch of the profile in hand. A parent comes before its children. */
struct local_call {
    uint32_t stretch;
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
    GArray *held;         /* struct held_sample */
    GArray *held_ends;    /* guint: where each profile's samples end */

    /* During a batch. */
    struct stretch *stretches;
    struct local_call *calls;
    size_t call_count;
    GArray *forks;
};

static guint hash_branch(const void *key)
{
    return id_index_hash_number(*(const uint64_t *)key);
}

struct landmarks *landmarks_new(const struct call_tree *tree, double least, double least_share)
{
    struct landmarks *landmarks = g_new(struct landmarks, 1);

    *landmarks = (struct landmarks){
        .tree = tree,
        .least = least,
        .least_share = least_share,
        .by_frame = g_array_new(false, true, sizeof(struct landmark)),
        .branches = g_hash_table_new_full(hash_branch, g_int64_equal, g_free, NULL),
        .held = g_array_new(false, false, sizeof(struct held_sample)),
        .held_ends = g_array_new(false, false, sizeof(guint)),
        .forks = g_array_new(false, false, sizeof(struct fork)),
    };
    return landmarks;
}

void landmarks_free(struct landmarks *landmarks)
{
    g_array_unref(landmarks->by_frame);
    g_hash_table_unref(landmarks->branches);
    g_array_unref(landmarks->held);
    g_array_unref(landmarks->held_ends);
    g_array_unref(landmarks->forks);
    g_free(landmarks);
}

/* Returns the stretches of the held samples, and puts each one's stretch in place of its node. */
static GArray *find_stretches(const struct call_tree *tree, GArray *held)
{
    enum {
        UNUSED,
        PASSES_ON,
        ENDS_STRETCH
    };
    GArray *stretches = g_array_new(false, true, sizeof(struct stretch));
    struct held_sample *samples = (struct held_sample *)held->data;
    g_autofree uint8_t *roles = g_new0(uint8_t, tree->node_count);
    g_autofree uint32_t *stretch_of = g_new0(uint32_t, tree->node_count);

    roles[ROOT_NODE] = ENDS_STRETCH;
    for (guint i = 0; i < held->len; i++)
        roles[samples[i].node] = ENDS_STRETCH;
    for (uint32_t node = tree->node_count - 1; node != ROOT_NODE; node--) {
        uint8_t *parent = &roles[tree->nodes[node].parent];

        *parent += roles[node] != UNUSED && *parent != ENDS_STRETCH;
    }
    g_array_set_size(stretches, 1);
    for (uint32_t node = 1; node < tree->node_count; node++) {
        struct node call = tree->nodes[node];
        struct stretch stretch = {.parent = stretch_of[call.parent], .first_frame = call.frame};

        if (roles[node] == UNUSED)
            continue;
        stretch_of[node] = roles[call.parent] == ENDS_STRETCH ? stretches->len : stretch.parent;
        if (roles[call.parent] == ENDS_STRETCH)
            g_array_append_val(stretches, stretch);
        g_array_index(stretches, struct stretch, stretch_of[node]).last_frame = call.frame;
    }
    for (guint i = 0; i < held->len; i++)
        samples[i].node = stretch_of[samples[i].node];
    return stretches;
}

/* Walks up only as far as the first call that the profile already has. */
static uint32_t enter_stack(struct landmarks *landmarks, uint32_t leaf)
{
    struct stretch *stretches = landmarks->stretches;
    size_t first = landmarks->call_count;
    size_t end = first;
    uint32_t known = leaf;

    for (; known != 0 && !stretches[known].call; known = stretches[known].parent)
        end++;
    landmarks->call_count = end;
    for (uint32_t at = leaf; at != known; at = stretches[at].parent) {
        stretches[at].call = --end;
        landmarks->calls[end] = (struct local_call){
            .stretch = at, .parent = end == first ? stretches[known].call : end - 1};
    }
    return stretches[leaf].call;
}

static void enter_profile(struct landmarks *landmarks, guint first, guint end)
{
    landmarks->calls[0] = (struct local_call){0};
    landmarks->call_count = 1;
    for (guint i = first; i < end; i++) {
        const struct held_sample *sample = &g_array_index(landmarks->held, struct held_sample, i);

        landmarks->calls[enter_stack(landmarks, sample->node)].total += sample->value;
    }
    for (size_t call = landmarks->call_count - 1; call > 0; call--) {
        const struct local_call *own = &landmarks->calls[call];

        landmarks->calls[own->parent].total += own->total;
        landmarks->stretches[own->stretch].call = 0;
    }
}

static void add_branch(struct landmarks *landmarks, const struct local_call *call)
{
    const struct stretch *stretch = &landmarks->stretches[call->stretch];
    uint64_t key =
        (uint64_t)landmarks->stretches[stretch->parent].last_frame << 32 | stretch->first_frame;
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
        struct fork fork = {landmarks->stretches[call->stretch].last_frame, call->start,
                            call->total};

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

static void count_forks(struct landmarks *landmarks)
{
    const struct fork *counted = NULL;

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

static void finish_batch(struct landmarks *landmarks)
{
    g_autoptr(GArray) stretches = find_stretches(landmarks->tree, landmarks->held);
    const guint *ends = (const guint *)landmarks->held_ends->data;

    landmarks->stretches = (struct stretch *)stretches->data;
    landmarks->calls = g_new(struct local_call, stretches->len);
    g_array_set_size(landmarks->by_frame, landmarks->tree->frame_count);
    for (guint i = 0; i < landmarks->held_ends->len; i++) {
        enter_profile(landmarks, i ? ends[i - 1] : 0, ends[i]);
        find_forks(landmarks);
        count_forks(landmarks);
    }
    g_clear_pointer(&landmarks->calls, g_free);
    landmarks->stretches = NULL;
    g_array_set_size(landmarks->held, 0);
    g_array_set_size(landmarks->held_ends, 0);
}

void landmarks_add(struct landmarks *landmarks, const struct profile *profile)
{
    GArray *held = landmarks->held;

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t j = 0; j < lane->column_count; j++) {
            guint first = held->len;

            g_array_set_size(held, first + lane->count);
            for (size_t row = 0; row < lane->count; row++) {
                g_array_index(held, struct held_sample, first + row) =
                    (struct held_sample){lane->nodes[row], lane->columns[j].values[row]};
            }
        }
    }
    g_array_append_val(landmarks->held_ends, held->len);
    if (held->len >= MAX(BATCH_SAMPLES, landmarks->tree->node_count))
        finish_batch(landmarks);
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

GArray *landmarks_ranked(struct landmarks *landmarks)
{
    finish_batch(landmarks);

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
