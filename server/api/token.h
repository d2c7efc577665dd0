/* Tokens. The store holds only each one's SHA-256, whose first digits are its public id. A revoked
 * one stays on record, so revoking the last does not leave the collector open. */
#ifndef FIELDPROF_API_TOKEN_H
#define FIELDPROF_API_TOKEN_H

#include "server/api/api.h"

#define TOKEN_PREFIX "fp_"
#define TOKEN_ID_DIGITS 12

struct token {
    char *id;
    char *hash;
    char *name;    /* "" if it has none */
    char *product; /* "" for any */
    enum role role;
    /* Of an upload key; 0 sets no limit. */
    double rate; /* profiles a second */
    size_t max_body;
    size_t series_quota;
    int64_t created_ns;
    int64_t revoked_ns; /* 0 while it works */
};

/* In hexadecimal. The caller frees it. */
char *token_hash(const char *secret);

/* Makes a secret, and sets the token's id and hash. The caller frees the result. */
char *token_generate(struct token *token, GError **error);

void token_free(struct token *token);

typedef struct token Token;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Token, token_free)

/* The highest of the roles. */
const char *role_name(unsigned roles);
/* 0 if there is no such role. */
enum role role_named(const char *name);

bool token_save(struct store *store, const struct token *token, GError **error);

/* Every struct token, oldest first, in an array that owns them. */
GPtrArray *tokens_load(struct store *store, GError **error);

#endif
