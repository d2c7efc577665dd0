/* What is being recorded, and the numbering of sites. Any thread.
 *
 * fieldprof_recording_ is 0 while nothing is, and otherwise the generation: a number that changes
 * each time recording stops. A thread that sees a new one has missed begins and ends, and so
 * forgets its open intervals. */
#ifndef FIELDPROF_CLIENT_MARKERS_SWITCHES_H
#define FIELDPROF_CLIENT_MARKERS_SWITCHES_H

#include <stdbool.h>

#include "client/fieldprof-markers.h"
#include "client/markers/names.h"

/* A site's `number` has its category's number above its own. */
#define SITE_NUMBER_BITS 16

struct switches {
    atomic_bool no_stacks;
    atomic_bool no_governor;
    atomic_bool watch_always;
    atomic_uint hang_limit_ms;      /* 0 for the default */
    atomic_uint generation;         /* the current one, or the next while nothing is recorded */
    _Atomic uint64_t stopped_at_ns; /* when the last generation ended */
    atomic_bool category_off[NAMES_LIMIT];
};

extern struct switches switches;

static inline uint32_t switches_recording(void)
{
    return __atomic_load_n(&fieldprof_recording_, __ATOMIC_RELAXED);
}

/* Takes a value of FIELDPROF_MARKERS, for whatever the host hasn't set. */
void switches_read(const char *setting);

void switches_set_sampling(bool on);

bool switches_is_sampling(void);

/* Sets and returns the site's number. Where there are too many, its own part is 0. */
uint32_t site_register(struct fieldprof_site *site);

/* The site's category, and after that text's NUL its name. */
const char *site_texts(uint32_t site);

#endif
