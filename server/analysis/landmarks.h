/* The functions at which profiles branch: in some profile, a call of theirs has at least two
 * callees that each take at least a minimum. */
#ifndef FIELDPROF_ANALYSIS_LANDMARKS_H
#define FIELDPROF_ANALYSIS_LANDMARKS_H

#include "server/profile/profile.h"

#define MAX_BRANCHES 5

struct branch {
    const char *name;
    double value;
};

struct landmark {
    const char *name;
    int64_t profiles;
    double value;                         /* under the calls at which it branches */
    struct branch branches[MAX_BRANCHES]; /* the largest first; unused ones have no name */
};

struct landmarks;

/* The minimum is `least` in the metric's unit plus `least_share` of each profile. The tree, which
 * may grow, must outlive the result. */
struct landmarks *landmarks_new(const struct call_tree *tree, double least, double least_share);
void landmarks_free(struct landmarks *landmarks);

typedef struct landmarks Landmarks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Landmarks, landmarks_free)

/* Adds all of the profile's columns. Its stacks must lie in the tree. */
void landmarks_add(struct landmarks *landmarks, const struct profile *profile);

/* struct landmark, by profiles and then by value. The caller owns the array. */
GArray *landmarks_ranked(struct landmarks *landmarks);

#endif
