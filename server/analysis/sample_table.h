/* Samples sorted by their stacks' depth-first order. A call's samples are then one range, so the
 * time of any function or path can be summed by install without walking a stack. */
#ifndef FIELDPROF_ANALYSIS_SAMPLE_TABLE_H
#define FIELDPROF_ANALYSIS_SAMPLE_TABLE_H

#include "server/analysis/observations.h"

enum measure {
    MEASURE_SELF,
    MEASURE_TOTAL, /* a stack counts once, however often it holds the function */
    MEASURES,
};

/* A node of the tree that has samples at or under it. Call 0 is the root, and has no frame. */
struct table_call {
    uint32_t parent;
    uint32_t frame;
    uint32_t end;         /* the first call that is not under this one */
    uint32_t first_entry; /* its own samples end where the next call's begin */
};

struct table_entry {
    uint32_t cell;
    float value;
};

struct sample_table {
    const struct call_tree *names; /* holds the frames */
    uint32_t frame_count;
    uint32_t call_count;
    struct table_call *calls; /* and one more, for its first_entry */
    struct table_entry *entries;
    uint32_t *nodes; /* by call: where it is in the tree */
    /* A frame's calls, in order, are frame_calls[frame_starts[frame]...frame_starts[frame + 1]). */
    uint32_t *frame_starts;
    uint32_t *frame_calls;

    /* Private. Before every `stride` entries, a row of what those before it add up to by cell. */
    double *subtotals;
    uint32_t stride;
    uint32_t cell_count;
};

/* Another shape for a tree's stacks, with the same frames. */
struct reshaped_tree {
    struct call_tree *shape; /* has nodes alone */
    uint32_t *node_of;       /* by sampled node of the original tree */
};

void reshaped_tree_free(struct reshaped_tree *reshaped);

typedef struct reshaped_tree ReshapedTree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReshapedTree, reshaped_tree_free)

/* An occurrence's samples go to its entry of `cells`, or if that is NULL to the cell of its own
 * number. `reshaped` may be NULL. The tree must outlive the table. */
struct sample_table *sample_table_new(const struct call_tree *tree,
                                      const struct reshaped_tree *reshaped, struct cohort cohort,
                                      const uint32_t *cells);
void sample_table_free(struct sample_table *table);

typedef struct sample_table SampleTable;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleTable, sample_table_free)

/* Each adds to `sums`, by cell, and returns how many entries it added. */
size_t table_sum_call(const struct sample_table *table, uint32_t call, enum measure measure,
                      double *sums);
size_t table_sum_function(const struct sample_table *table, uint32_t frame, enum measure measure,
                          double *sums);

/* Whether the frame is a real function, and has samples at or under it. */
bool table_has_function(const struct sample_table *table, uint32_t frame);

/* Replaces the content of `calls` (of uint32_t) with the frame's calls that lie under no other. */
void table_outermost_calls(const struct sample_table *table, uint32_t frame, GArray *calls);

enum side {
    BASE,
    CANDIDATE,
    SIDES,
};

struct call_means {
    double of[SIDES];
};

/* Each call's own time. `weights`, by cell, says what a value adds to each side. The caller frees
 * the result. */
struct call_means *table_self_means(const struct sample_table *table,
                                    const struct call_means *weights);

/* The same with the time under each call, from that result. */
struct call_means *table_total_means(const struct sample_table *table,
                                     const struct call_means *self);

#endif
