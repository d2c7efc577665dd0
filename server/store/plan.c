#include "server/store/plan.h"

#include "server/store/identity.h"
#include "server/store/part.h"

static void add_candidates(struct database *database, GArray *candidates, sqlite3_stmt *rows)
{
    while (database_next(database, rows)) {
        struct candidate candidate = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1)};

        g_array_append_val(candidates, candidate);
    }
}

/* Adds the profiles that start in the range and meet a condition, whose values count from ?3. */
#define ADD_WHERE(database, candidates, from_ns, until_ns, source, condition, ...)                 \
    add_candidates(database, candidates,                                                           \
                   database_query(database,                                                        \
                                  "SELECT id, start_ns FROM profile_heads " source                 \
                                  " WHERE start_ns >= ?1 AND start_ns < ?2 " condition,            \
                                  SQL_INTEGER(from_ns),                                            \
                                  SQL_INTEGER(until_ns) __VA_OPT__(, ) __VA_ARGS__))

static void add_unrolled(struct database *database, GArray *candidates, int64_t from_ns,
                         int64_t until_ns)
{
    ADD_WHERE(database, candidates, from_ns, until_ns, "NOT INDEXED",
              "AND id > (SELECT rolled_until FROM state)");
    ADD_WHERE(database, candidates, from_ns, until_ns, "INDEXED BY profiles_bypassing",
              "AND bypass");
}

static void add_by_labels(struct filter *filter, GArray *candidates, int64_t from_ns,
                          int64_t until_ns)
{
    struct database *database = filter->catalog.database;
    sqlite3_stmt *kinds = database_query(
        database,
        "SELECT label_set, shape FROM census WHERE coarse = 0 AND day = ? ORDER BY label_set",
        SQL_INTEGER(ALL_TIME));
    uint32_t taken = 0;

    while (database_next(database, kinds)) {
        uint32_t label_set = sqlite3_column_int64(kinds, 0);

        if (label_set == taken ||
            !filter_profile(filter, label_set, sqlite3_column_int64(kinds, 1), NULL, NULL))
            continue;
        taken = label_set;
        ADD_WHERE(database, candidates, from_ns, until_ns, "INDEXED BY profiles_by_labels",
                  "AND label_set = ?3", SQL_INTEGER(label_set));
    }
    add_unrolled(database, candidates, from_ns, until_ns);
}

/* Whether the range's profiles do: otherwise it is quicker to try each of them. */
static bool outnumber_label_sets(struct database *database, int64_t from_ns, int64_t until_ns)
{
    return database_integer(database,
                            "SELECT 1 FROM profile_heads WHERE start_ns >= ? AND start_ns < ? "
                            "LIMIT 1 OFFSET (SELECT coalesce(max(id), 0) FROM label_sets)",
                            SQL_INTEGER(from_ns), SQL_INTEGER(until_ns));
}

/* The one install that the selector allows, or NULL. */
static const char *required_install(const struct filter *filter)
{
    for (uint64_t left = filter->install_matchers; left; left &= left - 1) {
        const struct matcher *matcher =
            &filter->selection->selector->matchers[__builtin_ctzll(left)];

        if (!matcher->pattern && !matcher->negated && *matcher->value)
            return matcher->value;
    }
    return NULL;
}

static void add_possible(struct filter *filter, GArray *candidates, int64_t from_ns,
                         int64_t until_ns)
{
    const struct selection *selection = filter->selection;
    struct database *database = filter->catalog.database;
    const char *install = required_install(filter);
    struct profile_id room;

    if (from_ns >= until_ns)
        return;
    if (selection->profile)
        ADD_WHERE(database, candidates, from_ns, until_ns, "INDEXED BY profiles_by_public_id",
                  "AND public_id = ?3 AND (?4 OR EXISTS (SELECT 1 FROM flows WHERE flow = ?5 AND "
                  "profile = id))",
                  SQL_BLOB(selection->profile, sizeof *selection->profile),
                  SQL_INTEGER(!selection->flow),
                  SQL_INTEGER(selection->flow ? *selection->flow : 0));
    else if (selection->flow)
        ADD_WHERE(database, candidates, from_ns, until_ns, "NOT INDEXED",
                  "AND id IN (SELECT profile FROM flows WHERE flow = ?3)",
                  SQL_INTEGER(*selection->flow));
    else if (install)
        ADD_WHERE(database, candidates, from_ns, until_ns, "INDEXED BY profiles_by_install",
                  "AND install = ?3 AND install != ''", identity_argument(install, &room));
    else if (filter->all_matchers & ~(filter->install_matchers | filter->run_matchers) &&
             outnumber_label_sets(database, from_ns, until_ns))
        add_by_labels(filter, candidates, from_ns, until_ns);
    else
        ADD_WHERE(database, candidates, from_ns, until_ns, "INDEXED BY profiles_by_time", "");
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = ((const struct candidate *)left)->id;
    int64_t b = ((const struct candidate *)right)->id;

    return (a > b) - (a < b);
}

