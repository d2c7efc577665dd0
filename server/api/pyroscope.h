/* The endpoints that Pyroscope's agents report to. */
#ifndef FIELDPROF_API_PYROSCOPE_H
#define FIELDPROF_API_PYROSCOPE_H

#include "server/api/api.h"
#include "server/formats/import.h"

extern const struct parameter ingest_parameters[];

bool post_ingest(struct store *store, const struct api_request *request, struct api_reply *reply,
                 GError **error);
bool post_push(struct store *store, const struct api_request *request, struct api_reply *reply,
               GError **error);

/* Each gives the profiles of a request to one of the two, ready for the store. */
struct import *ingest_read(const struct api_request *request, GError **error);
struct import *push_read(const struct api_request *request, GError **error);

/* Sets the label that one of an agent's tags stands for, if any. */
void pyroscope_set_tag(struct labels *labels, const char *name, const char *value);

#endif
