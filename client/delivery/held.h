/* Profiles that the spool wouldn't take, as on a full or read-only disk or after the host dropped
 * its privileges. They wait in memory for the sender, and end with the process. Any thread. */
#ifndef FIELDPROF_CLIENT_DELIVERY_HELD_H
#define FIELDPROF_CLIENT_DELIVERY_HELD_H

#include "client/delivery/envelope.h"

struct held_profile {
    size_t size;
    struct losses carried;
    uint8_t envelope[];
};

/* Copies the envelope. False if there is no room. */
bool held_add(const struct envelope *envelope);

/* Removes any one, which the caller passes to one of the next three. NULL if there is none. */
struct held_profile *held_take(void);

void held_free(struct held_profile *profile);

/* Takes the profile over. If others have filled the room meanwhile, it is counted as lost. */
void held_put_back(struct held_profile *profile);

/* Counts and frees a profile that will never arrive. */
void held_discard(struct held_profile *profile, enum loss_reason reason);

void held_clear(void);

#endif
