/* Visits profiles from the latest back, in pages that are ranges of time. */
#include "server/store/clickhouse/census.h"
#include "server/store/clickhouse/head.h"

#define MOMENTS_PER_STATEMENT 200000
#define MAX_PAGE_PROFILES 5000
#define MAX_PAGE_BYTES ((uint64_t)48 << 20)

struct visiting {
    struct inquiry *inquiry;
    const struct selection *selection;
    struct visit visit;
    const struct chosen *chosen;
    const char *condition; /* of heads */
    size_t left;
    GError *error;
};

/* The stacks of a page, and where their nodes go. */
struct mapping {
    GArray *stacks;
    GArray *spans;
};

struct span {
    uint32_t *nodes;
    size_t count;
};

static void map_later(struct mapping *mapping, const void *stacks, uint32_t *nodes, size_t count)
{
    g_array_append_vals(mapping->stacks, stacks, count);
    g_array_append_vals(mapping->spans, &(struct span){nodes, count}, 1);
}

static void map_now(const struct visiting *visiting, const struct mapping *mapping)
{
    g_autofree uint32_t *nodes = g_new0(uint32_t, mapping->stacks->len + 1);
    const uint32_t *next = nodes;

    inquiry_map(visiting->inquiry, visiting->visit.grouping,
                (const struct content_hash *)mapping->stacks->data, nodes, mapping->stacks->len);
    for (guint i = 0; i < mapping->spans->len; i++) {
        struct span span = g_array_index(mapping->spans, struct span, i);

        memcpy(span.nodes, next, span.count * sizeof *next);
        next += span.count;
    }
}

/* Returns false for a damaged row. */
static bool take_column_row(struct cursor *row, GHashTable *heads)
{
    struct head *head = g_hash_table_lookup(heads, take_fixed(row, sizeof head->key));
    uint64_t stamp = take_u64(row);
    uint32_t ordinal = take_u32(row);
    struct blob stacks = take_array(row, sizeof(struct content_hash));
    struct blob values = take_array(row, sizeof(int64_t));

    if (!head || head->stamp != stamp || ordinal >= head->targets->len)
        return true;

    struct target target = g_array_index(head->targets, struct target, ordinal);
    struct lane *lane = target.lane;

    if (!lane)
        return true;
    if (stacks.size != lane->count * sizeof(struct content_hash) ||
        values.size != lane->count * sizeof(int64_t) || lane->columns[target.column].values)
        return false;
    lane->columns[target.column].values = g_memdup2(values.data, values.size);
    head->awaited--;
    g_array_index(head->targets, struct target, ordinal).stacks = stacks.data;
    return true;
}

/* In the order of the lanes and not of the reply, so that nodes are always numbered alike. */
static void list_sample_stacks(const struct head *head, struct mapping *mapping)
{
    for (guint i = 0; i < head->targets->len; i++) {
        struct target target = g_array_index(head->targets, struct target, i);

        if (target.stacks && !target.lane->nodes && target.lane->count) {
            target.lane->nodes = g_new(uint32_t, target.lane->count);
            map_later(mapping, target.stacks, target.lane->nodes, target.lane->count);
        }
    }
}

static void load_samples(struct visiting *visiting, const char *span, const GPtrArray *heads,
                         struct mapping *mapping)
{
    struct session *session = &visiting->inquiry->session;
    g_autoptr(GHashTable) by_key = key_table_new(NULL);
    g_autoptr(GString) keys = g_string_new(NULL);

    for (guint i = 0; i < heads->len; i++) {
        struct head *head = heads->pdata[i];

        if (head->awaited && g_hash_table_add(by_key, head))
            list_literal(keys, &head->key, sizeof head->key);
    }
    if (!keys->len || !visiting->chosen->series->len)
        return;

    g_auto(Rows) rows = rows_ask(session,
                                 "SELECT key, stamp, ordinal, stacks, amounts FROM profiles "
                                 "PREWHERE series IN (%s) AND %s AND key IN (%s)",
                                 visiting->chosen->series->str, span, keys->str);

    while (rows_next(&rows))
        if (!take_column_row(&rows.cursor, by_key))
            session_damaged(session, "a profile's samples are cut short");
    for (guint i = 0; i < heads->len; i++)
        list_sample_stacks(heads->pdata[i], mapping);
}

static void list_marker_stacks(struct session *session, const struct head *head,
                               struct mapping *mapping)
{
    const struct content_hash *stacks = head->marker_stacks.data;

    for (guint i = 0; i < head->profile->markers->len; i++) {
        uint32_t *node = &g_array_index(head->profile->markers, struct marker, i).node;

        if (*node == NO_NODE)
            continue;
        if (*node > head->marker_stacks.size / sizeof *stacks)
            session_damaged(session, "a marker's stack is missing");
        else
            map_later(mapping, &stacks[*node - 1], node, 1);
    }
}

