#include "server/api/openapi.h"

#include "config.h"
#include "server/api/json_text.h"
#include "server/api/token.h"

#include <string.h>

static json_t *describe_parameter(const struct parameter *parameter)
{
    const char *type = parameter->value_name ? "string" : "boolean";

    if (g_strcmp0(parameter->value_name, "N") == 0)
        type = "number";
    return json_pack("{ss ss ss s{ss}}", "name", parameter->name, "in", "query", "description",
                     parameter->help, "schema", "type", type);
}

static json_t *describe_parameters(const struct operation *operation)
{
    g_auto(GStrv) parts = g_strsplit_set(operation->path, "{}", 0);
    json_t *list = json_array();

    if (parts[1])
        json_array_append_new(list, json_pack("{ss ss sb s{ss}}", "name", parts[1], "in", "path",
                                              "required", true, "schema", "type", "string"));
    for (size_t i = 0; i < MAX_PARAMETER_LISTS && operation->parameters[i]; i++)
        for (const struct parameter *entry = operation->parameters[i]; entry->name; entry++)
            if (g_strcmp0(entry->name, parts[1]) != 0)
                json_array_append_new(list, describe_parameter(entry));
    if (operation->other_parameters)
        json_array_append_new(list, json_pack("{ss ss ss ss sb s{ss s{ss}}}", "name", "others",
                                              "in", "query", "description", "Any other parameters",
                                              "style", "form", "explode", true, "schema", "type",
                                              "object", "additionalProperties", "type", "string"));
    return list;
}

/* As in "get_labels_name". */
static json_t *operation_id(const struct operation *operation)
{
    g_autofree char *words = g_strjoin(" ", operation->method, operation->path, NULL);
    g_auto(GStrv) parts = g_str_tokenize_and_fold(words, NULL, NULL);
    g_autofree char *id = g_strjoinv("_", parts);

    return json_string(id);
}

static json_t *describe_operation(const struct operation *operation)
{
    const char *role = operation->role == ROLE_ALL ? "any" : role_name(operation->role);
    json_t *json = json_pack(
        "{so ss ss so s{s{ss s{s{s{ss}} s{}}} s{ss}}}", "operationId", operation_id(operation),
        "summary", operation->summary, "x-role", role, "parameters", describe_parameters(operation),
        "responses", "200", "description", "The result", "content", JSON_CONTENT_TYPE, "schema",
        "type", "object", "*/*", "default", "$ref", "#/components/responses/Error");

    if (operation->body)
        json_object_set_new(json, "requestBody",
                            json_pack("{ss s{s{s{ss ss}}}}", "description", operation->body,
                                      "content", "application/octet-stream", "schema", "type",
                                      "string", "format", "binary"));
    if (operation->role == ROLE_UPLOAD)
        json_object_set_new(json, "security", json_pack("[{s[]} {s[]}]", "bearer", "basic"));
    return json;
}

static void add_path(json_t *paths, const struct operation *operation)
{
    g_autofree char *path =
        g_strconcat(*operation->path == '/' ? "" : API_PREFIX, operation->path, NULL);
    g_autofree char *method = g_ascii_strdown(operation->method, -1);

    if (!json_object_get(paths, path))
        json_object_set_new(paths, path, json_object());
    json_object_set_new(json_object_get(paths, path), method, describe_operation(operation));
}

static json_t *describe_components(void)
{
    json_t *error = json_pack("{ss s[s] s{s{ss}}}", "type", "object", "required", "error",
                              "properties", "error", "type", "string");

    return json_pack("{s{s{ss ss} s{ss ss ss}} s{s{ss s{s{so}}}}}", "securitySchemes", "bearer",
                     "type", "http", "scheme", "bearer", "basic", "type", "http", "scheme", "basic",
                     "description", "An upload key as the password", "responses", "Error",
                     "description", "What was wrong. 429 and 503 carry Retry-After.", "content",
                     JSON_CONTENT_TYPE, "schema", error);
}

bool describe_api(struct store *store, const struct api_request *request, struct api_reply *reply,
                  GError **error)
{
    json_t *paths = json_object();

    (void)store;
    (void)request;
    (void)error;
    for (const struct operation *const *list = all_operations; *list; list++)
        for (const struct operation *operation = *list; operation->path; operation++)
            add_path(paths, operation);
    reply->json =
        json_pack("{ss s{ss ss ss} s[{s[]}] so so}", "openapi", "3.0.3", "info", "title",
                  PACKAGE_NAME, "version", PACKAGE_VERSION, "description",
                  "x-role is the token that an operation needs; admin does for all.", "security",
                  "bearer", "paths", paths, "components", describe_components());
    return true;
}
