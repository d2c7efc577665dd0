/* Runs operations for a command, wherever its data is: at --url, behind the collector that holds
 * --db, or in that file itself. FIELDPROF_URL stands in when neither option is given. */
#ifndef FIELDPROF_CLI_CLIENT_H
#define FIELDPROF_CLI_CLIENT_H

#include "server/cli/command.h"

enum client_use {
    CLIENT_READS,  /* the file must exist, and is opened read-only */
    CLIENT_WRITES, /* creates a missing file, and waits its turn behind other commands */
};

struct client;

struct client *client_open(const struct invocation *invocation, enum client_use use,
                           GError **error);

/* No call may be under way. */
void client_close(struct client *client);

typedef struct client Client;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_close)

struct call {
    const char *method;
    const char *path;         /* as api_find() takes it, not escaped: "labels/version" */
    GHashTable *parameters;   /* or NULL; only read */
    GBytes *body;             /* or NULL */
    const char *content_type; /* or NULL */
};

/* Any thread, many at once. A collector's refusal keeps its status as the error's code, and one
 * that can't be reached gives ERROR_UNAVAILABLE. A busy one is tried again for a while. The reply
 * has what the operation gave, except that a remote one's bytes have no type or file name. */
bool client_call(struct client *client, const struct call *call, struct api_reply *reply,
                 GError **error);

/* The same, for an operation that answers in JSON. The caller owns the reference. */
json_t *client_json(struct client *client, const struct call *call, GError **error);

/* The store, if this process opened it itself; otherwise NULL. */
struct store *client_store(const struct client *client);

/* The URL or file, for messages. */
const char *client_place(const struct client *client);

#endif