static void complete(struct visiting *visiting, const char *span, const GPtrArray *heads)
{
    struct session *session = &visiting->inquiry->session;
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct content_hash));
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    struct mapping mapping = {stacks, spans};
    bool with_samples = visiting->visit.parts & PARTS_SAMPLES;

    if (with_samples)
        load_samples(visiting, span, heads, &mapping);
    for (guint i = 0; i < heads->len; i++) {
        const struct head *head = heads->pdata[i];

        if (with_samples && head->awaited)
            session_fail(session, ERROR_UNAVAILABLE, PROFILES_CHANGED);
        list_marker_stacks(session, head, &mapping);
    }
    map_now(visiting, &mapping);
}

static void visit_page(struct visiting *visiting, int64_t first_ns, int64_t last_ns)
{
    struct session *session = &visiting->inquiry->session;
    const struct visit *visit = &visiting->visit;
    g_autofree char *span =
        scope_range(session, &(struct selection){.from_ns = first_ns, .until_ns = last_ns + 1});
    g_autofree char *columns = head_columns(visit->parts);
    g_autoptr(GPtrArray) heads = g_ptr_array_new_with_free_func(head_free);
    g_auto(Rows) rows = rows_ask(session,
                                 "SELECT %s FROM profiles PREWHERE %s AND %s "
                                 "ORDER BY start_ns DESC, stamp DESC, key",
                                 columns, span, visiting->condition);

    while (rows_next(&rows)) {
        struct head *head = head_take(visiting->inquiry, &rows.cursor, visiting->selection, visit);

        if (head)
            g_ptr_array_add(heads, head);
    }
    complete(visiting, span, heads);
    for (guint i = 0; i < heads->len && visiting->left && !session->failure; i++) {
        struct head *head = heads->pdata[i];

        visiting->left--;
        if (!visit->on_profile(&head->profile, visit->context, &visiting->error))
            visiting->left = 0;
    }
}

/* Visits the profiles of the latest moments up to this one. Returns where to go on, or -1. */
static int64_t visit_moments(struct visiting *visiting, int64_t until_ns, size_t limit)
{
    g_auto(Rows) rows =
        rows_ask(&visiting->inquiry->session,
                 "SELECT start_ns, count(), sum(bytes) FROM profiles PREWHERE %s AND "
                 "start_ns <= %" PRId64 " GROUP BY start_ns ORDER BY start_ns DESC "
                 "LIMIT %zu",
                 visiting->condition, until_ns, limit);
    uint64_t profiles = 0;
    uint64_t bytes = 0;
    int64_t last_ns = 0;
    int64_t start_ns = 0;

    for (; visiting->left && rows_next(&rows); limit--) {
        start_ns = (int64_t)take_u64(&rows.cursor);
        last_ns = profiles ? last_ns : start_ns;
        profiles += take_u64(&rows.cursor);
        bytes += take_u64(&rows.cursor);
        if (profiles >= MAX_PAGE_PROFILES || (visiting->visit.parts && bytes >= MAX_PAGE_BYTES) ||
            !rows_next(&rows)) {
            visit_page(visiting, start_ns, last_ns);
            profiles = bytes = 0;
        }
    }
    return limit ? -1 : start_ns - 1;
}

bool inquiry_visit(struct inquiry *inquiry, const struct selection *selection,
                   const struct visit *visit, GError **error)
{
    g_autoptr(Scope) scope = inquiry_scope(inquiry, selection);
    g_auto(Chosen) chosen = census_choose(inquiry, scope, selection);

    if (!chosen.profiles)
        return inquiry_check(inquiry, selection, error);

    g_autofree char *of_heads = head_condition(selection);
    g_autofree char *condition =
        chosen.all_kinds ? g_strdup_printf("series = 0 AND %s%s", scope->counted, of_heads)
                         : g_strdup_printf("series = 0 AND %s%s AND kind IN (%s)", scope->counted,
                                           of_heads, chosen.kinds->str);
    struct visiting visiting = {inquiry,
                                selection,
                                *visit,
                                &chosen,
                                .condition = condition,
                                .left = visit->latest ?: SIZE_MAX};
    size_t limit = MIN(visiting.left, MOMENTS_PER_STATEMENT);

    if (!(visit->parts & PARTS_SAMPLES))
        visiting.visit.parts &= ~PARTS_TIMES;
    for (int64_t until_ns = INT64_MAX; visiting.left && until_ns >= 0;
         limit = MIN(limit * 8, MOMENTS_PER_STATEMENT))
        until_ns = visit_moments(&visiting, until_ns, limit);
    if (!visiting.error)
        return inquiry_check(inquiry, selection, error);
    g_propagate_error(error, visiting.error);
    return false;
}
