#include "server/api/token.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#define RECORD_KIND "token"
#define SECRET_WORDS 3

char *token_hash(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

char *token_generate(struct token *token, GError **error)
{
    uint64_t words[SECRET_WORDS];

    if (getentropy(words, sizeof words) != 0) {
        set_error(error, ERROR_INTERNAL, "no random bytes: %s", g_strerror(errno));
        return NULL;
    }

    GString *secret = g_string_new(TOKEN_PREFIX);

    g_string_append_printf(secret, "%s_", role_name(token->role));
    for (size_t i = 0; i < SECRET_WORDS; i++)
        g_string_append_printf(secret, "%016" G_GINT64_MODIFIER "x", words[i]);
    token->hash = token_hash(secret->str);
    token->id = g_strndup(token->hash, TOKEN_ID_DIGITS);
    return g_string_free(secret, FALSE);
}

void token_free(struct token *token)
{
    g_free(token->id);
    g_free(token->hash);
    g_free(token->name);
    g_free(token->product);
    g_free(token);
}

const char *role_name(unsigned roles)
{
    return roles & ROLE_ADMIN ? "admin" : roles & ROLE_READ ? "read" : "upload";
}

enum role role_named(const char *name)
{
    for (enum role role = ROLE_UPLOAD; role <= ROLE_ADMIN; role <<= 1)
        if (g_ascii_strcasecmp(name, role_name(role)) == 0)
            return role;
    return 0;
}

bool token_save(struct store *store, const struct token *token, GError **error)
{
    json_auto_t *record = json_pack(
        "{ss ss ss ss sf sI sI sI sI}", "hash", token->hash, "name", token->name, "product",
        token->product, "role", role_name(token->role), "rate", token->rate, "max_body",
        (json_int_t)token->max_body, "series_quota", (json_int_t)token->series_quota, "created",
        (json_int_t)token->created_ns, "revoked", (json_int_t)token->revoked_ns);

    if (!record)
        return refuse(error, ERROR_BAD_INPUT, "a token's name and product must be UTF-8");

    g_autofree char *text = json_dumps(record, JSON_COMPACT);

    return store_put_record(store, RECORD_KIND, token->id, text, error);
}

/* A record that can't be read gives a token that allows nothing, and keeps the collector closed. */
static struct token *token_from_record(const char *id, const char *text)
{
    json_auto_t *record = json_loads(text, 0, NULL);
    struct token *token = g_new0(struct token, 1);
    const char *hash = "";
    const char *name = "";
    const char *product = "";
    const char *role = "";
    json_int_t max_body = 0;
    json_int_t series_quota = 0;
    json_int_t created = 0;
    json_int_t revoked = 0;

    if (json_unpack(record, "{ss ss ss ss sF sI sI sI sI}", "hash", &hash, "name", &name, "product",
                    &product, "role", &role, "rate", &token->rate, "max_body", &max_body,
                    "series_quota", &series_quota, "created", &created, "revoked", &revoked) == 0)
        token->role = role_named(role);
    token->id = g_strdup(id);
    token->hash = g_strdup(hash);
    token->name = g_strdup(name);
    token->product = g_strdup(product);
    token->max_body = max_body;
    token->series_quota = series_quota;
    token->created_ns = created;
    token->revoked_ns = revoked;
    return token;
}

static int compare_age(const void *left, const void *right)
{
    int64_t left_ns = (*(struct token *const *)left)->created_ns;
    int64_t right_ns = (*(struct token *const *)right)->created_ns;

    return (left_ns > right_ns) - (left_ns < right_ns);
}

static void add_token(void *id, void *text, void *tokens)
{
    g_ptr_array_add(tokens, token_from_record(id, text));
}

GPtrArray *tokens_load(struct store *store, GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);
    g_autoptr(GHashTable) records =
        snapshot ? snapshot_records(snapshot, RECORD_KIND, error) : NULL;

    if (!records)
        return NULL;

    GPtrArray *tokens = g_ptr_array_new_with_free_func((GDestroyNotify)token_free);

    g_hash_table_foreach(records, add_token, tokens);
    g_ptr_array_sort(tokens, compare_age);
    return tokens;
}
