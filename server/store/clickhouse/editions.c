#include "server/store/clickhouse/editions.h"

#include "server/store/clickhouse/tables.h"

/* Fewer profiles than this are summed as quickly as an edition. */
#define MIN_UNROLLED 100
/* An edition costs its whole size, so it waits for this share of new profiles, or this many. */
#define GROWTH_DIVISOR 16
#define MAX_UNROLLED 100000

#define UNCONTESTED_OF_DAY                                                                         \
    "day = %u AND contested = 0 AND stamp > %" PRIu64 " AND stamp <= %" PRIu64
#define OF_EDITION "day = %u AND edition = %" PRIu64

struct edition {
    uint32_t day;
    uint64_t id;
    uint64_t cutoff;
    uint64_t profiles;
    uint64_t stamps;
};

/* Day to struct edition. */
static GHashTable *read_editions(struct session *session)
{
    GHashTable *editions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_auto(Rows) rows = rows_ask(session, "SELECT day, edition, cutoff, profiles, stamps "
                                          "FROM editions ORDER BY edition");

    while (rows_next(&rows)) {
        struct edition *edition = g_new(struct edition, 1);

        edition->day = take_u32(&rows.cursor);
        edition->id = take_u64(&rows.cursor);
        edition->cutoff = take_u64(&rows.cursor);
        edition->profiles = take_u64(&rows.cursor);
        edition->stamps = take_u64(&rows.cursor);
        g_hash_table_insert(editions, GUINT_TO_POINTER(edition->day), edition);
    }
    return editions;
}

static char *rolled_condition(GHashTable *editions)
{
    g_autoptr(GString) days = g_string_new(NULL);
    g_autoptr(GString) cutoffs = g_string_new(NULL);
    GHashTableIter each;
    struct edition *edition = NULL;

    g_hash_table_iter_init(&each, editions);
    while (g_hash_table_iter_next(&each, NULL, (void **)&edition)) {
        list_number(days, edition->day);
        list_number(cutoffs, edition->cutoff);
    }
    return days->len ? g_strdup_printf("contested = 0 AND stamp <= transform(day, [%s], [%s], "
                                       "toUInt64(0))",
                                       days->str, cutoffs->str)
                     : g_strdup("stamp = 0");
}

GArray *editions_survey(struct session *session, const char *condition)
{
    GArray *days = g_array_new(FALSE, FALSE, sizeof(struct day));
    g_autoptr(GHashTable) editions = read_editions(session);
    g_autofree char *rolled = rolled_condition(editions);
    g_auto(Rows) rows = rows_ask(session,
                                 "SELECT day, count(), sum(contested), max(stamp), countIf(%s), "
                                 "sumIf(stamp, %s) FROM profiles WHERE series = 0 AND %s "
                                 "GROUP BY day ORDER BY day",
                                 rolled, rolled, condition);

    while (rows_next(&rows)) {
        struct day day = {.day = take_u32(&rows.cursor)};
        const struct edition *edition = g_hash_table_lookup(editions, GUINT_TO_POINTER(day.day));
        uint64_t heads = take_u64(&rows.cursor);

        day.contested = take_u64(&rows.cursor);
        day.last_stamp = take_u64(&rows.cursor);

        uint64_t profiles = take_u64(&rows.cursor);
        uint64_t stamps = take_u64(&rows.cursor);

        day.outdated = edition && (edition->profiles != profiles || edition->stamps != stamps);
        if (edition && edition->profiles && !day.outdated) {
            day.edition = edition->id;
            day.cutoff = edition->cutoff;
            day.rolled = profiles;
        }
        day.unrolled = heads - day.contested - day.rolled;
        g_array_append_val(days, day);
    }
    return days;
}

static void name_edition(struct session *session, const struct edition *edition)
{
    g_autoptr(Block) block = block_new(
        "editions", "day UInt32,edition UInt64,cutoff UInt64,profiles UInt64,stamps UInt64");

    block_number(block, edition->day);
    block_number(block, edition->id);
    block_number(block, edition->cutoff);
    block_number(block, edition->profiles);
    block_number(block, edition->stamps);
    block_insert_repeatable(block, session);
}

/* Replaces a day's edition with one that holds nothing. */
static void void_edition(struct session *session, uint32_t day)
{
    uint64_t next =
        session_number(session, "SELECT max(edition) FROM editions WHERE day = %u", day) + 1;
    uint64_t now = stamp_new();

    name_edition(session, &(struct edition){.day = day, .id = MAX(next, now)});
}

