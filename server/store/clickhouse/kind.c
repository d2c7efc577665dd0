#include "server/store/clickhouse/kind.h"

#include "server/store/clickhouse/wire.h"
#include "server/store/intern.h"
#include "server/store/rollup_labels.h"

/* Keeps series apart from 0, the head's, and makes every literal of one a UInt64. */
#define SERIES_MARK (UINT64_C(1) << 63)

static void take_labels(struct cursor *cursor, struct labels *labels)
{
    struct blob packed = take_string(cursor);

    labels_unpack(labels, packed.data, packed.size);
}

static void take_lists(struct cursor *cursor, struct kind *kind)
{
    kind->label_set_count = take_count(cursor);
    kind->label_sets = g_new0(struct labels, kind->label_set_count + 1);
    for (size_t i = 0; i < kind->label_set_count; i++)
        take_labels(cursor, &kind->label_sets[i]);
    kind->metric_count = take_count(cursor);
    kind->metrics = g_new0(struct metric, kind->metric_count + 1);
    for (size_t i = 0; i < kind->metric_count; i++) {
        kind->metrics[i].name = take_text(cursor);
        kind->metrics[i].unit = take_text(cursor);
        kind->metrics[i].gauge = take_number(cursor);
        kind->metrics[i].in_wall = take_number(cursor);
    }
    kind->cell_count = take_count(cursor);
    kind->cells = g_new(struct kind_cell, kind->cell_count);
    for (size_t i = 0; i < kind->cell_count; i++) {
        kind->cells[i].labels = &kind->label_sets[take_index(cursor, kind->label_set_count)];

        size_t metric = take_index(cursor, kind->metric_count + 1);

        kind->cells[i].metric = metric ? &kind->metrics[metric - 1] : NULL;
        kind->cells[i].series = take_u64(cursor);
        kind->cells[i].detail = take_u64(cursor);
    }
    kind->loss_count = take_count(cursor);
    kind->losses = g_new(const char *, kind->loss_count);
    for (size_t i = 0; i < kind->loss_count; i++)
        kind->losses[i] = take_text(cursor);
}

struct kind *kind_unpack(const struct content_hash *hash, struct blob packed)
{
    g_autoptr(Kind) kind = g_new0(struct kind, 1);

    kind->hash = *hash;
    kind->packed = g_bytes_new(packed.data, packed.size);

    struct cursor cursor =
        cursor_over((struct blob){g_bytes_get_data(kind->packed, NULL) ?: "", packed.size});

    kind->fleet_scale = take_real(&cursor);
    take_labels(&cursor, &kind->labels);
    take_lists(&cursor, kind);
    return cursor.broken ? NULL : g_steal_pointer(&kind);
}

void kind_free(struct kind *kind)
{
    for (size_t i = 0; i < kind->label_set_count; i++)
        labels_clear(&kind->label_sets[i]);
    labels_clear(&kind->labels);
    g_free(kind->label_sets);
    g_free(kind->metrics);
    g_free(kind->cells);
    g_free(kind->losses);
    g_bytes_unref(kind->packed);
    g_free(kind);
}

/* A column, or a thread. Sorted, those of one label set and of one cell lie together. */
struct member {
    const struct labels *labels;
    uint32_t metric; /* plus one; 0 for a thread */
    uint32_t index;  /* of the column or the thread */
    bool has_cell;
    int64_t total;
};

static int compare_labels(const struct labels *a, const struct labels *b)
{
    for (size_t i = 0; a != b && i < MIN(a->count, b->count); i++) {
        int order = strcmp(a->items[i].name, b->items[i].name)
                        ?: strcmp(a->items[i].value, b->items[i].value);

        if (order)
            return order;
    }
    return (int)a->count - (int)b->count;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return compare_labels(a->labels, b->labels) ?: (int)a->metric - (int)b->metric;
}

