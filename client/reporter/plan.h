/* Decides which window should be open, from the host's wishes, the schedule and the collector's
 * limits. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_REPORTER_PLAN_H
#define FIELDPROF_CLIENT_REPORTER_PLAN_H

#include <stdbool.h>

#include "proto/wire.h"

#define NO_TRIGGER FIELDPROF__WIRE__TRIGGER__TRIGGER_UNSET
#define STARTUP FIELDPROF__WIRE__TRIGGER__TRIGGER_STARTUP
#define PERIODIC FIELDPROF__WIRE__TRIGGER__TRIGGER_PERIODIC
#define MANUAL FIELDPROF__WIRE__TRIGGER__TRIGGER_MANUAL

struct plan {
    /* With none but a period, threads are sampled only in case a task turns out late. */
    Fieldprof__Wire__Trigger trigger;
    uint64_t period_ns; /* 0: nothing is sampled */
    uint64_t until_ns;
    double probability;
};

/* The first plan of a stretch is for its startup window, even if that is over by now. */
struct plan plan_make(uint64_t now, bool is_first);

/* Whether the plan is still what is wanted. */
bool plan_holds(const struct plan *plan, uint64_t now);

/* As delivery_clock_id(), which it remembers until plan_forget(). */
uint64_t plan_clock_id(void);
void plan_forget(void);

#endif
