/* The parts of `fieldprof tree`. */
#ifndef FIELDPROF_CLI_TREE_H
#define FIELDPROF_CLI_TREE_H

#include "server/cli/command.h"

extern const struct parameter tree_options[];

void show_tree(struct invocation *invocation, const json_t *reply);
bool run_tree(struct invocation *invocation, GError **error);

#endif
