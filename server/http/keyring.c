#include "server/http/keyring.h"

#include <math.h>
#include <pthread.h>

#define BURST_SECONDS 10
#define LONGEST_WAIT_SECONDS 86400

struct key {
    struct token *token; /* never changes */
    bool works;
    double allowance;
    int64_t filled_us;
};

/* Lock order: refresh_lock, lock. */
struct keyring {
    struct store *store;
    /* Keeps an older reading from overtaking a newer one, and lookups from waiting for either. */
    pthread_mutex_t refresh_lock;
    pthread_mutex_t lock;
    GHashTable *keys; /* by hash */
};

static void key_free(void *key)
{
    token_free(((struct key *)key)->token);
    g_free(key);
}

struct keyring *keyring_new(struct store *store, GError **error)
{
    struct keyring *keyring = g_new(struct keyring, 1);

    *keyring = (struct keyring){
        .store = store,
        .refresh_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .keys = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, key_free),
    };
    if (!keyring_refresh(keyring, error))
        g_clear_pointer(&keyring, keyring_free);
    return keyring;
}

void keyring_free(struct keyring *keyring)
{
    g_hash_table_unref(keyring->keys);
    g_free(keyring);
}

static double burst(const struct token *token)
{
    return MAX(1, token->rate * BURST_SECONDS);
}

/* Takes the token. */
static void update_key(struct keyring *keyring, struct token *token)
{
    struct key *key = g_hash_table_lookup(keyring->keys, token->hash);

    if (!key) {
        key = g_new(struct key, 1);
        *key = (struct key){.token = token, .allowance = burst(token)};
        g_hash_table_insert(keyring->keys, token->hash, key);
    }
    key->works = token->role && !token->revoked_ns;
    if (key->token != token)
        token_free(token);
}

bool keyring_refresh(struct keyring *keyring, GError **error)
{
    pthread_mutex_lock(&keyring->refresh_lock);

    g_autoptr(GPtrArray) tokens = tokens_load(keyring->store, error);

    pthread_mutex_lock(&keyring->lock);
    while (tokens && tokens->len)
        update_key(keyring, g_ptr_array_steal_index(tokens, tokens->len - 1));
    pthread_mutex_unlock(&keyring->lock);
    pthread_mutex_unlock(&keyring->refresh_lock);
    return tokens;
}

bool keyring_is_empty(struct keyring *keyring)
{
    pthread_mutex_lock(&keyring->lock);
    bool empty = g_hash_table_size(keyring->keys) == 0;
    pthread_mutex_unlock(&keyring->lock);
    return empty;
}

/* The time that this takes can tell something of a hash, which says nothing of a secret. */
const struct token *keyring_find(struct keyring *keyring, const char *secret)
{
    g_autofree char *hash = token_hash(secret);

    pthread_mutex_lock(&keyring->lock);
    const struct key *key = g_hash_table_lookup(keyring->keys, hash);
    const struct token *token = key && key->works ? key->token : NULL;
    pthread_mutex_unlock(&keyring->lock);
    return token;
}

/* With the lock held. */
static struct key *refilled_key(struct keyring *keyring, const struct token *token)
{
    struct key *key = g_hash_table_lookup(keyring->keys, token->hash);
    int64_t now_us = g_get_monotonic_time();
    double earned = token->rate * (double)(now_us - key->filled_us) / G_TIME_SPAN_SECOND;

    key->allowance = MIN(key->allowance + earned, burst(token));
    key->filled_us = now_us;
    return key;
}

unsigned keyring_admit(struct keyring *keyring, const struct token *token)
{
    if (token->rate <= 0)
        return 0;
    pthread_mutex_lock(&keyring->lock);

    struct key *key = refilled_key(keyring, token);
    double lacking = 1 - key->allowance;

    if (lacking <= 0)
        key->allowance--;
    pthread_mutex_unlock(&keyring->lock);
    return lacking <= 0 ? 0 : (unsigned)MIN(ceil(lacking / token->rate), LONGEST_WAIT_SECONDS);
}

void keyring_charge(struct keyring *keyring, const struct token *token, int64_t profiles)
{
    if (token->rate <= 0 || profiles <= 0)
        return;
    pthread_mutex_lock(&keyring->lock);
    refilled_key(keyring, token)->allowance -= (double)profiles;
    pthread_mutex_unlock(&keyring->lock);
}
