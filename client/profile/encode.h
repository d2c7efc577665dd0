/* Turns a window, or part of one, into a wire Profile and hands it to delivery. */
#ifndef FIELDPROF_CLIENT_PROFILE_ENCODE_H
#define FIELDPROF_CLIENT_PROFILE_ENCODE_H

#include "client/profile/window.h"

struct profile_heading {
    uint8_t id[WIRE_PROFILE_ID_SIZE];
    Fieldprof__Wire__Trigger trigger;
    Fieldprof__Wire__ProcessKind process;
    struct excerpt excerpt;
    uint64_t period_ns;
    double probability;
    uint64_t startup_ns;
    uint64_t clock_id;
    bool startup_is_declared; /* the host ended this window by saying so */
    bool is_optional;         /* if there is nothing in it, it needn't exist */
    bool whole_run;
    bool is_checkpoint;                 /* the window stays open */
    void (*on_module)(uint32_t number); /* may be NULL */
};

/* Returns whether delivery got a profile. One for which there is no memory is counted as a loss in
 * the next. */
bool encode_and_deliver(struct window *window, const struct profile_heading *heading);

#endif
