/* The one in-memory profile: what every format is read into and written from, and what the store
 * takes and gives back. */
#ifndef FIELDPROF_PROFILE_PROFILE_H
#define FIELDPROF_PROFILE_PROFILE_H

#include "server/profile/call_tree.h"
#include "server/profile/labels.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_DAY (86400 * NS_PER_SECOND)

#define UNIT_TIME "nanoseconds"
#define UNIT_COUNT "count"

/* The loss that counts samples, which `summary` reports as dropped. */
#define LOSS_DROPPED_SAMPLES "dropped_samples"

struct profile_id {
    uint8_t bytes[16];
};

#define PROFILE_ID_TEXT_SIZE 33

/* 32 hexadecimal digits are the id itself; any other text is hashed into one. */
struct profile_id profile_id_from_text(const char *text);
struct profile_id profile_id_random(void);
char *profile_id_to_text(const struct profile_id *id, char text[static PROFILE_ID_TEXT_SIZE]);

struct metric {
    const char *name;
    const char *unit;
    bool gauge;   /* a level, such as memory in use: averaged over profiles, not summed */
    bool in_wall; /* part of the derived metric `wall` */
};

struct thread {
    uint32_t id;
    struct labels labels; /* thread, thread_name */
};

struct column {
    uint32_t metric; /* in profile.metrics */
    int64_t *values; /* never negative */
    int64_t total;
};

/* The samples of one thread that share their labels and metrics, in columns. A reporter's thread
 * has a lane for each state. Every lane has a `samples` column once validated. */
struct lane {
    uint32_t thread;      /* in profile.threads */
    struct labels labels; /* the thread's, `wait`, and the samples' own; they hide the profile's */
    bool timed;
    size_t count;
    uint32_t *nodes;
    /* Nanoseconds since the profile's start, stored to 100 us; NULL unless timed. A wait
     * (`blocked` or `idle`) starts at its time, and lasts as long as its value. */
    int64_t *times;
    struct column *columns;
    size_t column_count;
    size_t capacity;
};

struct marker_site {
    const char *category;
    const char *name;
};

struct marker {
    int64_t start_ns; /* since the profile's start */
    int64_t duration_ns;
    int64_t budget_ns; /* nonzero for a task */
    uint32_t thread;   /* in profile.threads */
    uint32_t site;
    uint32_t node;   /* or NO_NODE */
    uint32_t weight; /* how many markers it stands for after thinning; at least 1 */
    bool instant;
    bool unfinished;
};

enum marker_value_type {
    MARKER_VALUE_INTEGER,
    MARKER_VALUE_REAL,
    MARKER_VALUE_TEXT,
};

struct marker_value {
    uint32_t marker;
    enum marker_value_type type;
    const char *name;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
};

struct flow_end {
    uint64_t flow;
    uint32_t marker;
    bool out; /* the marker causes the flow; otherwise the flow causes the marker */
};

/* The exact count of a site's markers on a thread. Without one, the site was not thinned. */
struct marker_tally {
    uint32_t thread;
    uint32_t site;
    uint64_t count;
    uint64_t stacks_skipped;
};

struct loss {
    const char *reason;
    uint64_t count;
};

/* Text other than labels belongs to the tree: see call_tree_text(). */
struct profile {
    struct profile_id id; /* all zeros until someone gives it one */
    int64_t start_ns;     /* Unix time; 0 until someone gives it one */
    int64_t duration_ns;
    int64_t period_ns;
    int64_t startup_ns; /* 0 if unknown */
    double probability;
    bool whole_run;
    uint64_t clock_id; /* profiles with the same nonzero one share start_clock_ns's clock */
    int64_t start_clock_ns;
    struct labels labels;

    struct call_tree *tree;
    GArray *metrics;  /* struct metric: what was measured, even if no lane has it */
    GArray *threads;  /* struct thread */
    GPtrArray *lanes; /* struct lane */
    GArray *losses;   /* struct loss */

    GArray *marker_sites;   /* struct marker_site */
    GArray *markers;        /* struct marker: by thread, then by start, outer ones first */
    GArray *marker_values;  /* struct marker_value, by marker */
    GArray *flow_ends;      /* struct flow_end, by marker */
    GArray *marker_tallies; /* struct marker_tally */

    GHashTable *lane_index; /* private */
};

/* Takes a reference to `tree`, or makes a tree if that is NULL. */
struct profile *profile_new(struct call_tree *tree);
void profile_free(struct profile *profile);

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Finds the metric by name and unit, or adds a copy. Returns its number. */
uint32_t profile_metric(struct profile *profile, const struct metric *metric);

/* Adds a thread with a copy of the labels, which may be NULL. Returns its number. */
uint32_t profile_add_thread(struct profile *profile, uint32_t id, const struct labels *labels);

/* Finds or adds the lane with this thread, these labels (or NULL) over the thread's, and these
 * metrics. It costs a hash of the labels, so keep the result while they stay the same. */
struct lane *profile_lane(struct profile *profile, uint32_t thread, const struct labels *labels,
                          const uint32_t *metrics, size_t metric_count, bool timed);

/* Adds a sample with one value per column. `time_ns` counts only in a timed lane. */
void lane_append(struct lane *lane, uint32_t node, int64_t time_ns, const int64_t *values);

void profile_add_loss(struct profile *profile, const char *reason, uint64_t count);

static inline const struct metric *profile_metric_of(const struct profile *profile,
                                                     const struct column *column)
{
    return &g_array_index(profile->metrics, struct metric, column->metric);
}

/* The lane's column of this name, or NULL. */
struct column *lane_column(const struct profile *profile, const struct lane *lane,
                           const char *name);

/* Whether the lane's samples are waits, which stand for the time after theirs. */
bool lane_is_waiting(const struct profile *profile, const struct lane *lane);

/* How many like it the profile stands for: one over the probability of a scheduled window. */
double profile_fleet_scale(const struct profile *profile);

/* Rounds, and stops at INT64_MAX. */
int64_t scale_value(int64_t value, double scale);

#endif
