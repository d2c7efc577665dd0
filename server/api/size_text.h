/* Sizes as people write them. */
#ifndef FIELDPROF_API_SIZE_TEXT_H
#define FIELDPROF_API_SIZE_TEXT_H

#include "server/api/request.h"

/* 4096, 512M, 1.5GB or 2GiB; all units are powers of 1024. Leaves `bytes` alone for a parameter
 * that is missing or empty. */
bool request_size(const struct api_request *request, const char *name, size_t *bytes,
                  GError **error);

#endif
