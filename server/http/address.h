/* Network addresses: the one to listen on, and which ones are this machine's. */
#ifndef FIELDPROF_HTTP_ADDRESS_H
#define FIELDPROF_HTTP_ADDRESS_H

#include "server/profile/error.h"

#include <netdb.h>
#include <sys/socket.h>

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:7171"

/* Listens on HOST:PORT, [IPV6]:PORT, :PORT (every address) or PORT (loopback). Returns the
 * socket, or -1. */
int listen_on(const char *text, GError **error);

/* As in "127.0.0.1:7171". The caller frees it. */
char *address_text(const struct sockaddr *address);

bool address_is_loopback(const struct sockaddr *address);

/* For a name or a numeric address, without brackets or port. Looks nothing up. */
bool host_is_loopback(const char *host);

#endif
