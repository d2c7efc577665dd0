#include "server/store/clickhouse/sums.h"

#include "server/store/rollup_labels.h"

struct plan {
    const struct summing *summing;
    bool by_series; /* the selector needs only the rollup labels */
    GHashTable *listed;
    GString *series;
    GString *details; /* unless by_series */
    GString *groups;  /* of each series */
    uint32_t first_group;
    bool grouped; /* there is a second */
    __uint128_t total;
    uint64_t rolled_total;
};

static void list_series(struct plan *plan, const struct kind_cell *cell, uint32_t group)
{
    if (!plan->by_series && g_hash_table_add(plan->listed, (void *)&cell->detail))
        list_number(plan->details, cell->detail);
    if (!g_hash_table_add(plan->listed, (void *)&cell->series))
        return;
    if (!plan->series->len)
        plan->first_group = group;
    plan->grouped |= group != plan->first_group;
    list_number(plan->series, cell->series);
    list_number(plan->groups, group);
}

static void plan_row(const struct census_row *row, void *context)
{
    struct plan *plan = context;

    for (size_t i = 0; row->choice && i < row->kind->cell_count; i++) {
        const struct kind_cell *cell = &row->kind->cells[i];

        if (!cell->metric || !choose_cell(row->choice, cell))
            continue;
        list_series(plan, cell, plan->summing->group_of(row, cell, plan->summing->context));
        plan->total += row->totals[i];
        plan->rolled_total += row->rolled ? row->totals[i] : 0;
    }
}

static GBytes *ask_sums(struct session *session, const struct plan *plan, bool rolled,
                        const char *condition)
{
    int64_t step_ns = plan->summing->step_ns;
    g_autofree char *step =
        step_expression(step_ns, rolled ? "day" : "start_ns", rolled ? NS_PER_DAY : 1);
    g_autoptr(GString) sql = g_string_new("SELECT ");
    g_autoptr(GString) keys = g_string_new(NULL);

    if (step_ns != WHOLE_RANGE) {
        g_string_append_printf(sql, "%s AS step, ", step);
        g_string_append(keys, "step, ");
    }
    if (plan->grouped) {
        g_string_append_printf(sql, "toUInt32(transform(series, [%s], [%s], 0)) AS part, ",
                               plan->series->str, plan->groups->str);
        g_string_append(keys, "part, ");
    }
    g_string_append_printf(sql, "stack, sum(amount) FROM %s %s AND series IN (%s)",
                           rolled
                               ? "rollups WHERE"
                               : "profiles ARRAY JOIN stacks AS stack, amounts AS amount PREWHERE",
                           condition, plan->series->str);
    if (!plan->by_series)
        g_string_append_printf(sql, " AND detail IN (%s)", plan->details->str);
    g_string_append_printf(sql, " GROUP BY %sstack", keys->str);
    if (keys->len)
        g_string_append_printf(sql, " ORDER BY %.*s", (int)(keys->len - strlen(", ")), keys->str);
    return session_send(session, sql->str, NULL);
}

struct place {
    int64_t time_ns;
    uint32_t group;
    size_t end; /* of its stacks */
};

struct result {
    GArray *places;
    GArray *stacks;
    GArray *values;
    uint64_t total;
};

/* Takes the reply. */
static void take_sums(struct session *session, const struct plan *plan, GBytes *reply,
                      struct result *result)
{
    g_auto(Rows) rows = rows_over(session, reply);
    struct place *place = NULL;

    while (rows_next(&rows)) {
        int64_t time_ns = plan->summing->step_ns ? (int64_t)take_u64(&rows.cursor) : 0;
        uint32_t group = plan->grouped ? take_u32(&rows.cursor) : plan->first_group;

        if (!place || place->time_ns != time_ns || place->group != group) {
            g_array_append_vals(result->places, &(struct place){time_ns, group, 0}, 1);
            place = &g_array_index(result->places, struct place, result->places->len - 1);
        }
        g_array_append_vals(result->stacks, take_fixed(&rows.cursor, sizeof(struct content_hash)),
                            1);

        uint64_t value = take_u64(&rows.cursor);

        place->end = g_array_append_val(result->values, value)->len;
        result->total += value;
    }
}

/* Returns false if the editions turn out to be gone. */
static bool sum_rolled(struct session *session, const struct plan *plan, const struct scope *scope,
                       struct result *result)
{
    g_autofree char *condition = g_strdup_printf("edition IN (%s)", scope->editions->str);

