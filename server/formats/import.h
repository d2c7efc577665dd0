/* From the bytes of a file or an upload to profiles. Any thread. */
#ifndef FIELDPROF_FORMATS_IMPORT_H
#define FIELDPROF_FORMATS_IMPORT_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

/* For a caller with no limit of its own. */
#define MAX_UNPACKED_BYTES ((size_t)1 << 30)

struct import {
    const char *format;
    size_t cost;         /* its unpacked size, and the memory that reading it took */
    GPtrArray *profiles; /* struct profile, not yet validated */
    GPtrArray *notes;    /* text: whatever was not taken just as it was written */
    int64_t send_ns;     /* the sender's clock as it sent this, or 0 */
    bool from_reporter;  /* the profiles were dated by a clock that nobody has checked */
};

/* With no profiles. */
struct import *import_new(void);

/* The limit that a caller's `max_unpacked_bytes` stands for. */
size_t import_limit(size_t max_unpacked_bytes);

/* Reads all of `bytes`, plain or compressed, or nothing. A NULL `format` goes by content, and a
 * `max_unpacked_bytes` of 0 stands for the default. A lower limit than that also bounds the memory
 * that the profiles may take. */
struct import *import_read(GBytes *bytes, const char *format, size_t max_unpacked_bytes,
                           GError **error);
void import_free(struct import *import);

typedef struct import Import;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

#endif
