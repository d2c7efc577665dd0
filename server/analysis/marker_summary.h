/* Counts and durations of markers, by category and name. */
#ifndef FIELDPROF_ANALYSIS_MARKER_SUMMARY_H
#define FIELDPROF_ANALYSIS_MARKER_SUMMARY_H

#include "server/profile/profile.h"

/* Markers of further names are only counted. */
#define MAX_MARKER_NAMES 20000

struct marker_row {
    char *category;
    char *name;
    uint64_t count; /* exact, with those that were thinned away */
    uint64_t recorded;
    uint64_t intervals; /* of the recorded */
    uint64_t unfinished;
    uint64_t over_budget;
    uint64_t stacks_skipped;
    uint64_t profiles;
    double total_ns; /* an estimate if any were thinned */

    /* The longest that was recorded. */
    int64_t max_ns;
    struct profile_id max_profile;
    int64_t max_start_ns;
    uint64_t max_flow; /* a flow of its own or of a marker inside it, or 0 */

    /* Private. */
    GArray *durations;
    uint64_t last_profile;
};

struct marker_summary {
    GPtrArray *rows; /* struct marker_row */
    uint64_t profiles;
    uint64_t unlisted; /* markers of names past the limit */
    /* The significant bits that durations are rounded to; 0 while they are exact. */
    unsigned precision;

    /* Private. */
    GHashTable *index;
    size_t duration_count;
};

struct marker_summary *marker_summary_new(void);
void marker_summary_free(struct marker_summary *summary);

typedef struct marker_summary MarkerSummary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MarkerSummary, marker_summary_free)

void marker_summary_add(struct marker_summary *summary, const struct profile *profile);

/* Sorts the rows by total time, then by count. Call it before marker_percentile(). */
void marker_summary_finish(struct marker_summary *summary);

/* Of the finished intervals, each counting as many times as it stands for; 0 if there are none. */
int64_t marker_percentile(const struct marker_row *row, double share);

#endif
