/* The markers that have been collected and not yet put in a profile. For the reporter's thread.
 *
 * Its size is bounded. When it is full, the sites that fill it are thinned further, again at
 * random and with weights, so that a long busy window keeps its end as well as its start. */
#ifndef FIELDPROF_CLIENT_MARKERS_LOG_H
#define FIELDPROF_CLIENT_MARKERS_LOG_H

#include "client/base/array.h"
#include "client/markers/lanes.h"

/* A thread's records are in order of their start. References here count from 1; 0 is none. */
struct record {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t budget_ns;
    uint32_t *holder; /* while it is open: the reference to it, which is kept up to date */
    uint32_t thread;
    uint32_t weight;
    uint32_t stack;
    uint32_t first_detail;
    uint32_t last_detail;
    uint16_t site;
    bool instant : 1;
    bool unfinished : 1;
    bool essential : 1; /* a task, or it carries a flow */
    bool gone : 1;
};

/* A value or a flow. */
struct detail {
    uint32_t next;

    uint64_t event[]; /* a copy of the struct event */
};

/* Markers that were counted but not recorded, around `time_ns`. */
struct tally {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t site;
    uint64_t thinned;
    uint64_t stacks_skipped;
    bool gone;
};

typedef ARRAY_OF(uint64_t) word_array;

struct marker_log {
    ARRAY_OF(struct record) records;
    ARRAY_OF(struct tally) tallies;
    word_array details;
    word_array stacks; /* each is its size in words, then the stack */
    uint64_t overflow;
    uint64_t window_end_ns; /* of the last window that was exported */
};

extern struct marker_log marker_log;

/* Adds a copy. If there is no room, counts it and returns NULL. Other records may move. */
struct record *log_add(const struct record *record);

static inline struct record *log_record(uint32_t reference)
{
    return reference ? &marker_log.records.items[reference - 1] : NULL;
}

static inline uint32_t log_reference(const struct record *record)
{
    return record - marker_log.records.items + 1;
}

void log_set_stack(struct record *record, const uint64_t *stack, size_t words);
const void *log_stack(const struct record *record, size_t *size);

void log_add_detail(struct record *record, const struct event *event);

static inline const struct detail *log_detail(uint32_t reference)
{
    return reference ? (const struct detail *)&marker_log.details.items[reference - 1] : NULL;
}

void log_add_tally(const struct tally *tally);

/* Ends an open record. */
void log_close(struct record *record, uint64_t end_ns, bool unfinished);

/* Gives back the memory of what is `gone`. */
void log_sweep(void);

/* In a forked child: forgets everything without reading it, since the parent may have been in
 * the middle of a change. */
void log_after_fork(void);

#endif
