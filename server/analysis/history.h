/* Profiles sorted by product, trigger and version, in two passes: the first counts their heads, and
 * the second keeps the samples of as many as there is time and memory for. */
#ifndef FIELDPROF_ANALYSIS_HISTORY_H
#define FIELDPROF_ANALYSIS_HISTORY_H

#include "server/analysis/observations.h"

/* The profiles that are kept of all versions together, unless more are asked for. */
#define HISTORY_PROFILES 20000
/* Of more combinations of product, trigger and version, the most recently seen are compared. */
#define MAX_COMPARED_RELEASES 400

/* One version's profiles of one trigger. Whole runs count as a trigger of their own. */
struct release {
    char *product;
    char *trigger; /* "" for whole runs */
    bool whole_runs;
    char *version;
    size_t profiles;
    int64_t first_ns;
    int64_t last_ns;
    struct observations *kept; /* NULL if it is left out */
};

struct startup_times {
    const char *product;
    const char *version;
    size_t profiles;
    double p50;
    double p95;
};

struct history {
    /* Once planned: by product and trigger, then in version order. */
    GPtrArray *releases;
    GArray *startups; /* struct startup_times, by product, then in version order */
    size_t left_out;  /* profiles of releases that are not compared */

    /* Private. */
    GHashTable *release_index;
    GHashTable *versions;
};

struct history *history_new(void);
void history_free(struct history *history);

typedef struct history History;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The first pass. */
void history_count(struct history *history, const struct profile *head);

/* Between the passes. `per_release` is how many profiles to keep of each, or 0 to share out
 * HISTORY_PROFILES. The memory budget holds either way. */
void history_plan(struct history *history, size_t per_release);

/* The second pass: where a profile's samples go, or NULL if they aren't wanted. */
struct observations *history_place(const struct history *history, const struct profile *head);

/* Whether two releases differ by their version alone. */
bool releases_in_series(const struct release *a, const struct release *b);

#endif
