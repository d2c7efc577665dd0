#include "server/store/removal.h"

#include "server/profile/time_text.h"
#include "server/store/plan.h"
#include "server/store/roll.h"

/* Far longer than a reporter keeps resending what a collector has already stored. */
#define EXPIRED_MEMORY_DAYS 90

struct removal {
    const int64_t *profiles;
    size_t left;
    bool expire;
    size_t removed;
};

static bool find_selected(struct store *store, const struct selection *selection, GArray *profiles,
                          GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    g_auto(Filter) filter;

    filter_init(&filter, snapshot->database, selection);

    g_autoptr(GArray) candidates = plan_candidates(&filter, selection->from_ns, filter.until_ns);

    for (guint i = 0; i < candidates->len; i++) {
        int64_t id = g_array_index(candidates, struct candidate, i).id;

        if (filter_head(&filter, id))
            g_array_append_val(profiles, id);
    }
    return filter_check(&filter, error);
}

static void remove_some(struct transaction *transaction, void *context)
{
    struct database *database = transaction->database;
    struct removal *removal = context;
    struct argument today = SQL_INTEGER(time_now_ns() / NS_PER_DAY);

    for (size_t count = roll_back_out(transaction, removal->profiles, removal->left); count > 0;
         count--, removal->left--) {
        struct argument id = SQL_INTEGER(*removal->profiles++);

        if (removal->expire)
            database_run(database,
                         "REPLACE INTO expired SELECT public_id, text, ? FROM profile_heads "
                         "JOIN names ON names.id = product WHERE profile_heads.id = ?",
                         today, id);
        database_run(database, "DELETE FROM profile_bodies WHERE id = ?", id);
        database_run(database, "DELETE FROM profile_heads WHERE id = ?", id);
        removal->removed += sqlite3_changes(database->connection);
    }
    if (removal->expire && !removal->left)
        database_run(database, "DELETE FROM expired WHERE day < ? - ?", today,
                     SQL_INTEGER(EXPIRED_MEMORY_DAYS));
}

bool remove_selected(struct store *store, const struct selection *selection, bool expire,
                     size_t *count, GError **error)
{
    g_autoptr(GArray) profiles = g_array_new(FALSE, FALSE, sizeof(int64_t));

    if (!find_selected(store, selection, profiles, error))
        return false;

    struct removal removal = {(const int64_t *)profiles->data, profiles->len, expire, 0};

    while (removal.left)
        if (!writer_run(store->writer, remove_some, &removal, error))
            return false;
    *count += removal.removed;
    return true;
}
