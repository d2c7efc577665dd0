/* Stands in for the sampler, so that a test decides when markers are collected and exported. */
#ifndef FIELDPROF_TESTS_MARKERS_HARNESS_H
#define FIELDPROF_TESTS_MARKERS_HARNESS_H

#include <glib.h>

#include "client/base/clock.h"
#include "client/fieldprof-markers.h"
#include "client/markers/hooks.h"

/* The markers of one profile. */
struct taken {
    Fieldprof__Wire__Profile profile;
    Fieldprof__Wire__Thread *threads;
    size_t thread_count;
    GPtrArray *strings;
    struct marker_tables tables;
    struct marker_export *export;
};

/* Starts the markers and opens a window. */
void open_window(void);

/* The window goes on, and a new profile starts unless `keep` is set. */
struct taken *take_collected(uint64_t until_ns, bool keep);

/* These collect first. */
struct taken *take_window(bool keep);
struct taken *close_window(void);

struct taken *take_incident(const struct marker_incident *incident);

void taken_free(struct taken *taken);

typedef struct taken Taken;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Taken, taken_free)

/* Every marker in order, as in "frame* paint[n=3 >a] log!@": * is unfinished, ! an instant, @ has
 * a stack, > and < are flows. Threads are parted by " | ". It lives until the next call. */
const char *taken_text(const struct taken *taken);

struct site_sums {
    uint64_t recorded;
    uint64_t with_stack;
    uint64_t weight;
    uint64_t count; /* exact: by the tally, if there is one */
    uint64_t stacks_skipped;
    uint64_t weighted_values; /* the integer values, each times its marker's weight */
};

struct site_sums taken_sums(const struct taken *taken, const char *name);

uint64_t taken_overflow(const struct taken *taken);

void spin(uint64_t duration_ns);

#endif
