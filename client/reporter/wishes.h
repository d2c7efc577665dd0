/* What the host has asked for. Its threads write this, and the reporter's thread reads it. */
#ifndef FIELDPROF_CLIENT_REPORTER_WISHES_H
#define FIELDPROF_CLIENT_REPORTER_WISHES_H

#include <stdatomic.h>

#include "client/base/clock.h"
#include "client/reporter/config.h"
#include "client/reporter/origin.h"

/* How a stretch of sampling came to begin. */
enum beginning {
    BEGINNING_PRELOAD,
    BEGINNING_FIRST_START,
    BEGINNING_FORK,
    BEGINNING_CONSENT, /* the time before it is not accounted for, but is part of startup */
    BEGINNING_LATER,   /* the process has been reported before */
};

struct wishes {
    /* Set by the host, and cleared by the reporter's thread on request. */
    atomic_bool is_on;

    /* Constant while it is on. */
    struct config config;
    double draw; /* the process takes part where the fraction is above this */
    enum beginning beginning;
    struct moment began;
    uint64_t startup_until_ns;

    _Atomic(enum fieldprof_process) process;
    _Atomic uint64_t startup_done_ns; /* or 0 */
    _Atomic uint64_t manual_until_ns;
    atomic_bool limits_changed;
    atomic_bool is_yielding; /* another copy of the library is taking over */

    /* Written by the reporter's thread. */
    atomic_bool is_held_back; /* by the collector */
    atomic_bool has_reported; /* this process has finished a profile */
};

extern struct wishes wishes;

static inline bool wishes_startup_is_open(uint64_t time_ns)
{
    return time_ns < wishes.startup_until_ns && !wishes.startup_done_ns;
}

/* At most one sample an hour, which keeps sums of periods far from overflowing. */
static inline uint64_t period_of(double hz)
{
    return hz * 3600 > 1 ? (uint64_t)(SECOND / hz) : 3600 * SECOND;
}

#endif
