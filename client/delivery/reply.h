/* Decides what an HTTP reply means for the profiles that were sent. */
#ifndef FIELDPROF_CLIENT_DELIVERY_REPLY_H
#define FIELDPROF_CLIENT_DELIVERY_REPLY_H

#include "client/delivery/delivery.h"
#include "client/delivery/libraries.h"

#define REPLY_WHY_SIZE 256

enum verdict {
    VERDICT_STORED,    /* the collector accounted for every profile */
    VERDICT_REFUSED,   /* the collector will never take this batch */
    VERDICT_TOO_LARGE, /* something on the way wants less at a time */
    VERDICT_LATER,     /* anything else */
};

struct reply {
    enum verdict verdict;
    struct delivery_limits limits; /* with VERDICT_STORED */
    uint64_t retry_after_ns;
    char why[REPLY_WHY_SIZE]; /* for people; printable ASCII */
};

struct reply reply_judge(const struct libraries *libraries, long status, const char *body,
                         size_t size, size_t profiles_sent);

#endif
