/* The one place where a command line becomes struct store_options. */
#ifndef FIELDPROF_CLI_STORE_OPTIONS_H
#define FIELDPROF_CLI_STORE_OPTIONS_H

#include "server/cli/command.h"

/* What every command takes, and what `serve` takes besides. */
extern const struct parameter store_options[];
extern const struct parameter serving_store_options[];
extern const struct parameter clickhouse_options[];

/* Fills all but `read_only` and `keep_warm`. The result points into the invocation. */
bool invocation_store_options(const struct invocation *invocation, struct store_options *options,
                              GError **error);

#endif
