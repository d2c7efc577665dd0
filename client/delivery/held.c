#include "client/delivery/held.h"

#include <stdatomic.h>

#include <sys/mman.h>

#define SLOT_COUNT 16
#define PROFILE_SIZE_LIMIT (1u << 20)

static struct held_profile *_Atomic slots[SLOT_COUNT];

static bool place(struct held_profile *profile)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        struct held_profile *empty = NULL;

        if (atomic_compare_exchange_strong(&slots[i], &empty, profile))
            return true;
    }
    return false;
}

bool held_add(const struct envelope *envelope)
{
    if (envelope->size > PROFILE_SIZE_LIMIT)
        return false;

    /* Not the heap, whose lock the host may hold when it ends from a signal handler. */
    struct held_profile *profile = mmap(NULL, sizeof *profile + envelope->size,
                                        PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (profile == MAP_FAILED)
        return false;
    profile->carried = envelope->losses;
    profile->size = envelope->size;
    envelope_join(envelope, profile->envelope);
    if (place(profile))
        return true;
    held_free(profile);
    return false;
}

struct held_profile *held_take(void)
{
    struct held_profile *profile = NULL;

    for (size_t i = 0; i < SLOT_COUNT && !profile; i++)
        profile = atomic_exchange(&slots[i], NULL);
    return profile;
}

void held_free(struct held_profile *profile)
{
    munmap(profile, sizeof *profile + profile->size);
}

void held_put_back(struct held_profile *profile)
{
    if (!place(profile))
        held_discard(profile, LOSS_NOT_SPOOLED);
}

void held_discard(struct held_profile *profile, enum loss_reason reason)
{
    losses_add_all(&profile->carried);
    losses_add(reason, 1);
    held_free(profile);
}

void held_clear(void)
{
    struct held_profile *profile;

    while ((profile = held_take()))
        held_free(profile);
}