    take_sums(session, plan, ask_sums(session, plan, true, condition), result);
    if (result->total == plan->rolled_total)
        return true;
    g_array_set_size(result->places, 0);
    g_array_set_size(result->stacks, 0);
    g_array_set_size(result->values, 0);
    return false;
}

static void sum_planned(struct inquiry *inquiry, const struct plan *plan, const struct scope *scope)
{
    const struct summing *summing = plan->summing;
    struct session *session = &inquiry->session;
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct place));
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct content_hash));
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct result result = {places, stacks, values, 0};
    bool rolled = scope->rolled_profiles && plan->by_series && summing->step_ns % NS_PER_DAY == 0 &&
                  sum_rolled(session, plan, scope, &result);
    const char *rest = rolled ? scope->unrolled : scope->counted;

    if (rest)
        take_sums(session, plan, ask_sums(session, plan, false, rest), &result);

    g_autofree uint32_t *nodes = g_new(uint32_t, stacks->len + 1);

    inquiry_tree(inquiry, summing->grouping);
    mapper_expect(inquiry->mappers[summing->grouping], stacks->len);
    inquiry_map(inquiry, summing->grouping, (struct content_hash *)stacks->data, nodes,
                stacks->len);
    for (size_t i = 0, first = 0; i < places->len && !session->failure; i++) {
        const struct place *place = &g_array_index(places, struct place, i);

        summing->on_values(place->group,
                           &(struct stack_values){place->time_ns, nodes + first,
                                                  &g_array_index(values, int64_t, first),
                                                  place->end - first},
                           summing->context);
        first = place->end;
    }
}

bool sums_read(struct inquiry *inquiry, const struct summing *summing, GError **error)
{
    const struct selection *selection = summing->selection;
    g_autoptr(Scope) scope = inquiry_scope(inquiry, selection);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GString) series = g_string_new(NULL);
    g_autoptr(GString) details = g_string_new(NULL);
    g_autoptr(GString) groups = g_string_new(NULL);
    struct plan plan = {
        summing, needs_only_rollup_labels(selection->selector), listed, series, details, groups};

    census_read(inquiry, scope, selection, WHOLE_RANGE, plan_row, &plan);
    /* ClickHouse's sums would wrap round. */
    if (plan.total >= INT64_MAX)
        return refuse(error, ERROR_UNPROCESSABLE, SUM_OVERFLOWS, selection->metric ?: "values");
    if (series->len)
        sum_planned(inquiry, &plan, scope);
    return inquiry_check(inquiry, selection, error);
}

struct scaling {
    GArray *scales; /* by group */
    GHashTable *groups;
    values_callback *on_values;
    void *context;
};

static uint32_t group_by_scale(const struct census_row *row, const struct kind_cell *cell,
                               void *context)
{
    static const double unscaled = 1;
    struct scaling *scaling = context;
    const double *scale =
        row->choice->selection->scale_to_fleet ? &row->kind->fleet_scale : &unscaled;
    void *group = NULL;

    (void)cell;
    if (!g_hash_table_lookup_extended(scaling->groups, scale, NULL, &group)) {
        group = GUINT_TO_POINTER(scaling->scales->len);
        g_hash_table_insert(scaling->groups, (void *)scale, group);
        g_array_append_vals(scaling->scales, scale, 1);
    }
    return GPOINTER_TO_UINT(group);
}

static void report_scaled(uint32_t group, const struct stack_values *values, void *context)
{
    const struct scaling *scaling = context;
    double scale = g_array_index(scaling->scales, double, group);

    for (size_t i = 0; scale != 1 && i < values->count; i++)
        ((int64_t *)values->values)[i] = scale_value(values->values[i], scale);
    scaling->on_values(values, scaling->context);
}

bool inquiry_can_sum(const struct selection *selection)
{
    return !selection->flow && !selects_by_install_or_run(selection);
}

bool inquiry_sum(struct inquiry *inquiry, const struct selection *selection, enum grouping grouping,
                 int64_t step_ns, values_callback *on_values, void *context, GError **error)
{
    g_autoptr(GArray) scales = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GHashTable) groups = g_hash_table_new(g_double_hash, g_double_equal);
    struct scaling scaling = {scales, groups, on_values, context};

    return sums_read(
        inquiry,
        &(struct summing){selection, grouping, step_ns, group_by_scale, report_scaled, &scaling},
        error);
}
