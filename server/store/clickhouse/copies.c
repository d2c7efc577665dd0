#include "server/store/clickhouse/copies.h"

#include "server/store/clickhouse/tables.h"

#include <xxhash.h>

struct profile_key profile_key_of(const struct profile *profile)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    struct profile_key key = {.id = profile->id};
    uint8_t digest[32];
    gsize size = sizeof digest;

    g_checksum_update(checksum, (const guchar *)labels_get(&profile->labels, "product"), -1);
    g_checksum_get_digest(checksum, digest, &size);
    memcpy(key.product, digest, sizeof key.product);
    return key;
}

static guint hash_key(const void *key)
{
    return XXH3_64bits_withSeed(key, sizeof(struct profile_key), id_index_seed);
}

static gboolean keys_are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct profile_key)) == 0;
}

GHashTable *key_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_key, keys_are_equal, free_value, NULL);
}

void list_copy(GString *list, const struct copy *copy)
{
    append_literal(g_string_append(list, list->len ? ",(" : "("), &copy->key, sizeof copy->key);
    g_string_append_printf(list, ",%" PRIu64 ")", copy->stamp);
}

static struct copy take_copy(struct cursor *cursor)
{
    struct copy copy = {.key = *(const struct profile_key *)take_fixed(cursor, sizeof copy.key)};

    copy.stamp = take_u64(cursor);
    copy.contested = take_integer(cursor, 1);
    return copy;
}

static bool is_better(const struct copy *copy, const struct copy *best)
{
    return !best->stamp ||
           (copy->contested == best->contested ? copy->stamp < best->stamp : best->contested);
}

GHashTable *copies_best(struct session *session, const GString *keys, uint64_t own,
                        uint64_t ceiling)
{
    GHashTable *best = key_table_new(g_free);

    if (!keys->len)
        return best;

    g_autoptr(GString) claimed = g_string_new(NULL);
    g_autoptr(GString) starts = g_string_new(NULL);
    g_auto(Rows) claims = rows_ask(session,
                                   "SELECT DISTINCT key, start_ns FROM claims PREWHERE key IN (%s) "
                                   "WHERE stamp != %" PRIu64,
                                   keys->str, own);

    while (rows_next(&claims)) {
        struct copy *copy = g_new0(struct copy, 1);

        memcpy(&copy->key, take_fixed(&claims.cursor, sizeof copy->key), sizeof copy->key);
        list_literal(claimed, &copy->key, sizeof copy->key);
        list_number(starts, take_u64(&claims.cursor));
        g_hash_table_add(best, copy);
    }
    if (!claimed->len)
        return best;

    /* A copy that this misses on a lagging replica only makes the next one contested. */
    session->linear = false;

    g_auto(Rows) heads = rows_ask(session,
                                  "SELECT key, stamp, contested FROM profiles WHERE series = 0 AND "
                                  "start_ns IN (%s) AND key IN (%s) AND stamp <= %" PRIu64,
                                  starts->str, claimed->str, ceiling);

    while (rows_next(&heads)) {
        struct copy copy = take_copy(&heads.cursor);
        struct copy *so_far = g_hash_table_lookup(best, &copy.key);

        if (so_far && is_better(&copy, so_far))
            *so_far = copy;
    }
    return best;
}

struct contest contest_read(struct session *session, const char *condition, uint64_t ceiling)
{
    struct contest contest = {.copies = g_array_new(FALSE, FALSE, sizeof(struct copy))};
    g_autoptr(GString) keys = g_string_new(NULL);
    g_auto(Rows) rows = rows_ask(session,
                                 "SELECT key, stamp, contested FROM profiles PREWHERE series = 0 "
                                 "AND contested = 1 AND %s AND stamp <= %" PRIu64,
                                 condition, ceiling);

    while (rows_next(&rows)) {
        struct copy copy = take_copy(&rows.cursor);

        g_array_append_val(contest.copies, copy);
        list_literal(keys, &copy.key, sizeof copy.key);
    }
    contest.best = copies_best(session, keys, 0, ceiling);
    return contest;
}

/* A copy with no claim left is being deleted, or outlived a deletion: it has no rival either. */
bool contest_is_won(const struct contest *contest, const struct copy *copy)
{
    const struct copy *best = g_hash_table_lookup(contest->best, &copy->key);

    return !best || !best->stamp || best->stamp == copy->stamp;
}

void contest_clear(struct contest *contest)
{
    g_array_unref(contest->copies);
    g_hash_table_unref(contest->best);
}

void copies_settle(struct session *session, int64_t now_ns)
{
    g_auto(Contest) contest = contest_read(session, "1", UINT64_MAX);
    g_autoptr(GString) losers = g_string_new(NULL);
    g_autoptr(GString) winners = g_string_new(NULL);

    for (guint i = 0; i < contest.copies->len; i++) {
        const struct copy *copy = &g_array_index(contest.copies, struct copy, i);

        if (!contest_is_won(&contest, copy))
            list_copy(losers, copy);
        else if (stamp_time_ns(copy->stamp) < now_ns - SETTLED_AFTER_NS)
            list_copy(winners, copy);
    }
    if (losers->len)
        tables_mutate(session, "profiles", "DELETE WHERE contested = 1 AND " IS_COPY_IN,
                      losers->str);
    if (winners->len)
        tables_mutate(session, "profiles",
                      "UPDATE contested = 0 WHERE contested = 1 AND " IS_COPY_IN, winners->str);
}
