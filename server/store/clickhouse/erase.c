#include "server/store/clickhouse/erase.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/census.h"
#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/deletion.h"
#include "server/store/clickhouse/editions.h"
#include "server/store/clickhouse/outbox.h"
#include "server/store/clickhouse/tables.h"

/* For a batch that spans midnight, and for clocks that differ. */
#define CONTENT_SLACK_DAYS 2

/* A profile's stacks were all shipped on the day of its stamp, so older entries serve none. */
static void erase_unused_content(struct session *session)
{
    uint64_t oldest = session_number(session, "SELECT min(stamp) FROM profiles WHERE series = 0");
    int64_t now_ns = time_now_ns();
    int64_t day = MIN(oldest ? stamp_time_ns(oldest) : now_ns, now_ns) / NS_PER_DAY;

    if (session_number(session, "SELECT count() FROM content WHERE shipped < %" PRId64,
                       day - CONTENT_SLACK_DAYS))
        tables_mutate(session, "content", "DELETE WHERE shipped < %" PRId64,
                      day - CONTENT_SLACK_DAYS);
}

/* The claims go last: without its claim, a stored profile would not keep a repeat out. */
static void erase_where(struct session *session, const char *condition)
{
    tables_mutate(session, "profiles", "DELETE WHERE %s", condition);
    tables_mutate(session, "claims", "DELETE WHERE %s", condition);
}

static bool is_before(uint32_t day, uint64_t unused, void *end_day)
{
    (void)unused;
    return day < *(int64_t *)end_day;
}

void erase_expired(struct session *session, int64_t until_ns)
{
    int64_t end_day = until_ns / NS_PER_DAY;
    /* A claim that may still be acted on stays. */
    uint64_t ceiling = stamp_at(time_now_ns() - CLAIM_LIFE_NS);

    tables_require_mutation(session);
    copies_settle(session, time_now_ns());
    tables_drop_partitions(session, "profiles", is_before, &end_day);
    if (until_ns % NS_PER_DAY)
        tables_mutate(session, "profiles", "DELETE WHERE day = %" PRId64 " AND start_ns < %" PRId64,
                      end_day, until_ns);
    tables_mutate(session, "claims", "DELETE WHERE start_ns < %" PRId64 " AND stamp <= %" PRIu64,
                  until_ns, ceiling);
    editions_purge(session);
    erase_unused_content(session);
    if (!session->failure)
        g_message("retention removed the profiles from before %" PRId64 " in Unix time",
                  until_ns / NS_PER_SECOND);
}

static bool list_key(struct profile **profile, void *keys, GError **error)
{
    struct profile_key key = profile_key_of(*profile);

    (void)error;
    list_literal(keys, &key, sizeof key);
    return true;
}

/* Adds to the scope's range what picks the selected profiles, and returns how many they are. */
static size_t pick(struct inquiry *inquiry, const struct selection *selection, GString *condition)
{
    g_autoptr(Scope) scope = inquiry_scope(inquiry, selection);
    g_auto(Chosen) chosen = census_choose(inquiry, scope, selection);
    g_autoptr(GString) keys = g_string_new(NULL);

    g_string_printf(condition, "%s AND stamp <= %" PRIu64, scope->range, scope->ceiling);
    if (inquiry_can_sum(selection)) {
        g_string_append_printf(condition, " AND kind IN (%s)", chosen.kinds->str);
    } else {
        inquiry_visit(inquiry, selection, &(struct visit){.on_profile = list_key, .context = keys},
                      NULL);
        g_string_append_printf(condition, " AND key IN (%s)", keys->str);
    }
    return chosen.profiles;
}

bool clickhouse_delete(struct clickhouse *clickhouse, const struct selection *selection,
                       size_t *deleted, GError **error)
{
    if (!clickhouse_flush(clickhouse, error))
        return false;

    struct session session = clickhouse_writing(clickhouse, LONG_TIMEOUT_S);
    g_autoptr(Inquiry) inquiry = inquiry_new(clickhouse);
    g_autoptr(GString) condition = g_string_new(NULL);

    tables_require_mutation(&session);
    /* Or a copy that had lost would take the deleted one's place. */
    copies_settle(&session, time_now_ns());
    deletion_announce(&session, selection);
    if (!session_check(&session, error))
        return false;

    size_t count = pick(inquiry, selection, condition);

    if (!inquiry_check(inquiry, selection, error))
        return false;
    if (count)
        erase_where(&session, condition->str);
    /* Also when nothing matched, so that asking again finishes a deletion that was cut short. */
    editions_purge(&session);
    erase_unused_content(&session);
    outbox_copy_records(clickhouse->outbox, &session);
    *deleted = count;
    return session_check(&session, error);
}
