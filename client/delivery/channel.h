/* Hands profiles from a sandboxed child to its parent, over a socket that the child inherits.
 *
 * The child sends each profile as numbered pieces, a packet each, so that any number of processes
 * can share one socket. The parent keeps one greeting queued for them to peek at, and sends a new
 * one for each profile that it has dealt with. Failures are negative errno values. */
#ifndef FIELDPROF_CLIENT_DELIVERY_CHANNEL_H
#define FIELDPROF_CLIENT_DELIVERY_CHANNEL_H

#include <sys/types.h>

#include "client/delivery/envelope.h"

/* Well inside the default buffer of a Unix socket. */
#define CHANNEL_PIECE_SIZE 32768

/* Profiles that may be arriving at once. */
#define CHANNEL_ASSEMBLY_COUNT 16

struct channel_greeting {
    uint8_t install[DELIVERY_INSTALL_ID_SIZE];
    uint64_t clock_id;
    double hz;
    double duty;
    double fraction;
    uint32_t paused;
    uint32_t has_install;
};

struct channel_piece_head {
    uint8_t id[WIRE_PROFILE_ID_SIZE];
    uint32_t total_size;
    uint32_t offset;
    uint32_t is_checkpoint;
};

/* The child's end. The inode tells it from whatever the host may open under the same number. */
struct channel {
    int descriptor;
    ino_t inode;
};

int channel_join(struct channel *channel, int descriptor);
int channel_greeting(const struct channel *channel, struct channel_greeting *greeting);

/* Sends a profile with its envelope's tail, and waits a short while for the parent to keep it. */
int channel_send(const struct channel *channel, const uint8_t id[WIRE_PROFILE_ID_SIZE],
                 const struct envelope *envelope, bool checkpoint);

/* What the parent does for its children, on the receiver's thread. */
struct channel_service {
    struct channel_greeting (*greet)(void);
    int (*keep)(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size,
                bool checkpoint);
};

/* The parent's end. Zero it, and set `service`. */
struct channel_receiver {
    const struct channel_service *service;
    struct channel_assembly {
        struct channel_piece_head head; /* `offset` is how much has arrived */
        uint8_t *bytes;                 /* NULL while this place is free */
    } assemblies[CHANNEL_ASSEMBLY_COUNT];
    size_t next_to_evict;
};

/* Takes one packet, trusting nothing in it. Returns whether it completed a profile. */
bool channel_receive(struct channel_receiver *receiver, const uint8_t *packet, size_t size);

/* Counts the profiles that never arrived whole, and frees them. */
void channel_receiver_finish(struct channel_receiver *receiver);

/* Returns the child's descriptor. A thread serves the other end until every copy is closed. */
int channel_open(const struct channel_service *service);

#endif