static GArray *sorted_members(const struct profile *profile)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(struct member));
    g_autofree bool *sampled = g_new0(bool, profile->threads->len + 1);

    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        sampled[lane->thread] = true;
        for (size_t j = 0; j < lane->column_count; j++) {
            struct member column = {&lane->labels, lane->columns[j].metric + 1, members->len, true,
                                    lane->columns[j].total};

            g_array_append_val(members, column);
        }
    }
    for (guint i = 0; i < profile->threads->len; i++) {
        struct member thread = {&g_array_index(profile->threads, struct thread, i).labels, 0, i,
                                !sampled[i], 0};

        g_array_append_val(members, thread);
    }
    g_array_sort(members, compare_members);
    return members;
}

struct packing {
    const struct profile *profile;
    const struct secret *secret;
    struct labels labels;
    struct content_hash labels_hash;
    GString *scratch;
    GString *label_sets;
    GString *cells;
    uint32_t label_set_count;
    uint32_t cell_count;
};

static void put_labels(GString *bytes, const struct labels *labels, GString *scratch)
{
    labels_pack(labels, g_string_truncate(scratch, 0));
    put_string(bytes, scratch->str, scratch->len);
}

/* Completes the scratch, which holds labels, and puts its hash. */
static void put_series(struct packing *packing, const struct member *member)
{
    GString *key = g_string_append_c(packing->scratch, '\0');
    uint64_t id = 0;

    put_real(key, profile_fleet_scale(packing->profile));
    if (member->metric)
        put_metric(key,
                   &g_array_index(packing->profile->metrics, struct metric, member->metric - 1));

    struct content_hash hash = content_hash_of(packing->secret, CONTENT_LABELS, key->str, key->len);

    memcpy(&id, hash.bytes + sizeof hash - sizeof id, sizeof id);
    id |= SERIES_MARK;
    g_string_append_len(packing->cells, (const char *)&id, sizeof id);
}

static void put_rollup_labels(GString *key, const struct labels *labels, const struct labels *over)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (is_rollup_label(labels->items[i].name) && !*labels_get(over, labels->items[i].name)) {
            put_text(key, labels->items[i].name);
            put_text(key, labels->items[i].value);
        }
    }
}

static void put_cell(struct packing *packing, const struct member *member)
{
    GString *key = g_string_truncate(packing->scratch, 0);

    packing->cell_count++;
    put_number(packing->cells, packing->label_set_count - 1);
    put_number(packing->cells, member->metric);
    put_rollup_labels(key, &packing->labels, member->labels);
    put_rollup_labels(key, member->labels, &(struct labels){0});
    put_series(packing, member);
    g_string_truncate(key, 0);
    g_string_append_len(key, (const char *)&packing->labels_hash, sizeof packing->labels_hash);
    labels_pack(member->labels, key);
    put_series(packing, member);
}

static void place_members(struct packing *packing, struct placement *placement)
{
    const struct profile *profile = packing->profile;
    g_autoptr(GArray) members = sorted_members(profile);
    const struct member *last_cell = NULL;

    placement->thread_label_sets = g_new(uint32_t, profile->threads->len);
    placement->cells = g_new(uint32_t, members->len);
    placement->totals = g_new0(uint64_t, members->len + profile->losses->len + 1);
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = &g_array_index(members, struct member, i);

        if (i == 0 || compare_labels(member[-1].labels, member->labels) != 0) {
            put_labels(packing->label_sets, member->labels, packing->scratch);
            packing->label_set_count++;
        }
        if (member->has_cell && (!last_cell || compare_members(last_cell, member) != 0))
            put_cell(packing, last_cell = member);
        if (member->metric) {
            placement->cells[member->index] = packing->cell_count - 1;
            placement->totals[packing->cell_count - 1] += member->total;
        } else {
            placement->thread_label_sets[member->index] = packing->label_set_count - 1;
        }
    }
}

