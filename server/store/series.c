#include "server/store/series.h"

#include "server/profile/time_text.h"
#include "server/store/intern.h"
#include "server/store/rollup_labels.h"

struct series_key {
    bool for_views;
    uint32_t label_set;
    uint32_t metric;
    double fleet_scale;
};

static int64_t find(struct database *database, const struct series_key *key)
{
    return database_integer(database,
                            "SELECT id FROM series WHERE for_views = ? AND label_set = ? AND "
                            "metric = ? AND fleet_scale = ?",
                            SQL_INTEGER(key->for_views), SQL_INTEGER(key->label_set),
                            SQL_INTEGER(key->metric), SQL_REAL(key->fleet_scale));
}

static int64_t insert(struct database *database, const struct series_key *key,
                      const char *upload_key, int64_t day)
{
    return database_insert(database,
                           "INSERT INTO series (for_views, label_set, metric, fleet_scale, "
                           "upload_key, day) VALUES (?, ?, ?, ?, ?, ?)",
                           SQL_INTEGER(key->for_views), SQL_INTEGER(key->label_set),
                           SQL_INTEGER(key->metric), SQL_REAL(key->fleet_scale),
                           SQL_TEXT(upload_key), SQL_INTEGER(day));
}

GHashTable *series_spending_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static int64_t *spent_by(struct database *database, GHashTable *spending, const char *upload_key,
                         int64_t day)
{
    int64_t *spent = g_hash_table_lookup(spending, upload_key);

    if (spent)
        return spent;
    spent = g_new(int64_t, 1);
    *spent =
        database_integer(database, "SELECT count(*) FROM series WHERE upload_key = ? AND day = ?",
                         SQL_TEXT(upload_key), SQL_INTEGER(day));
    g_hash_table_insert(spending, g_strdup(upload_key), spent);
    return spent;
}

int64_t series_find(struct transaction *transaction, GHashTable *spending,
                    const struct labels *profile, const struct known_cell *cell, double fleet_scale,
                    uint32_t quota)
{
    struct database *database = transaction->database;
    g_auto(Labels) labels = rollup_labels_of(profile, &cell->labels->labels);
    struct series_key key = {false, intern_labels(transaction, &labels), cell->metric->row,
                             fleet_scale};
    const char *upload_key = labels_get(profile, LABEL_UPLOAD_KEY);
    int64_t today = time_now_ns() / NS_PER_DAY;
    int64_t id = find(database, &key);

    if (id)
        return id;

    int64_t *spent = spent_by(database, spending, upload_key, today);

    if (quota && *spent >= quota)
        return 0;
    ++*spent;
    return insert(database, &key, upload_key, today);
}

int64_t series_next_sheet(struct database *database)
{
    return database_integer(database, "SELECT max(id) FROM sheets") + 1;
}

static bool has_sheet(struct database *database, const struct labels *labels,
                      const struct metric *metric, int64_t next_sheet)
{
    return database_integer(
        database,
        "SELECT id < ? FROM sheets WHERE product = ? AND version = ? AND channel = ? AND "
        "process = ? AND thread = ? AND \"trigger\" = ? AND metric = ? AND unit = ?",
        SQL_INTEGER(next_sheet), SQL_TEXT(labels_get(labels, "product")),
        SQL_TEXT(labels_get(labels, "version")), SQL_TEXT(labels_get(labels, "channel")),
        SQL_TEXT(labels_get(labels, "process")), SQL_TEXT(labels_get(labels, "thread")),
        SQL_TEXT(labels_get(labels, "trigger")), SQL_TEXT(metric->name), SQL_TEXT(metric->unit));
}

int64_t series_find_for_views(struct transaction *transaction, const struct labels *profile,
                              const struct known_cell *cell, int64_t next_sheet)
{
    struct database *database = transaction->database;
    g_auto(Labels) all = rollup_labels_of(profile, &cell->labels->labels);
    g_auto(Labels) labels = {0};
    bool is_known = has_sheet(database, &all, &cell->metric->metric, next_sheet);

    for (size_t i = 0; i < VIEW_LABEL_COUNT; i++)
        labels_set(&labels, view_labels[i],
                   is_known ? labels_get(&all, view_labels[i]) : LABEL_PAST_QUOTA);

    struct series_key key = {true, intern_labels(transaction, &labels), cell->metric->row, 1};

    return find(database, &key) ?: insert(database, &key, "", 0);
}
