/* Request bodies as they arrive. Those that are large, or that find the memory budget spent, go to
 * a nameless file. Bytes are charged as they come, so announcing a size reserves nothing. */
#ifndef FIELDPROF_HTTP_BODY_H
#define FIELDPROF_HTTP_BODY_H

#include "server/profile/error.h"

#include <stdatomic.h>

/* Such a body is always kept in memory, so that no flood of large ones shuts out reporters. */
#define SMALL_BODY_BYTES ((size_t)64 << 10)
#define MAX_MEMORY_BODY_BYTES ((size_t)4 << 20)

/* Shared by all bodies. */
struct body_budget {
    const char *folder;
    size_t memory_limit;
    size_t disk_limit;
    atomic_size_t memory_used;
    atomic_size_t disk_used;
};

/* Set the first two, and zero the rest. */
struct body {
    struct body_budget *budget;
    bool trusted; /* may exceed the disk budget */
    size_t size;
    GByteArray *memory;
    bool on_disk;
    int file;
};

/* Fails with ERROR_UNAVAILABLE if there is no room. */
bool body_append(struct body *body, const void *data, size_t size, GError **error);

/* The caller owns the result, and lets go of it before it changes or clears the body. */
GBytes *body_bytes(const struct body *body, GError **error);

void body_clear(struct body *body);

#endif
