/* A selection summed by stack, and the ways to reshape that. */
#ifndef FIELDPROF_QUERY_SUM_H
#define FIELDPROF_QUERY_SUM_H

#include "server/query/overview.h"

enum frames_by {
    FRAMES_BY_NAME,
    FRAMES_BY_FUNCTION, /* functions of one name in different modules or files stay apart */
    FRAMES_BY_LINE,
    FRAMES_BY_MODULE, /* a frame is a module, and calls within one are folded */
};

/* A frame on the way to a node: its name or, where that is NULL, the CRC-32 of its name. */
struct path_step {
    const char *name;
    uint32_t checksum;
};

/* The part of a tree that a flame graph shows: the largest nodes from the end of a path down. */
struct view {
    const struct path_step *path;
    size_t path_length;
    size_t nodes;
};

/* All zeros changes nothing. Applied in the order of the members. */
struct reshaping {
    struct pattern *hide;         /* functions whose time goes to their callers */
    struct pattern *hide_modules; /* the same, by module */
    /* Only stacks with this function: from its outermost call down, or when inverted, from its
     * innermost call up. */
    const char *focus;
    enum frames_by frames_by;
    bool invert;             /* leaves become roots, and callers their children */
    bool split_wall;         /* for the metric `wall`, also give its blocked part */
    const struct view *view; /* if set, the tree may lack what lies outside it */
};

struct sum {
    struct overview *overview;
    struct call_tree *tree;
    int64_t *self;    /* by node; for a gauge, the mean over profiles. A node's may be 0. */
    int64_t *blocked; /* by node, with split_wall; otherwise NULL */
    int64_t total;
};

/* `reshaping` may be NULL. The result outlives the snapshot, but later sums and visits of that
 * snapshot may lengthen its tree beyond `self`. */
struct sum *query_sum(struct snapshot *snapshot, const struct selection *selection,
                      const struct reshaping *reshaping, GError **error);
void sum_free(struct sum *sum);

typedef struct sum Sum;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sum, sum_free)

#endif
