#include "server/cli/client.h"

#include "server/api/json_text.h"
#include "server/cli/remote.h"
#include "server/cli/store_options.h"
#include "server/cli/turn.h"

struct client {
    /* One of the two. */
    struct store *store;
    struct remote *remote;
    char *path;
};

/* An option, or else the environment's variable; NULL if neither has a value. */
static const char *setting(const struct invocation *invocation, const char *option,
                           const char *variable)
{
    const char *value = request_text(&invocation->given, option);

    if (!value)
        value = g_getenv(variable);
    return value && *value ? value : NULL;
}

static bool open_database(struct client *client, const struct invocation *invocation,
                          enum client_use use, GError **error)
{
    struct store_options options;
    int socket_file = -1;

    if (!invocation_store_options(invocation, &options, error))
        return false;
    options.read_only = use == CLIENT_READS;
    client->path = g_strdup(options.path);
    if (!reach_database(&options, &client->store, &socket_file, error))
        return false;
    if (!client->store)
        client->remote = remote_new_local(socket_file, options.path);
    return true;
}

static bool connect_client(struct client *client, const struct invocation *invocation,
                           enum client_use use, GError **error)
{
    const char *url = setting(invocation, "url", "FIELDPROF_URL");
    bool has_database = invocation_switch(invocation, "db");
    bool has_url = invocation_switch(invocation, "url");

    if (has_database && has_url)
        return refuse(error, ERROR_BAD_INPUT, "give either --db or --url, not both");
    /* Most likely an unset shell variable: the default would be the wrong place. */
    if ((has_database || has_url) && !request_text(&invocation->given, has_url ? "url" : "db"))
        return refuse(error, ERROR_BAD_INPUT, "%s is empty", has_url ? "--url" : "--db");
    if (has_database || !url)
        return open_database(client, invocation, use, error);
    client->remote = remote_new(url, setting(invocation, "token", "FIELDPROF_TOKEN"),
                                setting(invocation, "ca_file", "FIELDPROF_CA_FILE"), error);
    return client->remote;
}

struct client *client_open(const struct invocation *invocation, enum client_use use, GError **error)
{
    g_autoptr(Client) client = g_new0(struct client, 1);

    return connect_client(client, invocation, use, error) ? g_steal_pointer(&client) : NULL;
}

void client_close(struct client *client)
{
    g_clear_pointer(&client->store, store_close);
    g_clear_pointer(&client->remote, remote_free);
    g_free(client->path);
    g_free(client);
}

bool client_call(struct client *client, const struct call *call, struct api_reply *reply,
                 GError **error)
{
    if (client->remote)
        return remote_call(client->remote, call, reply, error);

    g_autoptr(GHashTable) parameters = parameters_copy(call->parameters);
    struct api_request request = {
        .caller.roles = ROLE_ALL,
        .parameters = parameters,
        .body = call->body,
        .content_type = call->content_type,
    };
    const struct operation *operation = api_find(call->method, call->path, parameters, error);

    return operation && api_run(operation, client->store, &request, reply, error);
}

json_t *client_json(struct client *client, const struct call *call, GError **error)
{
    g_auto(ApiReply) reply = {0};

    if (!client_call(client, call, &reply, error))
        return NULL;

    json_t *json = reply.bytes ? json_from_text(reply.bytes) : json_incref(reply.json);

    if (!json)
        set_error(error, ERROR_INTERNAL, "the reply to %s is not JSON", call->path);
    return json;
}

struct store *client_store(const struct client *client)
{
    return client->store;
}

const char *client_place(const struct client *client)
{
    return client->remote ? remote_place(client->remote) : client->path;
}
