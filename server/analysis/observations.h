/* Profiles reduced to what statistics need, in bounded memory. Knows nothing of the store. */
#ifndef FIELDPROF_ANALYSIS_OBSERVATIONS_H
#define FIELDPROF_ANALYSIS_OBSERVATIONS_H

#include "server/profile/profile.h"

/* What one question may keep of its profiles. Sorting their samples takes as much again, or
 * twice that where comparisons run side by side. */
#define OBSERVATIONS_BUDGET ((size_t)64 << 20)

struct sample {
    uint32_t node;
    float value;
};

enum occurrence_kind {
    OCCURRENCE_PROFILE, /* compared by its total */
    OCCURRENCE_RUN,     /* the same, for all profiles of a run that was sampled whole */
    OCCURRENCE_WINDOW,  /* a periodic profile, compared by rate */
    OCCURRENCE_KINDS,
};

struct occurrence {
    uint64_t key;     /* these three are hashes */
    uint64_t install; /* its run, if it named none */
    uint64_t run;     /* its key, if it named none */
    enum occurrence_kind kind;
    uint32_t profiles;
    int64_t duration_ns;
    double total;
    double watched; /* for the caller of observations_enter() */
    double quantum; /* what one sample weighs */
    struct sample *samples;
    size_t sample_count;
    size_t merged_count; /* of samples, when equal stacks were last merged */

    /* Of its earliest profile. */
    struct profile_id id;
    int64_t time_ns;
    char *labels; /* as labels_pack() gives them, then a NUL */
    size_t labels_size;
};

/* Past its budget it first thins the samples, because many profiles tell more than many samples of
 * each. Then it keeps a subset, chosen by hash, so that a run is kept whole or not at all. */
struct observations {
    GPtrArray *occurrences; /* struct occurrence */
    double fraction;        /* the odds that an occurrence is kept */
    double grain;           /* what a sample weighs at least; 0 unless they were thinned */

    /* Private. */
    size_t budget;
    size_t bytes;
    GHashTable *runs;
};

struct observations *observations_new(size_t budget, double fraction);
void observations_free(struct observations *observations);

typedef struct observations Observations;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observations, observations_free)

/* Whether the profile is in the subset. Needs only its head. */
bool observations_want(const struct observations *observations, const struct profile *profile);

/* Adds all of the profile's columns. Every profile must have the same tree. */
void observations_add(struct observations *observations, const struct profile *profile);

/* The same without keeping samples. The result is valid until the next call; NULL if unwanted. */
struct occurrence *observations_enter(struct observations *observations,
                                      const struct profile *profile);

/* Some occurrences that someone else owns. */
struct cohort {
    struct occurrence *const *items;
    size_t count;
};

/* All of them, in order of time. Valid until the next addition. */
struct cohort observations_cohort(struct observations *observations);

size_t cohort_profiles(struct cohort cohort);

/* The mean duration of its periodic windows, or 0 if it has none. */
double cohort_window_ns(struct cohort cohort);

/* The mean weight of a sample. */
double cohort_quantum(struct cohort cohort);

/* How many typical occurrences this one stands for: 1, or its share of a window this long. */
double occurrence_exposure(const struct occurrence *occurrence, double window_ns);

/* Steps through its labels; `label` starts as zeros. They point into the occurrence. */
bool occurrence_next_label(const struct occurrence *occurrence, struct label *label);

/* Returns "" for a label that isn't there. */
const char *occurrence_label(const struct occurrence *occurrence, const char *name);

/* Whether the frame only marks time that has no whole stack, and so is no function. */
bool frame_is_pseudo(const struct frame *frame);

#endif
