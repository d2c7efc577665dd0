/* Counts whole profiles that never reached the collector, until a later profile reports them. */
#ifndef FIELDPROF_CLIENT_DELIVERY_LOSSES_H
#define FIELDPROF_CLIENT_DELIVERY_LOSSES_H

#include <stdint.h>

enum loss_reason {
    LOSS_SPOOL_FULL,    /* pushed out by the cap */
    LOSS_REFUSED,       /* the collector refused it for good */
    LOSS_SPOOL_DAMAGED, /* cut short by a kill or a power failure */
    LOSS_NOT_SPOOLED,   /* neither the spool nor the parent would take it */
    LOSS_REASON_COUNT,
};

struct losses {
    uint64_t counts[LOSS_REASON_COUNT];
};

/* As the wire format spells them. */
extern const char *const loss_reason_names[LOSS_REASON_COUNT];

/* These work on the counts that this process holds, from any thread. */
void losses_add(enum loss_reason reason, uint64_t count);
void losses_add_all(const struct losses *losses);
struct losses losses_take(void);

/* Moves this process's counts into the folder, as names of empty files, so that they outlive it
 * even on a full disk. */
void losses_save(int folder);

/* If `name` is such a file, takes its count back into this process. */
void losses_claim(int folder, const char *name);

#endif
