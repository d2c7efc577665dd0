/* multipart/form-data, held whole. libmicrohttpd's parser needs a live connection. */
#ifndef FIELDPROF_API_MULTIPART_H
#define FIELDPROF_API_MULTIPART_H

#include "server/profile/error.h"

bool is_multipart(const char *content_type);

/* Each part's name to its content (GBytes). The caller owns the table. */
GHashTable *multipart_parse(const char *content_type, GBytes *body, GError **error);

#endif
