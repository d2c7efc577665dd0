#include "server/store/clickhouse/census.h"

#include "server/store/clickhouse/batch.h"

#define MAX_KEPT_REPLIES 8
#define KINDS_PER_STATEMENT 20000

char *head_condition(const struct selection *selection)
{
    GString *condition = g_string_new(NULL);

    if (selection->flow)
        g_string_append_printf(condition, " AND has(flows, toUInt64(%" PRIu64 "))",
                               *selection->flow);
    for (size_t i = 0; selection->selector && i < selection->selector->count; i++) {
        const struct matcher *matcher = &selection->selector->matchers[i];

        if (strcmp(matcher->name, "install") == 0 && !matcher->pattern)
            append_literal(g_string_append(condition, matcher->negated ? " AND install != "
                                                                       : " AND install = "),
                           matcher->value, strlen(matcher->value));
    }
    return g_string_free(condition, FALSE);
}

char *step_expression(int64_t step_ns, const char *column, int64_t unit_ns)
{
    if (step_ns == WHOLE_RANGE)
        return g_strdup("toInt64(day * 0)");
    return g_strdup_printf("toInt64(intDiv(toInt64(%s), %" PRId64 ") * %" PRId64 ")", column,
                           step_ns / unit_ns, step_ns);
}

/* Takes the statement. */
static GBytes *ask_once(struct inquiry *inquiry, char *statement)
{
    GBytes *reply = g_hash_table_lookup(inquiry->censuses, statement);

    reply = reply ? g_bytes_ref(reply) : session_send(&inquiry->session, statement, NULL);
    if (g_hash_table_size(inquiry->censuses) >= MAX_KEPT_REPLIES)
        g_hash_table_remove_all(inquiry->censuses);
    g_hash_table_insert(inquiry->censuses, statement, g_bytes_ref(reply));
    return reply;
}

struct raw_row {
    int64_t time_ns;
    const struct content_hash *kind;
    struct blob install;
    struct blob run;
    uint64_t profiles;
    struct blob halves;
};

static bool take_row(struct rows *rows, struct raw_row *row)
{
    if (!rows_next(rows))
        return false;
    row->time_ns = (int64_t)take_u64(&rows->cursor);
    row->kind = take_fixed(&rows->cursor, sizeof *row->kind);
    row->install = take_string(&rows->cursor);
    row->run = take_string(&rows->cursor);
    row->profiles = take_u64(&rows->cursor);
    row->halves = take_array(&rows->cursor, sizeof(uint64_t));
    return !rows->cursor.broken || rows_next(rows);
}

static void fetch_kinds(struct inquiry *inquiry, const struct scope *scope, GString *list)
{
    if (!list->len)
        return;

    g_auto(Rows) rows = rows_ask(&inquiry->session,
                                 "SELECT kind, any(kind_data) FROM profiles PREWHERE series = 0 "
                                 "AND %s AND kind IN (%s) GROUP BY kind",
                                 scope->range, list->str);

    while (rows_next(&rows)) {
        const struct content_hash *hash = take_fixed(&rows.cursor, sizeof *hash);
        struct kind *kind = kind_unpack(hash, take_string(&rows.cursor));

        if (kind)
            atlas_add_kind(inquiry->atlas, kind);
        else
            session_damaged(&inquiry->session, "a profile's labels are cut short");
    }
    g_string_truncate(list, 0);
}

/* Returns the number of profiles in a reply, having loaded their kinds. */
static uint64_t learn_kinds(struct inquiry *inquiry, const struct scope *scope, GBytes *reply)
{
    g_auto(Rows) rows = rows_over(&inquiry->session, g_bytes_ref(reply));
    g_autoptr(GString) missing = g_string_new(NULL);
    uint64_t profiles = 0;
    size_t count = 0;

    for (struct raw_row row; take_row(&rows, &row); profiles += row.profiles) {
        if (atlas_kind(inquiry->atlas, row.kind))
            continue;
        list_literal(missing, row.kind, sizeof *row.kind);
        if (++count % KINDS_PER_STATEMENT == 0)
            fetch_kinds(inquiry, scope, missing);
    }
    fetch_kinds(inquiry, scope, missing);
    return profiles;
}

static void join_halves(GArray *totals, struct blob halves)
{
    g_array_set_size(totals, 0);
    for (struct cursor cursor = cursor_over(halves); cursor.at < cursor.end && !cursor.broken;) {
        __uint128_t sum = take_u64(&cursor);

        sum += (__uint128_t)take_u64(&cursor) << TOTAL_HALF_BITS;
        g_array_append_vals(totals, &(int64_t){(int64_t)MIN(sum, INT64_MAX)}, 1);
    }
}

struct reporting {
    struct inquiry *inquiry;
    const struct selection *selection;
    census_callback *on_row;
    void *context;
    size_t rows;
};

static void report(struct reporting *reporting, GBytes *reply, bool rolled)
{
    struct inquiry *inquiry = reporting->inquiry;
    g_auto(Rows) rows = rows_over(&inquiry->session, g_bytes_ref(reply));
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(int64_t));

    for (struct raw_row raw; take_row(&rows, &raw);) {
        const struct kind *kind = atlas_kind(inquiry->atlas, raw.kind);
        g_autofree char *install = g_strndup(raw.install.data, raw.install.size);
        g_autofree char *run = g_strndup(raw.run.data, raw.run.size);
        struct choice choice;

        join_halves(totals, raw.halves);
        if (!kind)
            session_fail(&inquiry->session, ERROR_UNAVAILABLE, PROFILES_CHANGED);
        else if (totals->len != kind->cell_count + kind->loss_count)
            session_damaged(&inquiry->session, "a profile's totals are cut short");
        else
            reporting->on_row(
                &(struct census_row){
                    raw.time_ns, (int64_t)raw.profiles, kind,
                    choose_profile(&choice, reporting->selection, kind, install, run) ? &choice
                                                                                      : NULL,
                    (const int64_t *)totals->data, rolled, ++reporting->rows},
                reporting->context);
    }
}

