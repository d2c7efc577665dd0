/* Knows things by their content: hashes of modules, frames and stacks.
 *
 * The hashes are keyed with a secret that never leaves the store, so that no sender can make two
 * stacks merge. At 93 bits, chance merges a pair among four billion once in 2^30 databases. */
#ifndef FIELDPROF_STORE_CONTENT_H
#define FIELDPROF_STORE_CONTENT_H

#include "server/profile/profile.h"

#define SECRET_BYTES 192
#define SEGMENT_FRAMES 16

/* A hash holds its kind in these bits of its first byte. */
#define CONTENT_KIND_MASK 7

/* Stored: never renumber. */
enum content_kind {
    CONTENT_NAME = 0,
    CONTENT_STACK = 1,
    CONTENT_FRAME = 2,
    CONTENT_MODULE = 3,
    CONTENT_LABELS = 4,
    CONTENT_METRIC = 5,
    CONTENT_SHAPE = 6,
    CONTENT_KINDS,
};

struct content_hash {
    uint8_t bytes[12];
};

struct secret {
    uint8_t bytes[SECRET_BYTES];
};

struct content_hash content_hash_of(const struct secret *secret, enum content_kind kind,
                                    const void *bytes, size_t size);

/* A stack that a profile uses, or a prefix of one whose depth is a multiple of SEGMENT_FRAMES. */
struct segment {
    struct content_hash hash;
    uint32_t node;
    uint32_t parent; /* a lower segment; segment 0 is the empty stack */
    bool used;       /* by a sample or marker, and not just as a prefix */
};

/* The hashes of a validated profile. Any thread can make them, ahead of the writer. */
struct profile_content {
    const struct profile *profile;
    struct content_hash *modules;
    struct content_hash *frames;
    struct segment *segments;
    uint32_t segment_count;
    uint32_t *segment_of; /* by node; 0 for a node that ends no segment */
};

void profile_content_init(struct profile_content *content, const struct profile *profile,
                          const struct secret *secret);
void profile_content_clear(struct profile_content *content);

/* The frames that a segment adds to its parent, outermost first. Returns how many. */
size_t segment_frames(const struct profile_content *content, uint32_t segment,
                      uint32_t frames[static SEGMENT_FRAMES]);

#endif
