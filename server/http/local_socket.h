/* The Unix socket DATABASE-socket, by which commands reach the collector that holds a database.
 * Only the collector's user can connect, and needs no token: that user can write the file anyway.
 */
#ifndef FIELDPROF_HTTP_LOCAL_SOCKET_H
#define FIELDPROF_HTTP_LOCAL_SOCKET_H

#include "server/profile/error.h"

#include <sys/un.h>

/* Only while holding the database. Replaces a dead collector's. Returns the socket, or -1. */
int local_socket_listen(const char *database, GError **error);
void local_socket_remove(const char *database);

/* A descriptor of the socket's file if a collector listens there; otherwise -1, with errno set. */
int local_socket_find(const char *database);

/* The address of an open file, or of a name in an open directory. It fits however long the path. */
struct sockaddr_un local_socket_address(int descriptor, const char *name);

#endif
