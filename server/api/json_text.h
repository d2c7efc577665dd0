/* A reply as it is sent or printed. */
#ifndef FIELDPROF_API_JSON_TEXT_H
#define FIELDPROF_API_JSON_TEXT_H

#include <glib.h>
#include <jansson.h>

#define API_PREFIX "/api/v1/"
#define JSON_CONTENT_TYPE "application/json"

/* With a line end. `flags` are json_dumps()'s. The caller owns the result. */
GBytes *json_text(const json_t *json, size_t flags);

/* NULL unless the text is JSON. The caller owns the reference. */
json_t *json_from_text(GBytes *text);

#endif
