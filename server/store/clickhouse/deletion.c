#include "server/store/clickhouse/deletion.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/records.h"

#define RECORD_LIFE_NS (30 * NS_PER_DAY)

struct deletion {
    int64_t time_ns;
    guchar *packed;
    struct selection selection; /* points into this */
    struct selector *selector;
    uint64_t flow;
};

void deletion_announce(struct session *session, const struct selection *selection)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    const struct selector *selector = selection->selector;

    put_signed(packed, selection->from_ns);
    put_signed(packed, selection->until_ns);
    put_text(packed, selection->metric ?: "");
    put_string(packed, selection->profile, selection->profile ? sizeof *selection->profile : 0);
    put_number(packed, selection->flow != NULL);
    put_number(packed, selection->flow ? *selection->flow : 0);
    for (size_t i = 0; selector && i < selector->count; i++) {
        put_text(packed, selector->matchers[i].name);
        put_text(packed, selector->matchers[i].value);
        put_number(packed, selector->matchers[i].negated);
        put_number(packed, selector->matchers[i].pattern != NULL);
    }

    g_autofree char *key = g_strdup_printf("%" PRIu64, stamp_new());
    g_autofree char *value = g_base64_encode((const guchar *)packed->str, packed->len);

    records_put(session, RECORDS_OF_DELETIONS, key, value);
}

void deletions_expire(struct session *session)
{
    g_auto(Rows) rows = rows_ask(session,
                                 "SELECT key FROM records WHERE kind = '" RECORDS_OF_DELETIONS
                                 "' GROUP BY key HAVING min(value) != '' AND max(version) < "
                                 "%" PRIu64,
                                 stamp_at(time_now_ns() - RECORD_LIFE_NS));

    while (rows_next(&rows)) {
        g_autofree char *key = take_string_copy(&rows.cursor);

        records_put(session, RECORDS_OF_DELETIONS, key, NULL);
    }
}

static void deletion_free(void *data)
{
    struct deletion *deletion = data;

    selector_free(deletion->selector);
    g_free(deletion->packed);
    g_free(deletion);
}

static void take_matchers(struct cursor *cursor, struct selector *selector)
{
    while (cursor->at < cursor->end && !cursor->broken) {
        const char *name = take_text(cursor);

        if (!selector_require(selector, name, take_text(cursor), NULL))
            break;

        struct matcher *matcher = &selector->matchers[selector->count - 1];

        matcher->negated = take_number(cursor);
        if (take_number(cursor)) {
            matcher->pattern = pattern_new(matcher->value, NULL);
            cursor->broken |= !matcher->pattern;
        }
    }
}

/* Returns false for a damaged record. */
static bool unpack(struct deletion *deletion, const char *value)
{
    struct selection *selection = &deletion->selection;
    gsize size = 0;

    deletion->packed = g_base64_decode(value, &size);
    selection->selector = deletion->selector = selector_parse(NULL, NULL);

    struct cursor cursor = cursor_over((struct blob){deletion->packed, size});

    selection->from_ns = take_signed(&cursor);
    selection->until_ns = take_signed(&cursor) ?: INT64_MAX;
    selection->metric = take_text(&cursor);
    selection->metric = *selection->metric ? selection->metric : NULL;

    struct blob profile = take_string(&cursor);

    selection->profile = profile.size == sizeof *selection->profile ? profile.data : NULL;
    selection->flow = take_number(&cursor) ? &deletion->flow : NULL;
    deletion->flow = take_number(&cursor);
    take_matchers(&cursor, deletion->selector);
    return !cursor.broken && cursor.at == cursor.end;
}

GPtrArray *deletions_load(struct database *database, int64_t since_ns)
{
    GPtrArray *deletions = g_ptr_array_new_with_free_func(deletion_free);
    sqlite3_stmt *row = database_query(
        database, "SELECT key, value FROM records WHERE kind = ? AND CAST(key AS INTEGER) > ?",
        SQL_TEXT(RECORDS_OF_DELETIONS), SQL_INTEGER(stamp_at(since_ns - NS_PER_MS)));

    while (database_next(database, row)) {
        struct deletion *deletion = g_new0(struct deletion, 1);

        g_ptr_array_add(deletions, deletion);
        deletion->time_ns = stamp_time_ns(sqlite3_column_int64(row, 0));
        if (!unpack(deletion, column_text(row, 1))) {
            database_damaged(database, "a deletion's record is cut short");
            g_ptr_array_set_size(deletions, 0);
        }
    }
    return deletions;
}

static bool has_flow(const struct profile *profile, uint64_t flow)
{
    for (guint i = 0; i < profile->flow_ends->len; i++)
        if (g_array_index(profile->flow_ends, struct flow_end, i).flow == flow)
            return true;
    return false;
}

/* A pattern that has given up matches nothing, and its negation everything. */
static bool is_certain(const struct deletion *deletion)
{
    g_autoptr(GError) error = NULL;

    if (!selector_check(deletion->selector, &error))
        g_warning("a waiting profile is kept, though a deletion may select it: %s", error->message);
    return !error;
}

bool deletions_take(const GPtrArray *deletions, const struct profile *profile,
                    const struct kind *kind, int64_t arrival_ns)
{
    for (guint i = 0; i < deletions->len; i++) {
        const struct deletion *deletion = deletions->pdata[i];
        const struct selection *selection = &deletion->selection;
        struct choice choice;

        if (arrival_ns <= deletion->time_ns && profile->start_ns >= selection->from_ns &&
            profile->start_ns < selection->until_ns &&
            (!selection->profile ||
             memcmp(selection->profile, &profile->id, sizeof profile->id) == 0) &&
            (!selection->flow || has_flow(profile, *selection->flow)) &&
            choose_profile(&choice, selection, kind, labels_get(&profile->labels, "install"),
                           labels_get(&profile->labels, "run")) &&
            is_certain(deletion))
            return true;
    }
    return false;
}
