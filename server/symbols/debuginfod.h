/* Fetches debug files from the debuginfod servers that the operator named. libdebuginfod takes its
 * servers only from the environment, and keeps a copy of every file under $HOME. */
#ifndef FIELDPROF_SYMBOLS_DEBUGINFOD_H
#define FIELDPROF_SYMBOLS_DEBUGINFOD_H

#include "server/symbols/sources.h"

#include <stdatomic.h>

/* For one thread at a time. */
struct debuginfod;

/* `urls` ends with NULL. Files are held in `folder` while they are read. A transfer ends within a
 * second of `*cancelled` becoming true. */
struct debuginfod *debuginfod_new(const char *const *urls, const char *folder,
                                  const atomic_bool *cancelled, GError **error);
void debuginfod_free(struct debuginfod *servers);

/* Fills empty sources with what the first server that knows the build has. `rank` is that of the
 * symbols at hand. Fails if nothing was found and a server failed, or sent another build. */
bool debuginfod_search(struct debuginfod *servers, struct symbol_sources *sources,
                       const char *build_id, uint32_t rank, GError **error);

#endif
