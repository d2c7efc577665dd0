/* How a profile counts once, with no lock or transaction, when several copies may be stored.
 *
 * A writer first inserts a claim to the profile's key, and then reads the claims of others. Of two
 * writers at least one sees the other. One that finds the profile stored drops its copy; one that
 * finds only a claim marks its copy as contested. So a key has at most one uncontested copy, and
 * those can be summed blindly. A contested copy counts only if no better one is there, which each
 * reader works out. They are few: races between collectors, and batches whose fate was unknown. */
#ifndef FIELDPROF_CLICKHOUSE_COPIES_H
#define FIELDPROF_CLICKHOUSE_COPIES_H

#include "server/profile/profile.h"
#include "server/store/clickhouse/wire.h"

/* A writer gives up a claim this old, so none can still be acted on after SETTLED_AFTER_NS. */
#define CLAIM_LIFE_NS (600 * NS_PER_SECOND)
#define SETTLED_AFTER_NS (6 * CLAIM_LIFE_NS)

struct profile_key {
    struct profile_id id;
    uint8_t product[8]; /* a hash */
};

struct profile_key profile_key_of(const struct profile *profile);

/* Keyed by struct profile_key, with which each value starts. */
GHashTable *key_table_new(GDestroyNotify free_value);

struct copy {
    struct profile_key key;
    uint64_t stamp; /* 0 for a key that is claimed but not stored */
    bool contested;
};

/* Adds a copy to a list for IS_COPY_IN. */
#define IS_COPY_IN "(key, stamp) IN (%s)"
void list_copy(GString *list, const struct copy *copy);

/* For each of these keys (a list of literals) that has a claim with another stamp than `own`, the
 * best copy (struct copy) up to the ceiling: the uncontested one, or else the earliest. */
GHashTable *copies_best(struct session *session, const GString *keys, uint64_t own,
                        uint64_t ceiling);

/* The contested copies (struct copy) that meet a condition, and their keys' best copies. */
struct contest {
    GArray *copies;
    GHashTable *best;
};

struct contest contest_read(struct session *session, const char *condition, uint64_t ceiling);
bool contest_is_won(const struct contest *contest, const struct copy *copy);
void contest_clear(struct contest *contest);

typedef struct contest Contest;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contest, contest_clear)

/* Deletes the contested copies that have lost, and makes those that won long ago uncontested. */
void copies_settle(struct session *session, int64_t now_ns);

#endif
