#include "server/query/overview.h"

#include <string.h>

static const struct metric wall = {.name = "wall", .unit = UNIT_TIME};

struct metric_sums {
    struct metric_overview overview;
    struct counter *triggers;
    uint64_t counted_in; /* the latest tally whose profiles it counted */
};

struct gathering {
    struct overview *overview;
    struct id_index index;
    struct counter *losses;
    uint64_t tallies;
};

static void metric_sums_free(void *data)
{
    struct metric_overview *metric = data;

    g_free(metric->name);
    g_free(metric->unit);
    g_array_unref(metric->triggers);
    g_free(metric);
}

static struct metric_sums *find_sums(struct gathering *gathering, const struct metric *metric)
{
    GPtrArray *metrics = gathering->overview->metrics;
    uint32_t hash = id_index_hash_text(metric->name, id_index_hash_text(metric->unit, 0));

    ID_INDEX_FOR_EACH (row, &gathering->index, hash) {
        struct metric_sums *sums = metrics->pdata[row];

        if (strcmp(sums->overview.name, metric->name) == 0 &&
            strcmp(sums->overview.unit, metric->unit) == 0)
            return sums;
    }

    struct metric_sums *sums = g_new0(struct metric_sums, 1);

    sums->overview = (struct metric_overview){
        .name = g_strdup(metric->name), .unit = g_strdup(metric->unit), .gauge = metric->gauge};
    sums->triggers = counter_new();
    id_index_add(&gathering->index, hash, metrics->len);
    g_ptr_array_add(metrics, sums);
    return sums;
}

static void add_amount(struct gathering *gathering, const struct metric *metric,
                       const struct tally *tally, const char *trigger, int64_t amount)
{
    struct metric_sums *sums = find_sums(gathering, metric);

    if (sums->counted_in != gathering->tallies)
        sums->overview.profiles += tally->profiles;
    sums->counted_in = gathering->tallies;
    sums->overview.total = add_capped(sums->overview.total, amount);
    if (*trigger)
        counter_add(sums->triggers, trigger, amount);
    if (metric->in_wall)
        add_amount(gathering, &wall, tally, trigger, amount);
}

static void gather(const struct tally *tally, void *context)
{
    struct gathering *gathering = context;
    const char *trigger = labels_get(tally->labels, "trigger");

    gathering->tallies++;
    gathering->overview->profiles += tally->profiles;
    for (size_t i = 0; i < tally->metric_count; i++)
        add_amount(gathering, tally->metrics[i], tally, trigger, 0);
    for (size_t i = 0; i < tally->cell_count; i++)
        if (tally->cells[i].metric)
            add_amount(gathering, tally->cells[i].metric, tally, trigger, tally->cells[i].total);
    for (size_t i = 0; i < tally->loss_count; i++)
        counter_add(gathering->losses, tally->losses[i].reason,
                    (int64_t)MIN(tally->losses[i].count, INT64_MAX));
}

static int compare_metrics(const void *left, const void *right)
{
    const struct metric_overview *a = *(const struct metric_overview *const *)left;
    const struct metric_overview *b = *(const struct metric_overview *const *)right;

    return strcmp(a->name, b->name) ?: strcmp(a->unit, b->unit);
}

static void finish_sums(struct metric_sums *sums)
{
    struct metric_overview *metric = &sums->overview;

    metric->triggers = counter_finish(sums->triggers);
    if (!metric->gauge || metric->total == INT64_MAX)
        return;
    metric->total /= metric->profiles;
    for (guint i = 0; i < metric->triggers->len; i++)
        g_array_index(metric->triggers, struct named_count, i).count /= metric->profiles;
}

/* Counts the metrics that `wanted` means, and gives the first. */
static guint find_metric(const GPtrArray *metrics, const char *wanted,
                         const struct metric_overview **first)
{
    guint found = 0;

    for (guint i = metrics->len; i > 0; i--) {
        const struct metric_overview *metric = metrics->pdata[i - 1];

        if (metric_is_selected(&(struct metric){.name = metric->name, .unit = metric->unit},
                               wanted)) {
            *first = metric;
            found++;
        }
    }
    return found;
}

