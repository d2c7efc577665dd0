/* How one function's time varies over profiles, and which of them stand out. */
#ifndef FIELDPROF_ANALYSIS_SPREAD_H
#define FIELDPROF_ANALYSIS_SPREAD_H

#include "server/analysis/sample_table.h"

/* Measures a function in each profile. */
struct probe {
    const char *function; /* NULL for all of the profile's time */
    enum measure measure;
    /* Both start empty. */
    GByteArray *meant; /* by frame: whether it is the function */
    GByteArray *holds; /* by node: whether its time is the function's */
};

/* Adds the profile, without its samples, and with the function's time as `watched`. Every profile
 * must have the same tree. */
void probe_add(struct probe *probe, struct observations *observations,
               const struct profile *profile);

struct bin {
    double from;
    double until;
    size_t profiles;
    size_t outliers;
};

struct shared_label {
    struct label label; /* points into an occurrence */
    double of_outliers; /* the share that has it */
    double of_rest;
    double odds;
};

struct spread {
    double *sorted;
    size_t count;
    size_t present; /* those in which it is not 0 */
    double mean;
    bool enough_data;
    GArray *histogram;     /* struct bin */
    GPtrArray *outliers;   /* struct occurrence, largest first */
    GArray *shared_labels; /* struct shared_label, strongest first */
};

/* Of the occurrences' `watched` values. They must outlive the result. */
struct spread *spread_new(struct cohort cohort);
void spread_free(struct spread *spread);

typedef struct spread Spread;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spread, spread_free)

#endif
