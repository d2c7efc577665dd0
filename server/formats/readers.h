/* One reader for each format. `*_recognize` looks at an input's start. `*_read` adds its profiles,
 * or names the first fault and where it lies. */
#ifndef FIELDPROF_FORMATS_READERS_H
#define FIELDPROF_FORMATS_READERS_H

#include "server/formats/input.h"

bool wire_recognize(const struct input *input);
bool wire_read(struct input *input, GError **error);

bool pprof_recognize(const struct input *input);
bool pprof_read(struct input *input, GError **error);

bool gperftools_recognize(const struct input *input);
bool gperftools_read(struct input *input, GError **error);

bool speedscope_recognize(const struct input *input);
bool speedscope_read(struct input *input, GError **error);

bool cpuprofile_recognize(const struct input *input);
bool cpuprofile_read(struct input *input, GError **error);

bool perf_recognize(const struct input *input);
bool perf_read(struct input *input, GError **error);

bool folded_recognize(const struct input *input);
bool folded_read(struct input *input, GError **error);

#endif
