/* One writer for each format. Each returns the file's bytes. Any thread. */
#ifndef FIELDPROF_FORMATS_WRITERS_H
#define FIELDPROF_FORMATS_WRITERS_H

#include "server/formats/export.h"

/* An upload under zstd, as a reporter sends it. Frames may be addresses or names. Fails for what
 * the format can't hold: it has only timed lanes of cpu, blocked or idle. */
GBytes *wire_write(struct profile *const *profiles, size_t count, int64_t send_ns, GError **error);

/* Under gzip, with a sample type for each metric, and lanes' labels on their samples. Frames may
 * be addresses or names. */
GBytes *pprof_write(const struct profile *profile);

/* The same with only the export's metric. This and the next four take one profile. */
GBytes *pprof_write_metric(const struct export *export, GError **error);
GBytes *folded_write(const struct export *export, GError **error);
GBytes *speedscope_write(const struct export *export, GError **error);
GBytes *cpuprofile_write(const struct export *export, GError **error);
GBytes *svg_write(const struct export *export, GError **error);

/* Each profile is a process. There must be at least one. */
GBytes *firefox_write(const struct export *export, GError **error);

#endif
