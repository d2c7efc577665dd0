#ifndef FIELDPROF_CLI_IMPORT_H
#define FIELDPROF_CLI_IMPORT_H

#include "server/cli/command.h"

bool run_import(struct invocation *invocation, GError **error);

#endif
