#include "server/store/clickhouse/scope.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/editions.h"

#define ATTEMPTS 4

/* The claims tell when a profile started, which is how `profiles` is ordered. */
static void narrow_to_profile(struct session *session, const struct profile_id *id, GString *range,
                              int64_t *first_ns, int64_t *last_ns)
{
    struct profile_key key = {.id = *id};

    append_literal(g_string_append(range, "key BETWEEN toFixedString("), &key, sizeof key);
    memset(key.product, UINT8_MAX, sizeof key.product);
    g_string_append_printf(range, ", %zu) AND toFixedString(", sizeof key);
    g_string_append_printf(append_literal(range, &key, sizeof key), ", %zu)", sizeof key);

    g_auto(Rows) rows =
        rows_ask(session, "SELECT min(start_ns), max(start_ns) FROM claims WHERE %s", range->str);
    int64_t earliest_ns = (int64_t)take_u64(&rows.cursor);
    int64_t latest_ns = (int64_t)take_u64(&rows.cursor);

    *first_ns = MAX(*first_ns, earliest_ns);
    *last_ns = MIN(*last_ns, latest_ns);
    g_string_append(range, " AND ");
}

char *scope_range(struct session *session, const struct selection *selection)
{
    GString *range = g_string_new(NULL);
    int64_t first_ns = MAX(selection->from_ns, 0);
    int64_t last_ns = MAX(selection->until_ns ?: INT64_MAX, 0) - 1;

    if (selection->profile)
        narrow_to_profile(session, selection->profile, range, &first_ns, &last_ns);
    g_string_append_printf(range,
                           "day BETWEEN %" PRId64 " AND %" PRId64 " AND start_ns BETWEEN %" PRId64
                           " AND %" PRId64,
                           first_ns / NS_PER_DAY, last_ns / NS_PER_DAY, first_ns, last_ns);
    return g_string_free(range, FALSE);
}

struct tail {
    GString *days;
    GString *cutoffs;
    uint64_t contested;
};

static void add_day(struct scope *scope, struct tail *tail, const struct day *day)
{
    scope->ceiling = MAX(scope->ceiling, day->last_stamp);
    scope->rolled_profiles += day->rolled;
    tail->contested += day->contested;
    if (day->edition)
        list_number(scope->editions, day->edition);
    if (day->unrolled || day->contested) {
        list_number(tail->days, day->day);
        list_number(tail->cutoffs, day->cutoff);
    }
}

/* What follows "contested = 0" in a condition, so that the contested copies that won count, and
 * no other copy of their keys. NULL if the contest is no longer the one that was surveyed. */
static char *winners_condition(struct session *session, const struct scope *scope,
                               uint64_t surveyed)
{
    if (!surveyed)
        return g_strdup("");

    g_auto(Contest) contest = contest_read(session, scope->range, scope->ceiling);
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) winners = g_string_new(NULL);

    for (guint i = 0; i < contest.copies->len; i++) {
        const struct copy *copy = &g_array_index(contest.copies, struct copy, i);

        if (contest_is_won(&contest, copy)) {
            list_literal(keys, &copy->key, sizeof copy->key);
            list_copy(winners, copy);
        }
    }
    if (contest.copies->len != surveyed)
        return NULL;
    return keys->len
               ? g_strdup_printf(" AND key NOT IN (%s) OR " IS_COPY_IN, keys->str, winners->str)
               : g_strdup("");
}

static bool survey(struct session *session, struct scope *scope)
{
    g_autoptr(GString) tail_days = g_string_new(NULL);
    g_autoptr(GString) cutoffs = g_string_new(NULL);
    struct tail tail = {tail_days, cutoffs, 0};
    g_autoptr(GArray) days = editions_survey(session, scope->range);

    scope->ceiling = stamp_at(time_now_ns());
    scope->rolled_profiles = 0;
    g_string_truncate(scope->editions, 0);
    for (guint i = 0; i < days->len; i++)
        add_day(scope, &tail, &g_array_index(days, struct day, i));

    g_autofree char *winners = winners_condition(session, scope, tail.contested);

    if (winners && days->len)
        scope->counted = g_strdup_printf("%s AND stamp <= %" PRIu64 " AND (contested = 0%s)",
                                         scope->range, scope->ceiling, winners);
    if (winners && tail_days->len)
        scope->unrolled = g_strdup_printf(
            "%s AND stamp <= %" PRIu64 " AND day IN (%s) AND (stamp > transform("
            "day, [%s], [%s], toUInt64(0)) AND contested = 0%s)",
            scope->range, scope->ceiling, tail_days->str, tail_days->str, cutoffs->str, winners);
    return winners;
}

struct scope *scope_new(struct session *session, const char *range)
{
    struct scope *scope = g_rc_box_new0(struct scope);

    scope->range = g_strdup(range);
    scope->editions = g_string_new(NULL);
    for (int attempt = 1; !session->failure && !survey(session, scope); attempt++)
        if (attempt == ATTEMPTS)
            session_fail(session, ERROR_UNAVAILABLE, PROFILES_CHANGED);
    return scope;
}

static void scope_clear(void *data)
{
    struct scope *scope = data;

    g_free(scope->range);
    g_free(scope->counted);
    g_free(scope->unrolled);
    g_string_free(scope->editions, TRUE);
}

void scope_unref(struct scope *scope)
{
    if (scope)
        g_rc_box_release_full(scope, scope_clear);
}
