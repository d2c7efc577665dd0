/* How `fieldprof run` hands over the symbols of what it ran. */
#ifndef FIELDPROF_CLI_SYMBOLS_H
#define FIELDPROF_CLI_SYMBOLS_H

#include "server/cli/client.h"

/* `modules` maps a build id, in hexadecimal, to the path that this machine loaded it from; the
 * vDSO's path may be anything. Adds the best symbols that this machine has for each, unless the
 * collector has as good. A file that is gone, has changed or has no symbols is passed over.
 * Fails if the collector refuses, with ERROR_FORBIDDEN for a token that may not add symbols. */
bool hand_over_symbols(struct client *client, GHashTable *modules, GError **error);

#endif
