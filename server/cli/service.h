/* Background work of `fieldprof serve`. */
#ifndef FIELDPROF_CLI_SERVICE_H
#define FIELDPROF_CLI_SERVICE_H

#include "server/cli/command.h"

/* A service logs with g_message() and g_warning(). Its threads inherit a mask that blocks the
 * signals which stop the collector. */
struct service {
    /* Runs once the store is open, before the first request. May leave `*state` NULL. */
    bool (*start)(const struct invocation *invocation, struct store *store, void **state,
                  GError **error);
    /* Runs after the last request and before the store closes, if there is a state. */
    void (*stop)(void *state);
};

/* Each with the options that it adds to `serve`. */
extern const struct service symbol_service;
extern const struct parameter symbol_service_options[];

#endif
