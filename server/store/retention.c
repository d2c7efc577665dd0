#include "server/store/retention.h"

#include "server/profile/time_text.h"
#include "server/store/removal.h"
#include "server/store/sweep.h"

/* Removal by size goes down to this share below the limit. */
#define SIZE_SLACK_DIVISOR 10
/* A sweep reads every profile, so it waits until this share of them has gone. */
#define SWEEP_DIVISOR 20
#define EXPIRED_ROW_BYTES 40

struct survey {
    int64_t until_ns; /* remove what starts before this; 0 for nothing */
    bool oversized;
    bool padded; /* free pages take the file over its limit */
    int64_t profiles;
};

/* Symbols and the ids of expired profiles don't count: removing profiles can't shrink them. */
static int64_t counted_bytes(struct retention *retention, struct database *database, int64_t limit)
{
    int64_t used = database_integer(
        database, "SELECT (page_count - freelist_count) * page_size "
                  "FROM pragma_page_count, pragma_freelist_count, pragma_page_size");

    if (used - retention->exempt_bytes > limit)
        retention->exempt_bytes =
            database_integer(database,
                             "SELECT (SELECT total(length(data)) FROM symbols) + "
                             "(SELECT count(*) * ? FROM expired)",
                             SQL_INTEGER(EXPIRED_ROW_BYTES));
    return used - retention->exempt_bytes;
}

static bool take_survey(struct retention *retention, struct store *store, struct survey *survey,
                        GError **error)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(store, error);

    if (!snapshot)
        return false;

    struct database *database = snapshot->database;
    int64_t age_ns = store->options.retain_ns;
    int64_t limit = (int64_t)store->options.retain_bytes;
    int64_t bytes = limit ? counted_bytes(retention, database, limit) : 0;
    int64_t cutoff_ns = time_now_ns() - age_ns;
    bool overdue =
        age_ns && database_integer(database, "SELECT min(start_ns) < ? FROM profile_heads",
                                   SQL_INTEGER(cutoff_ns - age_ns / AGE_SLACK_DIVISOR));

    *survey = (struct survey){.until_ns = overdue ? cutoff_ns : 0, .oversized = bytes > limit};
    survey->padded =
        limit && bytes + database_integer(database, "SELECT freelist_count * page_size FROM "
                                                    "pragma_freelist_count, pragma_page_size") >
                     limit;
    if (overdue || survey->oversized)
        survey->profiles = database_integer(database, "SELECT count(*) FROM profile_heads");
    /* Age goes first, and a sweep that is owed: either may free enough. */
    if (survey->oversized && !overdue && !retention->unswept) {
        double share = 1 - (double)limit * (1 - 1.0 / SIZE_SLACK_DIVISOR) / (double)bytes;

        survey->until_ns = database_integer(
            database, "SELECT start_ns + 1 FROM profile_heads ORDER BY start_ns LIMIT 1 OFFSET ?",
            SQL_INTEGER((double)survey->profiles * share));
    }
    return database_check(database, error);
}

bool retention_apply(struct retention *retention, struct store *store, bool *removed_any,
                     GError **error)
{
    struct survey survey;
    size_t removed = 0;

    if (!store->options.retain_ns && !store->options.retain_bytes)
        return true;
    if (!take_survey(retention, store, &survey, error))
        return false;
    if (survey.until_ns && !remove_selected(store, &(struct selection){.until_ns = survey.until_ns},
                                            true, &removed, error))
        return false;
    if (removed)
        g_message("retention removed %zu of %" G_GINT64_FORMAT " profiles", removed,
                  survey.profiles);
    retention->unswept += removed;
    if (!retention->unswept || (!removed && !survey.oversized))
        return !survey.padded || release_free_pages(store->writer, error);
    *removed_any = true;
    if (survey.oversized || retention->unswept >= (size_t)survey.profiles / SWEEP_DIVISOR) {
        if (!sweep(store, error))
            return false;
        retention->unswept = 0;
    }
    return release_free_pages(store->writer, error);
}
