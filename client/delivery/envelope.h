/* Makes an Upload of one encoded Profile, without decoding it.
 *
 * The fields of a message may come in any order, so what delivery adds to a profile (the
 * `install` label and its losses) simply follows the profile's own bytes. */
#ifndef FIELDPROF_CLIENT_DELIVERY_ENVELOPE_H
#define FIELDPROF_CLIENT_DELIVERY_ENVELOPE_H

#include <sys/uio.h>

#include "client/delivery/delivery.h"
#include "client/delivery/losses.h"

#define ENVELOPE_PROFILE_LIMIT (64u << 20)
#define ENVELOPE_HEAD_LIMIT 24
#define ENVELOPE_TAIL_LIMIT 256
#define ENVELOPE_ID_TEXT_SIZE (2 * WIRE_PROFILE_ID_SIZE + 1)

enum {
    ENVELOPE_HEAD,
    ENVELOPE_PROFILE,
    ENVELOPE_TAIL,
    ENVELOPE_PART_COUNT
};

/* `parts` point into the envelope and at the caller's profile. Joined, they are the Upload. */
struct envelope {
    struct iovec parts[ENVELOPE_PART_COUNT];
    size_t size;
    struct losses losses; /* those that it reports */
    uint8_t head[ENVELOPE_HEAD_LIMIT];
    uint8_t tail[ENVELOPE_TAIL_LIMIT];
};

/* `install` may be NULL. */
void envelope_wrap(struct envelope *envelope, const void *profile, size_t size,
                   const uint8_t install[DELIVERY_INSTALL_ID_SIZE], const struct losses *losses);

/* Copies all `size` bytes of it. */
void envelope_join(const struct envelope *envelope, uint8_t *bytes);

/* Whether these bytes are framed as one whole envelope, and so can't spoil a batch's framing. */
bool envelope_is_whole(const uint8_t *bytes, size_t size);

/* Writes an Upload with no profile that says when it was sent. Returns its size. */
size_t envelope_write_send_time(uint8_t head[ENVELOPE_HEAD_LIMIT], int64_t unix_ns);

/* Spells a profile's or an install's id in hexadecimal. */
void envelope_id_text(char text[ENVELOPE_ID_TEXT_SIZE], const uint8_t id[WIRE_PROFILE_ID_SIZE]);

#endif
