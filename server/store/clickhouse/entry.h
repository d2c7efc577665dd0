/* The entries of the table `content`, each known by the keyed hash of its bytes. Collectors share
 * the key, but nothing depends on that: a stack under two hashes is merged when it is read.
 *
 * A text is ENTRY_TEXT, its bytes and a NUL. A segment of a stack is ENTRY_SEGMENT, its number of
 * ancestors' hashes (0 to 2), those, and up to SEGMENT_FRAMES frames. The first ancestor is its
 * parent. The second lies further up, so that reading a deep stack takes few round trips.
 *
 * A frame is a byte of flags, the hashes of those of its texts that differ from the previous
 * frame's, its offset and, if it has a name, its line. A missing text's hash is all zeros. */
#ifndef FIELDPROF_CLICKHOUSE_ENTRY_H
#define FIELDPROF_CLICKHOUSE_ENTRY_H

#include "server/store/content.h"

#include <string.h>

enum entry_type {
    ENTRY_TEXT,
    ENTRY_SEGMENT,
};

/* Each is also the number of the flag that says that its hash follows. */
enum frame_text {
    TEXT_MODULE,
    TEXT_BUILD_ID,
    TEXT_FUNCTION, /* only where the upload named the frame */
    TEXT_FILE,
    FRAME_TEXTS,
};

#define FLAG_FILE_OFFSETS (1U << FRAME_TEXTS)

static inline bool hash_is_zero(const struct content_hash *hash)
{
    return memcmp(hash, &(struct content_hash){0}, sizeof *hash) == 0;
}

#endif
