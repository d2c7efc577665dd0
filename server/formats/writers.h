/* One writer for each format. Each returns the file's bytes. Any thread. */
#ifndef FIELDPROF_FORMATS_WRITERS_H
#define FIELDPROF_FORMATS_WRITERS_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

/* An upload under zstd, as a reporter sends it. Frames may be addresses or names. Fails for what
 * the format can't hold: it has only timed lanes of cpu, blocked or idle. */
GBytes *wire_write(struct profile *const *profiles, size_t count, int64_t send_ns, GError **error);

/* Under gzip, with a sample type for each metric, and lanes' labels on their samples. Frames may
 * be addresses or names. */
GBytes *pprof_write(const struct profile *profile);

#endif
