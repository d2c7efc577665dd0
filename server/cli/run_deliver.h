/* Hands one run's symbols and profiles to its destination. */
#ifndef FIELDPROF_CLI_RUN_DELIVER_H
#define FIELDPROF_CLI_RUN_DELIVER_H

#include "server/cli/client.h"
#include "server/cli/run_folder.h"

struct run_delivery {
    size_t profiles;
    /* The values of `install`, as a set. Each run has its own, so they select its profiles. */
    GHashTable *installs;
};

/* Removes the folder once all is delivered. After a failure it holds what is still to deliver.
 * A profile that is damaged or refused for good gets a notice, and is no failure. */
bool run_deliver(struct client *client, const struct run_folder *folder,
                 struct run_delivery *delivery, GError **error);

void run_delivery_clear(struct run_delivery *delivery);

typedef struct run_delivery RunDelivery;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunDelivery, run_delivery_clear)

#endif
