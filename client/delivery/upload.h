/* One attempt at sending all that waits. For the sender's thread alone (see libraries.h). */
#ifndef FIELDPROF_CLIENT_DELIVERY_UPLOAD_H
#define FIELDPROF_CLIENT_DELIVERY_UPLOAD_H

#include "client/delivery/advice.h"
#include "client/delivery/reply.h"

/* A paused product uploads nothing, so it asks this often whether its limits still stand. */
#define UPLOAD_LIMITS_REFRESH_NS ADVICE_HOUR_NS

struct upload_report {
    size_t delivered;
    size_t lost; /* refused for good, or damaged */
    size_t left;
    bool failed;      /* the collector couldn't be reached, or wouldn't answer properly */
    bool limited;     /* the collector's limits are in force */
    uint64_t wait_ns; /* no attempt should come sooner */
    char why[REPLY_WHY_SIZE];
};

/* Stops once `wanted` returns false. An attempt that isn't `urgent` leaves the work to another
 * process that is already sending, and keeps to a Retry-After that any of them was given. */
struct upload_report upload_all(const struct settings *settings, bool urgent, bool (*wanted)(void));

#endif