static void qualify_shared_names(GPtrArray *metrics)
{
    bool same_as_previous = false;
    struct metric_overview **all = (struct metric_overview **)metrics->pdata;

    for (guint i = 0; i < metrics->len; i++) {
        struct metric_overview *metric = all[i];
        bool same_as_next = i + 1 < metrics->len && strcmp(all[i + 1]->name, metric->name) == 0;

        if (same_as_previous || same_as_next) {
            g_autofree char *plain = metric->name;

            metric->name = g_strconcat(plain, ":", metric->unit, NULL);
        }
        same_as_previous = same_as_next;
    }
}

static bool refuse_metric(const GPtrArray *metrics, const char *wanted, guint found, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < metrics->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((struct metric_overview *)metrics->pdata[i])->name);
    return refuse(error, ERROR_BAD_INPUT,
                  "the selected profiles have %s \"%.100s\"; ask for one of %.1000s",
                  found ? "several units for the metric" : "no metric", wanted, names->str);
}

static bool choose_metric(struct overview *overview, const char *wanted, GError **error)
{
    static const char *const built_in[] = {"cpu", "blocked", "idle", "wall", "samples", NULL};
    guint found = find_metric(overview->metrics, wanted ?: "cpu", &overview->metric);

    if (!wanted && !found && !find_metric(overview->metrics, "samples", &overview->metric))
        find_metric(overview->metrics, NULL, &overview->metric);
    if (!wanted && found > 1)
        find_metric(overview->metrics, "cpu:" UNIT_TIME, &overview->metric);
    qualify_shared_names(overview->metrics);
    if (wanted &&
        (found > 1 || (!found && overview->metrics->len && !g_strv_contains(built_in, wanted))))
        return refuse_metric(overview->metrics, wanted, found, error);
    if (!overview->metric) {
        overview->metric = &overview->unmeasured;
        overview->unmeasured.name = g_strdup(wanted ?: "cpu");
        overview->unmeasured.unit = g_strcmp0(wanted, "samples") == 0 ? UNIT_COUNT : UNIT_TIME;
        overview->unmeasured.triggers = counter_finish(counter_new());
    }
    if (overview->metric->total == INT64_MAX)
        return refuse(error, ERROR_UNPROCESSABLE, SUM_OVERFLOWS, overview->metric->name);
    return true;
}

struct overview *query_overview(struct snapshot *snapshot, const struct selection *selection,
                                GError **error)
{
    g_autoptr(Overview) overview = g_new0(struct overview, 1);
    struct gathering gathering = {.overview = overview, .losses = counter_new()};
    struct selection every_metric = *selection;

    every_metric.metric = NULL;
    overview->metrics = g_ptr_array_new_with_free_func(metric_sums_free);

    bool gathered =
        snapshot_tally(snapshot, &every_metric, WHOLE_RANGE, "trigger", gather, &gathering, error);

    id_index_clear(&gathering.index);
    overview->losses = counter_finish(gathering.losses);
    for (guint i = 0; i < overview->metrics->len; i++)
        finish_sums(overview->metrics->pdata[i]);
    g_ptr_array_sort(overview->metrics, compare_metrics);
    return gathered && choose_metric(overview, selection->metric, error)
               ? g_steal_pointer(&overview)
               : NULL;
}

void overview_free(struct overview *overview)
{
    if (!overview)
        return;
    g_free(overview->unmeasured.name);
    g_clear_pointer(&overview->unmeasured.triggers, g_array_unref);
    g_ptr_array_unref(overview->metrics);
    g_array_unref(overview->losses);
    g_free(overview);
}

static void count_profiles(const struct tally *tally, void *count)
{
    *(size_t *)count += tally->profiles;
}

bool query_count(struct snapshot *snapshot, const struct selection *selection, size_t *count,
                 GError **error)
{
    *count = 0;
    return snapshot_tally(snapshot, selection, WHOLE_RANGE, NO_LABEL, count_profiles, count, error);
}
