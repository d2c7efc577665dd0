/* One reader for each format. `*_recognize` looks at an input's start. `*_read` adds its profiles,
 * or names the first fault and where it lies. */
#ifndef FIELDPROF_FORMATS_READERS_H
#define FIELDPROF_FORMATS_READERS_H

#include "server/formats/input.h"

bool wire_recognize(const struct input *input);
bool wire_read(struct input *input, GError **error);

bool pprof_recognize(const struct input *input);
bool pprof_read(struct input *input, GError **error);

bool folded_recognize(const struct input *input);
bool folded_read(struct input *input, GError **error);

#endif
