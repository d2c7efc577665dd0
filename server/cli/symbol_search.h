/* Where commands look for debug files, and the collector's background search for the symbols of the
 * builds that it sees. */
#ifndef FIELDPROF_CLI_SYMBOL_SEARCH_H
#define FIELDPROF_CLI_SYMBOL_SEARCH_H

#include "server/cli/command.h"

extern const struct parameter debug_folder_options[];
extern const struct parameter symbol_search_options[];

/* The folders (char *) of --debug-dir, the system's, and NULL. */
GPtrArray *debug_folders(const struct invocation *invocation, GError **error);

struct searches;

/* Its threads inherit the caller's signal mask. End it before closing the store. */
struct searches *searches_start(const struct invocation *invocation, struct store *store,
                                GError **error);
void searches_end(struct searches *searches);

#endif
