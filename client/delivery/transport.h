/* One connection to the collector. For the sender's thread alone: any call may block for long. */
#ifndef FIELDPROF_CLIENT_DELIVERY_TRANSPORT_H
#define FIELDPROF_CLIENT_DELIVERY_TRANSPORT_H

#include "client/delivery/reply.h"
#include "client/delivery/settings.h"

struct transport;

/* Loads the libraries and looks up names. A post is abandoned once `wanted` returns false.
 * `settings` must outlive the transport. On failure returns NULL, with the cause in `why`. */
struct transport *transport_open(const struct settings *settings, bool (*wanted)(void),
                                 char why[REPLY_WHY_SIZE]);

/* Compresses and posts an Upload that holds this many profiles. */
struct reply transport_post(struct transport *transport, const void *upload, size_t size,
                            size_t profiles);

void transport_close(struct transport *transport);

#endif