/* Returns false if the editions turn out to be gone. */
static bool report_rolled(struct reporting *reporting, struct scope *scope, int64_t step_ns)
{
    g_autofree char *step = step_expression(step_ns, "day", NS_PER_DAY);
    g_autoptr(GBytes) reply = ask_once(
        reporting->inquiry,
        g_strdup_printf("SELECT %s AS step, kind, '' AS i, '' AS r, sum(profiles), "
                        "sumForEach(totals) FROM census WHERE edition IN (%s) GROUP BY step, kind",
                        step, scope->editions->str));

    if (learn_kinds(reporting->inquiry, scope, reply) != scope->rolled_profiles) {
        scope->rolled_profiles = 0;
        return false;
    }
    report(reporting, reply, true);
    return true;
}

void census_read(struct inquiry *inquiry, struct scope *scope, const struct selection *selection,
                 int64_t step_ns, census_callback *on_row, void *context)
{
    struct reporting reporting = {inquiry, selection, on_row, context};
    bool by_install = selects_by_install_or_run(selection);
    bool rolled = scope->rolled_profiles && !by_install && !selection->flow &&
                  step_ns % NS_PER_DAY == 0 && report_rolled(&reporting, scope, step_ns);
    const char *rest = rolled ? scope->unrolled : scope->counted;

    if (!rest)
        return;

    g_autofree char *step = step_expression(step_ns, "start_ns", 1);
    g_autofree char *condition = head_condition(selection);
    g_autoptr(GBytes) reply = ask_once(
        inquiry, g_strdup_printf("SELECT %s AS step, kind, %s, count(), sumForEach(totals) FROM "
                                 "profiles PREWHERE series = 0 AND %s%s GROUP BY step, kind%s",
                                 step, by_install ? "install, run" : "'' AS i, '' AS r", rest,
                                 condition, by_install ? ", install, run" : ""));

    learn_kinds(inquiry, scope, reply);
    report(&reporting, reply, false);
}

struct choosing {
    struct chosen chosen;
    GHashTable *kinds;
    GHashTable *series;
};

static void note_choice(const struct census_row *row, void *context)
{
    struct choosing *choosing = context;
    const struct kind *kind = row->kind;

    choosing->chosen.all_kinds &= row->choice != NULL;
    if (!row->choice)
        return;
    choosing->chosen.profiles += row->profiles;
    if (g_hash_table_add(choosing->kinds, (void *)kind))
        list_literal(choosing->chosen.kinds, &kind->hash, sizeof kind->hash);
    for (const struct kind_cell *cell = kind->cells; cell < kind->cells + kind->cell_count; cell++)
        if (!g_hash_table_contains(choosing->series, &cell->series) &&
            choose_cell(row->choice, cell) &&
            g_hash_table_add(choosing->series, (void *)&cell->series))
            list_number(choosing->chosen.series, cell->series);
}

struct chosen census_choose(struct inquiry *inquiry, struct scope *scope,
                            const struct selection *selection)
{
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) series = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct choosing choosing = {{g_string_new(NULL), g_string_new(NULL), true, 0}, kinds, series};

    census_read(inquiry, scope, selection, WHOLE_RANGE, note_choice, &choosing);
    return choosing.chosen;
}

void chosen_clear(struct chosen *chosen)
{
    g_string_free(chosen->kinds, TRUE);
    g_string_free(chosen->series, TRUE);
}

struct tallying {
    tally_callback *on_tally;
    void *context;
};

static void tally_row(const struct census_row *row, void *context)
{
    const struct tallying *tallying = context;
    const struct kind *kind = row->kind;

    if (!row->choice)
        return;

    const struct selection *selection = row->choice->selection;
    g_autofree const struct metric **metrics = g_new(const struct metric *, kind->metric_count);
    g_autofree struct tally_cell *cells = g_new(struct tally_cell, kind->cell_count);
    g_autofree struct loss *losses = g_new(struct loss, kind->loss_count);
    struct tally tally = {row->time_ns,
                          row->profiles,
                          &kind->labels,
                          .metrics = metrics,
                          .cells = cells,
                          .losses = losses,
                          .loss_count = kind->loss_count};

    for (size_t i = 0; i < kind->metric_count; i++)
        if (metric_is_selected(&kind->metrics[i], selection->metric))
            metrics[tally.metric_count++] = &kind->metrics[i];
    for (size_t i = 0; i < kind->cell_count; i++)
        if (choose_cell(row->choice, &kind->cells[i]))
            cells[tally.cell_count++] = (struct tally_cell){
                kind->cells[i].labels, kind->cells[i].metric,
                scale_value(row->totals[i], selection->scale_to_fleet ? kind->fleet_scale : 1)};
    for (size_t i = 0; i < kind->loss_count; i++)
        losses[i] = (struct loss){kind->losses[i], row->totals[kind->cell_count + i]};
    tallying->on_tally(&tally, tallying->context);
}

bool inquiry_tally(struct inquiry *inquiry, const struct selection *selection, int64_t step_ns,
                   tally_callback *on_tally, void *context, GError **error)
{
    g_autoptr(Scope) scope = inquiry_scope(inquiry, selection);

    census_read(inquiry, scope, selection, step_ns, tally_row,
                &(struct tallying){on_tally, context});
    return inquiry_check(inquiry, selection, error);
}
