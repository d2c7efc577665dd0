/* Operations over HTTP, for the client. */
#ifndef FIELDPROF_CLI_REMOTE_H
#define FIELDPROF_CLI_REMOTE_H

#include "server/cli/client.h"

struct remote;

/* The token and the CA file may be NULL. Nothing is sent yet. */
struct remote *remote_new(const char *url, const char *token, const char *ca_file, GError **error);

/* Takes over a descriptor from local_socket_find(). `place` is for messages. */
struct remote *remote_new_local(int socket_file, const char *place);

void remote_free(struct remote *remote);

/* Without any password. */
const char *remote_place(const struct remote *remote);

/* As client_call(). */
bool remote_call(struct remote *remote, const struct call *call, struct api_reply *reply,
                 GError **error);

#endif
