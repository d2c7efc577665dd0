/* `GET export`. */
#ifndef FIELDPROF_API_EXPORT_H
#define FIELDPROF_API_EXPORT_H

#include "server/api/api.h"

extern const struct parameter export_parameters[];

bool get_export(struct store *store, const struct api_request *request, struct api_reply *reply,
                GError **error);

/* The format that a file of this name would usually hold, or NULL. */
const char *export_format_of_file(const char *path);

#endif
