/* Adds stored profiles to the census and the rollups, and takes them out again. */
#ifndef FIELDPROF_STORE_ROLL_H
#define FIELDPROF_STORE_ROLL_H

#include "server/store/writer.h"

/* Rolls up the profiles stored so far, in transactions short enough for ingest to go on. */
bool roll_catch_up(struct writer *writer, GError **error);

/* The same, for one transaction. A failure is left for roll_catch_up() to meet again. */
void roll_once(struct writer *writer);

/* Empties the rollups, so that the next roll starts from the first profile. */
bool roll_reset(struct writer *writer, GError **error);

/* Takes out of the rollups as many of these profiles as suits one transaction, from the first on,
 * and returns how many. The caller must delete those. Unrolled and missing ones are harmless. */
size_t roll_back_out(struct transaction *transaction, const int64_t *profiles, size_t count);

#endif
