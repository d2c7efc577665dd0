/* How one profile differs from others like it. */
#ifndef FIELDPROF_ANALYSIS_PEERS_H
#define FIELDPROF_ANALYSIS_PEERS_H

#include "server/analysis/diff.h"

struct difference {
    const char *name; /* NULL for the whole profile */
    enum change_kind kind;
    enum measure measure;
    double value;
    double typical; /* the peers' median; for a periodic window, scaled to its length */
    double rank;    /* among its kind, larger first */
};

/* Returns struct difference for the functions that took longer than is typical, most important
 * first, and sets `whole`. With fewer than FEWEST_PEERS none is significant. The tree must
 * outlive the result, which the caller owns. */
GArray *peers_compare(const struct call_tree *tree, struct occurrence *subject, struct cohort peers,
                      struct difference *whole);

#endif
