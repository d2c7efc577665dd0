/* Scripts that complete commands and their options. */
#ifndef FIELDPROF_CLI_COMPLETION_H
#define FIELDPROF_CLI_COMPLETION_H

#include "server/profile/error.h"

/* To standard output. Fails for a shell other than bash, zsh and fish. */
bool completion_print(const char *shell, GError **error);

#endif
