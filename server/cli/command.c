#include "server/cli/command.h"

#include "server/cli/client.h"
#include "server/cli/options.h"
#include "server/cli/output.h"

#include <string.h>

const struct parameter label_options[] = {
    {"product", "NAME", "The label product"},
    {"version", "VERSION", "The label version"},
    {"label", "NAME=VALUE", "Any other label; may be repeated"},
    {0},
};

const struct parameter json_options[] = {
    {"json", NULL, "Print the result as JSON"},
    {0},
};

const char *const *invocation_values(const struct invocation *invocation, const char *name)
{
    static const char *const none[] = {NULL};
    const GPtrArray *values = g_hash_table_lookup(invocation->repeats, name);

    return values ? (const char *const *)values->pdata : none;
}

bool invocation_switch(const struct invocation *invocation, const char *name)
{
    return g_hash_table_contains(invocation->given.parameters, name);
}

void invocation_default_limit(struct invocation *invocation, const char *rows)
{
    if (!request_text(&invocation->given, "limit") && !invocation_switch(invocation, "json"))
        parameters_set(invocation->given.parameters, "limit", rows);
}

bool invocation_labels(const struct invocation *invocation, struct labels *labels, GError **error)
{
    static const char *const named[] = {"product", "version"};

    for (const char *const *pair = invocation_values(invocation, "label"); *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        g_autofree char *name = g_strndup(*pair, equals ? equals - *pair : 0);

        if (!equals || !*g_strstrip(name))
            return refuse(error, ERROR_BAD_INPUT, "--label takes NAME=VALUE, not \"%s\"", *pair);
        labels_set(labels, name, equals + 1);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (request_text(&invocation->given, named[i]))
            labels_set(labels, named[i], request_text(&invocation->given, named[i]));
    return true;
}

GHashTable *invocation_parameters_for(const struct invocation *invocation,
                                      const char *operation_name)
{
    const struct operation *operation = operation_named(operation_name);
    GHashTable *parameters = parameters_new();

    for (size_t i = 0; i < MAX_PARAMETER_LISTS && operation->parameters[i]; i++) {
        for (const struct parameter *entry = operation->parameters[i]; entry->name; entry++) {
            const char *value = g_hash_table_lookup(invocation->given.parameters, entry->name);

            if (value)
                parameters_set(parameters, entry->name, value);
        }
    }
    return parameters;
}

GHashTable *invocation_parameters(const struct invocation *invocation)
{
    return invocation_parameters_for(invocation, invocation->command->operation);
}

json_t *invocation_ask_client(const struct invocation *invocation, struct client *client,
                              const char *operation_name, GError **error)
{
    const struct operation *operation = operation_named(operation_name);
    g_autoptr(GHashTable) parameters = invocation_parameters_for(invocation, operation_name);
    g_auto(GStrv) parts = g_strsplit_set(operation->path, "{}", 0);
    const char *argument = parts[1] ? request_text(&invocation->given, parts[1]) : "";

    if (!argument) {
        set_error(error, ERROR_BAD_INPUT, "the %s is empty", parts[1]);
        return NULL;
    }
    if (parts[1])
        g_hash_table_remove(parameters, parts[1]);

    g_autofree char *path = g_strconcat(parts[0], argument, NULL);
    struct call call = {.method = operation->method, .path = path, .parameters = parameters};

    return client_json(client, &call, error);
}

json_t *invocation_ask(const struct invocation *invocation, GError **error)
{
    const char *name = invocation->command->operation;
    enum client_use use = g_str_has_prefix(name, "GET ") ? CLIENT_READS : CLIENT_WRITES;
    g_autoptr(Client) client = client_open(invocation, use, error);

    return client ? invocation_ask_client(invocation, client, name, error) : NULL;
}

void invocation_show(struct invocation *invocation, const json_t *reply)
{
    if (invocation_switch(invocation, "json") || !invocation->command->show)
        print_json(reply);
    else
        invocation->command->show(invocation, reply);
}

bool invocation_ask_and_show(struct invocation *invocation, GError **error)
{
    json_auto_t *reply = invocation_ask(invocation, error);

    if (reply)
        invocation_show(invocation, reply);
    return reply;
}
