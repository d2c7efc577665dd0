/* Turns the reporter on and off, on the host's threads. Failures are negative errno values, and
 * errno may change. */
#ifndef FIELDPROF_CLIENT_REPORTER_CONTROL_H
#define FIELDPROF_CLIENT_REPORTER_CONTROL_H

#include <stdbool.h>

#include "client/fieldprof.h"

/* As their namesakes in fieldprof.h. */
int control_start(const struct fieldprof_options *options);
int control_stop(unsigned timeout_ms);
void control_set_consent(bool given);
int control_set_process(enum fieldprof_process kind, const char *name);
int control_child_descriptor(void);

/* Starts from the environment alone, until the host gives options of its own. */
void control_preload(void);

/* Makes way for another copy of the library, such as one that the host linked statically.
 * `asker` tells the copies apart. */
void control_yield(const void *asker);

/* The preloaded library's name for that. */
FIELDPROF_API void fieldprof_preload_yield_(const void *asker);

#endif
