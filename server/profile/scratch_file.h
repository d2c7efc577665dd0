/* Nameless files, which vanish when they are closed. */
#ifndef FIELDPROF_PROFILE_SCRATCH_FILE_H
#define FIELDPROF_PROFILE_SCRATCH_FILE_H

#include "server/profile/error.h"

/* A descriptor of one with this content, or -1. It is in memory if `folder` is NULL. */
int scratch_file(const char *folder, const void *data, size_t size, GError **error);

/* On failure, errno says why. */
bool write_all(int file, const void *data, size_t size);

#endif