static void put_list(GString *bytes, size_t count, const GString *items)
{
    put_number(bytes, count);
    g_string_append_len(bytes, items->str, (gssize)items->len);
}

struct kind *kind_of(const struct profile *profile, const struct secret *secret,
                     struct placement *placement)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GString) label_sets = g_string_new(NULL);
    g_autoptr(GString) cells = g_string_new(NULL);
    struct packing packing = {profile, secret, .scratch = scratch, .label_sets = label_sets,
                              .cells = cells};

    labels_merge(&packing.labels, &profile->labels);
    labels_set(&packing.labels, "install", NULL);
    labels_set(&packing.labels, "run", NULL);
    put_real(packed, profile_fleet_scale(profile));
    put_labels(packed, &packing.labels, scratch);
    packing.labels_hash = content_hash_of(secret, CONTENT_LABELS, scratch->str, scratch->len);
    place_members(&packing, placement);
    labels_clear(&packing.labels);
    put_list(packed, packing.label_set_count, label_sets);
    put_number(packed, profile->metrics->len);
    for (guint i = 0; i < profile->metrics->len; i++)
        put_metric(packed, &g_array_index(profile->metrics, struct metric, i));
    put_list(packed, packing.cell_count, cells);
    put_number(packed, profile->losses->len);
    for (guint i = 0; i < profile->losses->len; i++) {
        const struct loss *loss = &g_array_index(profile->losses, struct loss, i);

        put_text(packed, loss->reason);
        placement->totals[packing.cell_count + i] = loss->count;
    }

    struct content_hash hash = content_hash_of(secret, CONTENT_SHAPE, packed->str, packed->len);

    return kind_unpack(&hash, blob_of(packed));
}

void placement_clear(struct placement *placement)
{
    g_free(placement->thread_label_sets);
    g_free(placement->cells);
    g_free(placement->totals);
}

bool choose_profile(struct choice *choice, const struct selection *selection,
                    const struct kind *kind, const char *install, const char *run)
{
    const struct selector *selector = selection->selector;
    bool measured = !selection->metric;

    *choice = (struct choice){.selection = selection};
    for (size_t i = 0; i < kind->metric_count; i++)
        measured |= metric_is_selected(&kind->metrics[i], selection->metric);
    for (size_t i = 0; selector && i < selector->count; i++) {
        const char *name = selector->matchers[i].name;
        const char *value = labels_get(&kind->labels, name);

        if (strcmp(name, "install") == 0)
            value = install;
        if (strcmp(name, "run") == 0)
            value = run;
        choice->rejecting |= (uint64_t)!matcher_matches(&selector->matchers[i], value) << i;
    }
    for (size_t i = 0; measured && i < kind->cell_count; i++)
        if (choose_labels(choice, kind->cells[i].labels))
            return true;
    return measured && kind->cell_count == 0 && !choice->rejecting;
}

bool choose_labels(const struct choice *choice, const struct labels *labels)
{
    const struct selector *selector = choice->selection->selector;

    for (size_t i = 0; selector && i < selector->count; i++) {
        const struct matcher *matcher = &selector->matchers[i];
        const char *own = labels_get(labels, matcher->name);

        /* An install is a property of the profile, whatever a sample says. */
        if (*own && strcmp(matcher->name, "install") != 0 ? !matcher_matches(matcher, own)
                                                          : choice->rejecting >> i & 1)
            return false;
    }
    return true;
}

bool choose_cell(const struct choice *choice, const struct kind_cell *cell)
{
    return (!cell->metric || metric_is_selected(cell->metric, choice->selection->metric)) &&
           choose_labels(choice, cell->labels);
}

bool selects_by_install_or_run(const struct selection *selection)
{
    for (size_t i = 0; selection->selector && i < selection->selector->count; i++)
        if (g_strv_contains((const char *const[]){"install", "run", NULL},
                            selection->selector->matchers[i].name))
            return true;
    return false;
}
