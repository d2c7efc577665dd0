#include "client/delivery/losses.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/delivery/folder.h"

/* A note is named PREFIX COUNT "." REASON "." and something unique. */
#define NOTE_PREFIX ".lost."

const char *const loss_reason_names[LOSS_REASON_COUNT] = {
    [LOSS_SPOOL_FULL] = "spool_full",
    [LOSS_REFUSED] = "refused",
    [LOSS_SPOOL_DAMAGED] = "spool_damaged",
    [LOSS_NOT_SPOOLED] = "not_spooled",
};

static _Atomic uint64_t counts[LOSS_REASON_COUNT];

void losses_add(enum loss_reason reason, uint64_t count)
{
    atomic_fetch_add(&counts[reason], count);
}

void losses_add_all(const struct losses *losses)
{
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
        losses_add(reason, losses->counts[reason]);
}

struct losses losses_take(void)
{
    struct losses losses;

    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
        losses.counts[reason] = atomic_exchange(&counts[reason], 0);
    return losses;
}

void losses_save(int folder)
{
    struct losses losses = losses_take();
    char name[NAME_MAX];

    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        if (!losses.counts[reason])
            continue;
        snprintf(name, sizeof name, NOTE_PREFIX "%" PRIu64 ".%s.%d-%" PRIx64, losses.counts[reason],
                 loss_reason_names[reason], gettid(), clock_ns(CLOCK_REALTIME));
        if (folder_write(folder, name, NULL, 0) != 0)
            losses_add(reason, losses.counts[reason]);
    }
}

void losses_claim(int folder, const char *name)
{
    char *rest;

    if (strncmp(name, NOTE_PREFIX, strlen(NOTE_PREFIX)) != 0)
        return;

    uint64_t count = strtoull(name + strlen(NOTE_PREFIX), &rest, 10);

    /* Of several processes, only one can remove the note. */
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
        if (strstr(rest, loss_reason_names[reason]) && unlinkat(folder, name, 0) == 0)
            losses_add(reason, count);
}
