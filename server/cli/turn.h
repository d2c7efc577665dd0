/* One process at a time writes to a database. The others work through it if it is a collector,
 * and otherwise wait their turn. */
#ifndef FIELDPROF_CLI_TURN_H
#define FIELDPROF_CLI_TURN_H

#include "server/store/store.h"

/* On success, either `*store` is open or `*socket_file` is local_socket_find()'s descriptor; the
 * other is NULL or -1. */
bool reach_database(const struct store_options *options, struct store **store, int *socket_file,
                    GError **error);

#endif
