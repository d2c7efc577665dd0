#include "server/api/api.h"

#include <string.h>

const struct operation *const all_operations[] = {
    query_operations,    format_operations,   symbol_operations,
    analysis_operations, access_operations,   sql_operations,
    admin_operations,    sampling_operations, NULL,
};

void api_reply_clear(struct api_reply *reply)
{
    json_decref(reply->json);
    g_clear_pointer(&reply->bytes, g_bytes_unref);
    *reply = (struct api_reply){0};
}

GHashTable *parameters_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void parameters_set(GHashTable *parameters, const char *name, const char *value)
{
    g_hash_table_insert(parameters, g_strdup(name), g_strdup(value));
}

static void copy_parameter(void *name, void *value, void *parameters)
{
    parameters_set(parameters, name, value);
}

GHashTable *parameters_copy(GHashTable *parameters)
{
    GHashTable *copy = parameters_new();

    if (parameters)
        g_hash_table_foreach(parameters, copy_parameter, copy);
    return copy;
}

/* The part of the path that the pattern's braces stand for, "" if it has none, or NULL. */
static const char *match_path(const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "{");

    if (strncmp(pattern, path, fixed) != 0 || !pattern[fixed] != !path[fixed])
        return NULL;
    return path + fixed;
}

const struct operation *api_find(const char *method, const char *path, GHashTable *parameters,
                                 GError **error)
{
    const struct operation *other_method = NULL;

    for (const struct operation *const *list = all_operations; *list; list++) {
        for (const struct operation *operation = *list; operation->path; operation++) {
            const char *argument = match_path(operation->path, path);

            if (argument && strcmp(operation->method, method) != 0)
                other_method = operation;
            if (!argument || other_method == operation)
                continue;
            if (*argument) {
                const char *name = strchr(operation->path, '{') + 1;

                g_hash_table_insert(parameters, g_strndup(name, strlen(name) - 1),
                                    g_strdup(argument));
            }
            return operation;
        }
    }
    if (other_method)
        set_error(error, ERROR_WRONG_METHOD, "%.200s takes %s, not %.20s", path,
                  other_method->method, method);
    else
        set_error(error, ERROR_NOT_FOUND, "there is no operation %.200s", path);
    return NULL;
}

static bool check_parameter(const struct operation *operation, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    g_autofree char *braced = g_strdup_printf("{%s}", name);

    if (g_str_has_suffix(operation->path, braced))
        return true;
    for (size_t i = 0; i < MAX_PARAMETER_LISTS && operation->parameters[i]; i++) {
        for (const struct parameter *parameter = operation->parameters[i]; parameter->name;
             parameter++) {
            if (strcmp(parameter->name, name) == 0)
                return true;
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", parameter->name);
        }
    }
    return refuse(error, ERROR_BAD_INPUT, "%s has no parameter \"%.100s\"; it takes %s",
                  operation->path, name, known->len ? known->str : "none");
}

bool api_run(const struct operation *operation, struct store *store,
             const struct api_request *request, struct api_reply *reply, GError **error)
{
    GHashTableIter names;
    void *name = NULL;

    if (!(request->caller.roles & operation->role))
        return refuse(error, ERROR_FORBIDDEN, "this token's role does not allow %s %s",
                      operation->method, operation->path);
    g_hash_table_iter_init(&names, request->parameters);
    while (!operation->other_parameters && g_hash_table_iter_next(&names, &name, NULL))
        if (!check_parameter(operation, name, error))
            return false;
    return operation->run(store, request, reply, error);
}
