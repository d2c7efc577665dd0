/* The store's tokens in memory, with what is left of each one's rate. Any thread. */
#ifndef FIELDPROF_HTTP_KEYRING_H
#define FIELDPROF_HTTP_KEYRING_H

#include "server/api/token.h"

struct keyring;

struct keyring *keyring_new(struct store *store, GError **error);
void keyring_free(struct keyring *keyring);

/* Catches up with the store. On failure the tokens stay as they were. */
bool keyring_refresh(struct keyring *keyring, GError **error);

/* Whether no token was ever made. */
bool keyring_is_empty(struct keyring *keyring);

/* NULL for an unknown or revoked one. The result lives as long as the keyring. */
const struct token *keyring_find(struct keyring *keyring, const char *secret);

/* Takes one profile out of the token's allowance and returns 0, or else returns the seconds until
 * it could. */
unsigned keyring_admit(struct keyring *keyring, const struct token *token);

/* Takes the further profiles that an upload turned out to hold, into debt if need be. */
void keyring_charge(struct keyring *keyring, const struct token *token, int64_t profiles);

#endif
