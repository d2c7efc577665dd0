/* What the rest of the reporter calls in the markers.
 *
 * Times are CLOCK_MONOTONIC nanoseconds, and threads are kernel thread ids. Unless a declaration
 * says otherwise, calls must not overlap: they belong to whichever thread runs the reporter. */
#ifndef FIELDPROF_CLIENT_MARKERS_HOOKS_H
#define FIELDPROF_CLIENT_MARKERS_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/wire.h"

/* Reads FIELDPROF_MARKERS, so call it on the host's thread. */
void markers_start(void);

/* In a forked child, before anything else here. Forgets what the parent recorded. */
void markers_after_fork(void);

/* Markers and tasks are recorded only while this is on: whenever threads are being sampled.
 * The host's thread may make the first call, so that startup's first markers are kept. */
void markers_record(bool on);

/* Empties the threads' buffers. Returns how many nanoseconds may pass until the next call,
 * which may come sooner. Call it while recording, and before markers_export_begin(). */
uint64_t markers_collect(void);

/* While not recording, call it on each waking instead: threads that set labels come and go. */
void markers_free_lanes(void);

/* A stretch of one thread's time that deserves a profile of its own. */
struct marker_incident {
    Fieldprof__Wire__Trigger trigger; /* jank or hang */
    uint32_t thread;
    uint64_t from_ns;
    uint64_t until_ns;
};

/* Takes the next incident that markers_collect() found. They are already rate-limited. */
bool markers_next_incident(struct marker_incident *incident);

/* Whether the host wants incidents between windows too. Any thread. */
bool markers_watch_between_windows(void);

/* Between windows: forgets the markers that no incident can still need, and returns the time
 * before which samples can be forgotten too. */
uint64_t markers_forget_past(void);

/* SIGNAL CONTEXT. The calling thread's sample labels, as a number that stays valid. 0 is none. */
uint32_t markers_own_labels(void);

/* SIGNAL CONTEXT. Whether the calling thread, interrupted at `pc`, was recording a marker. */
bool markers_own_thread_is_recording(uintptr_t pc);

uint32_t markers_thread_labels(uint32_t thread);
bool markers_thread_in_task(uint32_t thread);

/* The labels behind such a number. They are never freed. */
const Fieldprof__Wire__LabelSet *markers_label_set(uint32_t labels);

/* The tables of the profile being encoded. */
struct marker_tables {
    void *context;
    /* Returns the string's reference, counting from 1, or 0 if memory ran out. */
    uint32_t (*string)(void *context, const char *text, size_t size);
    /* Returns the node of a stack that capture_here() wrote. */
    uint32_t (*node)(void *context, const void *stack, size_t size);
};

struct marker_export;

/* Gathers the markers of a profile that spans these times: one thread's, or with `thread` 0 all.
 * Unless `keep` is set, as for a checkpoint, no later profile has them. NULL if there are none;
 * the functions below accept that. */
struct marker_export *markers_export_begin(const struct marker_tables *tables, uint32_t thread,
                                           uint64_t from_ns, uint64_t until_ns, bool keep);

/* The threads that have markers, which need a Thread even without samples. 0 past the last. */
uint32_t markers_export_thread_id(const struct marker_export *export, size_t index);

/* Sets the marker, value, flow and tally columns of the thread whose `id` is already set. */
void markers_export_thread(const struct marker_export *export, Fieldprof__Wire__Thread *thread);

/* Sets the site columns and `losses`. */
void markers_export_profile(struct marker_export *export, Fieldprof__Wire__Profile *profile);

/* Frees the columns, once the profile is packed. */
void markers_export_end(struct marker_export *export);

#endif
