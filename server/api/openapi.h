/* The OpenAPI description, made from the tables of operations. */
#ifndef FIELDPROF_API_OPENAPI_H
#define FIELDPROF_API_OPENAPI_H

#include "server/api/api.h"

/* An operation's `run`. */
bool describe_api(struct store *store, const struct api_request *request, struct api_reply *reply,
                  GError **error);

#endif
