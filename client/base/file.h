/* Small files, for the reporter's own threads and for an exit() that is stuck: a running host would
 * see a descriptor come and go. */
#ifndef FIELDPROF_CLIENT_BASE_FILE_H
#define FIELDPROF_CLIENT_BASE_FILE_H

#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

/* Reads from the file's start and appends a NUL. Returns false if there was nothing to read. */
static inline bool file_read_open(int descriptor, char *text, size_t capacity)
{
    ssize_t size = pread(descriptor, text, capacity - 1, 0);

    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static inline bool file_read(const char *path, char *text, size_t capacity)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool succeeded = descriptor >= 0 && file_read_open(descriptor, text, capacity);

    if (descriptor >= 0)
        close(descriptor);
    return succeeded;
}

#endif
