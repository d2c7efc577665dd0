#include "server/store/census_changes.h"

#include "server/profile/id_index.h"
#include "server/store/encoding.h"

#include <xxhash.h>

#define KEY "coarse = ? AND day = ? AND label_set = ? AND shape = ?"

struct change {
    struct census_key key;
    int64_t profiles;
    size_t total_count;
    uint64_t totals[];
};

static guint hash_key(const void *key)
{
    return XXH3_64bits_withSeed(key, sizeof(struct census_key), id_index_seed);
}

static gboolean keys_are_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct census_key)) == 0;
}

GHashTable *census_changes_new(void)
{
    return g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
}

void census_changes_add(GHashTable *changes, struct census_key key, int sign, struct blob totals,
                        size_t total_count)
{
    struct change *change = g_hash_table_lookup(changes, &key);
    struct cursor cursor = cursor_over(totals);

    if (!change) {
        change = g_malloc0(sizeof *change + total_count * sizeof *change->totals);
        change->key = key;
        change->total_count = total_count;
        g_hash_table_add(changes, change);
    }
    change->profiles += sign;
    for (size_t i = 0; i < total_count; i++)
        change->totals[i] += sign * take_number(&cursor);
}

static void write_change(struct database *database, const struct change *change)
{
    struct argument key[] = {SQL_INTEGER(change->key.coarse), SQL_INTEGER(change->key.day),
                             SQL_INTEGER(change->key.label_set), SQL_INTEGER(change->key.shape)};
    sqlite3_stmt *row = database_query(database, "SELECT profiles, totals FROM census WHERE " KEY,
                                       key[0], key[1], key[2], key[3]);
    bool known = database_next(database, row);
    int64_t profiles = change->profiles + (known ? sqlite3_column_int64(row, 0) : 0);
    struct cursor earlier = cursor_over(known ? column_blob(row, 1) : (struct blob){"", 0});
    g_autoptr(GString) totals = g_string_new(NULL);

    for (size_t i = 0; i < change->total_count; i++)
        put_number(totals, change->totals[i] + take_number(&earlier));
    sqlite3_reset(row);
    if (profiles)
        database_run(database, "REPLACE INTO census VALUES (?, ?, ?, ?, ?, ?)", key[0], key[1],
                     key[2], key[3], SQL_INTEGER(profiles), SQL_BYTES(totals));
    else
        database_run(database, "DELETE FROM census WHERE " KEY, key[0], key[1], key[2], key[3]);
}

void census_changes_write(GHashTable *changes, struct database *database)
{
    GHashTableIter each;
    void *change = NULL;

    for (g_hash_table_iter_init(&each, changes); g_hash_table_iter_next(&each, &change, NULL);)
        write_change(database, change);
}
