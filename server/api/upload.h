/* What happens to profiles between their reader and the store, whichever way they came. */
#ifndef FIELDPROF_API_UPLOAD_H
#define FIELDPROF_API_UPLOAD_H

#include "server/api/api.h"
#include "server/formats/import.h"

/* What the sender says beside the profiles. */
struct upload_details {
    const char *id;  /* for those that have none of their own; or NULL */
    int64_t time_ns; /* their start, whatever they say themselves; or 0 */
    const struct labels *labels;
};

/* Gives the profiles their ids, times and labels. Fails for a product that is not the caller's. */
bool upload_prepare(struct import *import, const struct upload_details *details,
                    const struct caller *caller, GError **error);

/* Stores them. Returns the counts and any notes, which the caller owns. */
json_t *upload_store(struct store *store, const struct import *import, const struct caller *caller,
                     GError **error);

#endif
