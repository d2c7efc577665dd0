/* Finds time that only moved, because a function was renamed, inlined or split off. */
#ifndef FIELDPROF_ANALYSIS_MOVES_H
#define FIELDPROF_ANALYSIS_MOVES_H

#include "server/analysis/estimator.h"

enum move_kind {
    MOVE_NONE,
    MOVE_RENAMED_TO,
    MOVE_RENAMED_FROM,
    MOVE_INLINED_INTO,
    MOVE_SPLIT_FROM,
    MOVE_ABSORBED, /* the other was inlined into it */
    MOVE_GAVE_UP,  /* the other was split from it */
    MOVE_UNNAMED,  /* one side has no name for it, so its time counts as its caller's */
};

struct move {
    enum move_kind kind;
    uint32_t other; /* a frame */
};

struct function_estimates {
    struct estimate of[MEASURES];
};

/* The one side that has the time, or SIDES. */
enum side only_side(const double means[SIDES]);

/* The same for a function's total time, unless that could well be chance. */
enum side stray_side(const struct estimate *total);

/* Adds to `moves`, which like `functions` is by frame. Returns the tree as it would be had nothing
 * moved, or NULL if nothing did. `weights` are the estimator's. */
struct reshaped_tree *moves_find(const struct sample_table *table, const struct call_means *weights,
                                 const struct function_estimates *functions, struct move *moves);

#endif