/* Reading in order of id visits each page once. */
static GArray *sorted_without_repeats(GArray *candidates)
{
    guint kept = 0;

    g_array_sort(candidates, compare_ids);

    struct candidate *all = (struct candidate *)candidates->data;

    for (guint i = 0; i < candidates->len; i++)
        if (kept == 0 || all[kept - 1].id != all[i].id)
            all[kept++] = all[i];
    return g_array_set_size(candidates, kept);
}

void plan_keep_marked(struct database *database, GArray *candidates)
{
    struct candidate *all = (struct candidate *)candidates->data;
    int64_t next_marked = 0;
    guint kept = 0;

    for (guint i = 0; i < candidates->len; i++) {
        if (next_marked < all[i].id)
            next_marked =
                database_integer(database,
                                 "SELECT id FROM profile_bodies INDEXED BY profiles_with_markers "
                                 "WHERE id >= ? AND length(markers) > 0 ORDER BY id LIMIT 1",
                                 SQL_INTEGER(all[i].id))
                    ?: INT64_MAX;
        if (next_marked == all[i].id)
            all[kept++] = all[i];
    }
    g_array_set_size(candidates, kept);
}

GArray *plan_candidates(struct filter *filter, int64_t from_ns, int64_t until_ns)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));

    add_possible(filter, candidates, from_ns, until_ns);
    return sorted_without_repeats(candidates);
}

void plan_stored_range(struct database *database, int64_t *first_ns, int64_t *last_ns)
{
    *first_ns = database_integer(database, "SELECT min(start_ns) FROM profile_heads");
    *last_ns = database_integer(database, "SELECT max(start_ns) FROM profile_heads");
}

struct plan plan_make(struct filter *filter, int64_t step_ns, bool rollups_suffice)
{
    const struct selection *selection = filter->selection;
    struct database *database = filter->catalog.database;
    int64_t first_ns = 0;
    int64_t last_ns = 0;

    plan_stored_range(database, &first_ns, &last_ns);

    /* An end of the range that lies beyond all profiles cuts no day. */
    bool cuts_start = selection->from_ns > first_ns;
    bool cuts_end = filter->until_ns <= last_ns;
    struct plan plan = {
        .first_day = cuts_start ? (selection->from_ns - 1) / NS_PER_DAY + 1 : first_ns / NS_PER_DAY,
        .end_day = cuts_end ? filter->until_ns / NS_PER_DAY : last_ns / NS_PER_DAY + 1,
    };

    if (!rollups_suffice || selection->profile || selection->flow || step_ns % NS_PER_DAY != 0 ||
        plan.first_day >= plan.end_day)
        return (struct plan){.candidates =
                                 plan_candidates(filter, selection->from_ns, filter->until_ns)};
    plan.candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    if (cuts_start)
        add_possible(filter, plan.candidates, selection->from_ns, plan.first_day * NS_PER_DAY);
    if (cuts_end)
        add_possible(filter, plan.candidates, plan.end_day * NS_PER_DAY, filter->until_ns);
    add_unrolled(database, plan.candidates, plan.first_day * NS_PER_DAY, plan.end_day * NS_PER_DAY);
    sorted_without_repeats(plan.candidates);
    if (!cuts_start && !cuts_end && step_ns == WHOLE_RANGE) {
        plan.first_day = ALL_TIME;
        plan.end_day = ALL_TIME + 1;
    }
    return plan;
}
