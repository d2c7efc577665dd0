/* Where commands and the collector look for debug files. */
#ifndef FIELDPROF_CLI_SYMBOL_SEARCH_H
#define FIELDPROF_CLI_SYMBOL_SEARCH_H

#include "server/cli/command.h"

extern const struct parameter debug_folder_options[];

/* The folders (char *) of --debug-dir, the system's, and NULL. */
GPtrArray *debug_folders(const struct invocation *invocation, GError **error);

#endif
