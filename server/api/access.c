/* Tokens, who the caller is, and what there is to call. */
#include "server/api/openapi.h"
#include "server/api/reply.h"
#include "server/api/request.h"
#include "server/api/token.h"
#include "server/profile/time_text.h"

#include <string.h>

/* A million installs send about 700 profiles a second, of some 15 KB each. */
#define DEFAULT_RATE 2000
#define DEFAULT_MAX_BODY ((size_t)8 << 20)
#define DEFAULT_SERIES_QUOTA 10000

static json_t *describe_token(const struct token *token)
{
    json_t *json = json_pack("{ss ss ss so so?}", "id", token->id, "role", role_name(token->role),
                             "name", token->name, "created", reply_time(token->created_ns),
                             "revoked", token->revoked_ns ? reply_time(token->revoked_ns) : NULL);

    if (token->role == ROLE_UPLOAD)
        json_object_update_new(json, json_pack("{ss? sf sI sI}", "product",
                                               *token->product ? token->product : NULL, "rate",
                                               token->rate, "max_body", (json_int_t)token->max_body,
                                               "label_quota", (json_int_t)token->series_quota));
    return json;
}

static const struct parameter token_parameters[] = {
    {"role", "ROLE", "upload (adds profiles, and nothing else), read or admin"},
    {"name", "TEXT", "A note of who holds it"},
    {0},
};

static const struct parameter upload_key_parameters[] = {
    {"product", "NAME", "The only product that an upload key may send"},
    {"rate", "N",
     "Profiles a second that it may send, in bursts of ten seconds' worth (default 2000; 0 for "
     "any)"},
    {"max_body", "SIZE", "Its largest upload (default 8M), which may unpack to 8 times as much"},
    {"label_quota", "N",
     "New combinations of label values that it may bring in a day; further ones bypass the rollups "
     "(default 10000; 0 for any)"},
    {0},
};

static bool read_upload_limits(const struct api_request *request, struct token *token,
                               GError **error)
{
    token->rate = DEFAULT_RATE;
    token->max_body = DEFAULT_MAX_BODY;
    token->series_quota = DEFAULT_SERIES_QUOTA;
    if (!request_number(request, "rate", &token->rate, error) ||
        !request_size(request, "max_body", &token->max_body, error) ||
        !request_count(request, "label_quota", &token->series_quota, error))
        return false;
    if (token->rate < 0)
        return refuse(error, ERROR_BAD_INPUT, "rate cannot be negative");
    if (g_hash_table_contains(request->parameters, "product") && !*token->product)
        return refuse(error, ERROR_BAD_INPUT, "product is empty; leave it out to allow any");
    token->series_quota = MIN(token->series_quota, UINT32_MAX);
    return true;
}

static bool read_token(const struct api_request *request, struct token *token, GError **error)
{
    const char *role = request_text(request, "role");
    const char *name = request_text(request, "name");
    const char *product = request_text(request, "product");

    token->role = role ? role_named(role) : 0;
    token->name = g_strdup(name ? name : "");
    token->product = g_strdup(product ? product : "");
    token->created_ns = time_now_ns();
    if (!token->role)
        return refuse(error, ERROR_BAD_INPUT, "a token needs a role: upload, read or admin");
    if (token->role == ROLE_UPLOAD)
        return read_upload_limits(request, token, error);
    for (const struct parameter *limit = upload_key_parameters; limit->name; limit++)
        if (g_hash_table_contains(request->parameters, limit->name))
            return refuse(error, ERROR_BAD_INPUT, "%s limits only an upload key", limit->name);
    return true;
}

static bool add_token(struct store *store, const struct api_request *request,
                      struct api_reply *reply, GError **error)
{
    g_autoptr(Token) token = g_new0(struct token, 1);

    if (!read_token(request, token, error))
        return false;

    g_autofree char *secret = token_generate(token, error);

    if (!secret || !token_save(store, token, error))
        return false;
    reply->json = describe_token(token);
    json_object_set_new(reply->json, "token", json_string(secret));
    return true;
}

static bool list_tokens(struct store *store, const struct api_request *request,
                        struct api_reply *reply, GError **error)
{
    g_autoptr(GPtrArray) tokens = tokens_load(store, error);

    (void)request;
    if (!tokens)
        return false;

    json_t *list = json_array();

    for (guint i = 0; i < tokens->len; i++)
        json_array_append_new(list, describe_token(tokens->pdata[i]));
    reply->json = json_pack("{so}", "tokens", list);
    return true;
}

static bool revoke_token(struct store *store, const struct api_request *request,
                         struct api_reply *reply, GError **error)
{
    const char *id = request_text(request, "id");
    g_autoptr(GPtrArray) tokens = tokens_load(store, error);

    if (!tokens)
        return false;
    for (guint i = 0; i < tokens->len; i++) {
        struct token *token = tokens->pdata[i];

        if (g_ascii_strcasecmp(token->id, id) != 0)
            continue;
        if (!token->revoked_ns)
            token->revoked_ns = time_now_ns();
        if (!token_save(store, token, error))
            return false;
        reply->json = describe_token(token);
        return true;
    }
    return refuse(error, ERROR_NOT_FOUND, "no token has the id %.100s", id);
}

static bool describe_session(struct store *store, const struct api_request *request,
                             struct api_reply *reply, GError **error)
{
    const struct caller *caller = &request->caller;

    (void)store;
    (void)error;
    reply->json = json_pack("{ss sb ss?}", "role", role_name(caller->roles), "open", !caller->key,
                            "id", caller->key);
    return true;
}

const struct operation access_operations[] = {
    {
        .method = "GET",
        .path = "session",
        .role = ROLE_ALL,
        .summary = "The caller's role, and whether it needed a token",
        .run = describe_session,
    },
    {
        .method = "GET",
        .path = "tokens",
        .role = ROLE_ADMIN,
        .summary = "The tokens, without their secrets",
        .run = list_tokens,
    },
    {
        .method = "POST",
        .path = "tokens",
        .role = ROLE_ADMIN,
        .summary = "Make a token, whose secret is in this reply alone",
        .parameters = {token_parameters, upload_key_parameters},
        .run = add_token,
    },
    {
        .method = "DELETE",
        .path = "tokens/{id}",
        .role = ROLE_ADMIN,
        .summary = "Revoke a token",
        .run = revoke_token,
    },
    {
        .method = "GET",
        .path = "openapi.json",
        .role = ROLE_READ,
        .summary = "This API's OpenAPI description",
        .run = describe_api,
    },
    {0},
};