static void fill_edition(struct session *session, const struct day *day, const struct edition *next)
{
    g_autofree char *earlier = g_strdup_printf(OF_EDITION, day->day, day->edition);
    g_autofree char *since =
        g_strdup_printf(UNCONTESTED_OF_DAY, day->day, day->cutoff, next->cutoff);

    session_run(session,
                "INSERT INTO census SELECT toUInt32(%u), toUInt64(%" PRIu64 "), kind, sum(n), "
                "sum(s), sum(w), sumForEach(t) FROM (SELECT kind, profiles AS n, stamps AS s, "
                "weight AS w, totals AS t FROM census WHERE %s UNION ALL SELECT kind, count() AS n,"
                " sum(stamp) AS s, sum(weight) AS w, sumForEach(totals) AS t FROM profiles "
                "PREWHERE series = 0 AND %s GROUP BY kind) GROUP BY kind",
                day->day, next->id, earlier, since);
    session_run(session,
                "INSERT INTO rollups SELECT toUInt32(%u), toUInt64(%" PRIu64 "), series, stack, "
                "sum(a) FROM (SELECT series, stack, amount AS a FROM rollups WHERE %s UNION ALL "
                "SELECT series, stack, sum(amount) AS a FROM profiles ARRAY JOIN stacks AS stack, "
                "amounts AS amount PREWHERE series != 0 AND %s GROUP BY series, stack) "
                "GROUP BY series, stack",
                day->day, next->id, earlier, since);
}

static void make_edition(struct session *session, const struct day *day, uint64_t cutoff)
{
    struct edition next = {.day = day->day, .id = stamp_new(), .cutoff = cutoff};

    fill_edition(session, day, &next);

    g_auto(Rows) census = rows_ask(
        session, "SELECT sum(profiles), sum(stamps), sum(weight) FROM census WHERE " OF_EDITION,
        day->day, next.id);
    uint64_t weight = session_number(session, "SELECT sum(amount) FROM rollups WHERE " OF_EDITION,
                                     day->day, next.id);

    next.profiles = take_u64(&census.cursor);
    next.stamps = take_u64(&census.cursor);
    /* The two differ if profiles came or went between the statements, or the last edition did. */
    if (take_u64(&census.cursor) == weight)
        name_edition(session, &next);
    else
        void_edition(session, day->day);
}

/* One that was never named is dropped with the day's next. */
static bool is_replaced(uint32_t day, uint64_t id, void *editions)
{
    const struct edition *current = g_hash_table_lookup(editions, GUINT_TO_POINTER(day));

    return current && id < current->id;
}

static void drop_replaced(struct session *session)
{
    g_autoptr(GHashTable) editions = read_editions(session);

    tables_drop_partitions(session, "census", is_replaced, editions);
    tables_drop_partitions(session, "rollups", is_replaced, editions);
}

static void void_outdated(struct session *session, const GArray *days)
{
    g_autoptr(GHashTable) editions = read_editions(session);
    GHashTableIter each;
    struct edition *edition = NULL;

    for (guint i = 0; i < days->len; i++)
        if (!g_array_index(days, struct day, i).outdated)
            g_hash_table_remove(editions, GUINT_TO_POINTER(g_array_index(days, struct day, i).day));
    g_hash_table_iter_init(&each, editions);
    while (g_hash_table_iter_next(&each, NULL, (void **)&edition))
        if (edition->profiles)
            void_edition(session, edition->day);
}

void editions_purge(struct session *session)
{
    g_autoptr(GArray) days = editions_survey(session, "1");

    void_outdated(session, days);
    drop_replaced(session);
}

static bool is_due(const struct day *day, uint64_t cutoff)
{
    bool quiet = day->last_stamp <= cutoff;

    return day->unrolled >=
           (quiet ? MIN_UNROLLED : CLAMP(day->rolled / GROWTH_DIVISOR, MIN_UNROLLED, MAX_UNROLLED));
}

void editions_update(struct session *session, uint64_t cutoff)
{
    g_autoptr(GArray) days = editions_survey(session, "1");

    /* First, so that readers have had a turn to finish with what the last one replaced. */
    void_outdated(session, days);
    drop_replaced(session);
    for (guint i = days->len; i > 0; i--) {
        const struct day *day = &g_array_index(days, struct day, i - 1);

        if (is_due(day, cutoff) && cutoff > day->cutoff)
            make_edition(session, day, cutoff);
    }
}

void editions_rebuild(struct session *session)
{
    g_autoptr(GArray) days = editions_survey(session, "1");

    void_outdated(session, days);
    for (guint i = 0; i < days->len; i++) {
        const struct day *day = &g_array_index(days, struct day, i);

        make_edition(session, &(struct day){.day = day->day}, day->last_stamp);
    }
    drop_replaced(session);
}

void editions_check(struct session *session, GPtrArray *problems)
{
    static const char fingerprint[] = "sum(toUInt64(amount) * bitOr(cityHash64(series, stack), 1))";
    g_autoptr(GArray) days = editions_survey(session, "1");

    for (guint i = 0; i < days->len; i++) {
        const struct day *day = &g_array_index(days, struct day, i);

        if (!day->edition)
            continue;

        uint64_t rolled = session_number(session, "SELECT %s FROM rollups WHERE " OF_EDITION,
                                         fingerprint, day->day, day->edition);
        uint64_t stored =
            session_number(session,
                           "SELECT %s FROM profiles ARRAY JOIN stacks AS stack, amounts AS amount "
                           "PREWHERE series != 0 AND " UNCONTESTED_OF_DAY,
                           fingerprint, day->day, UINT64_C(0), day->cutoff);

        if (rolled != stored && session_number(session,
                                               "SELECT max(edition) FROM editions WHERE "
                                               "day = %u",
                                               day->day) == day->edition)
            g_ptr_array_add(problems, g_strdup("the rollups differ from the profiles; "
                                               "`fieldprof rebuild` makes them anew"));
    }
}
