/* What the collector last asked of this product, kept in the spool for all of its processes. */
#ifndef FIELDPROF_CLIENT_DELIVERY_ADVICE_H
#define FIELDPROF_CLIENT_DELIVERY_ADVICE_H

#include <math.h>

#include "client/base/clock.h"
#include "client/delivery/settings.h"

#define ADVICE_HOUR_NS (3600 * SECOND)
#define ADVICE_NO_LIMITS ((struct delivery_limits){.hz = HUGE_VAL, .duty = 1, .fraction = 1})

/* No advice holds for longer, so that a collector which has gone can't pause a product for ever. */
#define ADVICE_LIFETIME_NS (24 * ADVICE_HOUR_NS)

struct advice {
    struct delivery_limits limits;
    uint64_t heard_unix_ns;
    uint64_t retry_unix_ns; /* from Retry-After, or 0 */
};

/* Leaves out whatever has expired. */
struct advice advice_read(const struct settings *settings);

void advice_write(const struct settings *settings, const struct advice *advice);

bool advice_same_limits(const struct delivery_limits *left, const struct delivery_limits *right);

/* Forgets what this process heard, as when it turns to another collector. */
void advice_forget(void);

#endif
