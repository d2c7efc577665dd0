#include "server/analysis/spread.h"

#include "server/analysis/label_counts.h"
#include "server/analysis/statistics.h"
#include "server/profile/function_name.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

/* The share of outliers that may be there by chance. */
#define FALSE_OUTLIERS 0.05
/* The odds of naming any label by chance. */
#define FALSE_LABEL_ODDS 0.05
/* A label is shared if this many of the outliers have it, and this many times fewer of the rest
 * (in odds). */
#define LEAST_SHARED 0.2
#define LEAST_ODDS_RATIO 3
#define MAX_BINS 40
/* Bins reach this far beyond the 99th percentile; the last takes any longer tail. */
#define TAIL_REACH 2

static void follow_tree(struct probe *probe, const struct call_tree *tree)
{
    guint node = probe->holds->len;
    guint frame = probe->meant->len;

    g_byte_array_set_size(probe->meant, tree->frame_count);
    for (; frame < tree->frame_count; frame++)
        probe->meant->data[frame] = function_is_meant(probe->function, tree->frames[frame].name);
    g_byte_array_set_size(probe->holds, tree->node_count);
    for (; node < tree->node_count; node++) {
        guint8 *holds = probe->holds->data;

        holds[node] = node != ROOT_NODE &&
                      ((probe->measure == MEASURE_TOTAL && holds[tree->nodes[node].parent]) ||
                       probe->meant->data[tree->nodes[node].frame]);
    }
}

void probe_add(struct probe *probe, struct observations *observations,
               const struct profile *profile)
{
    struct occurrence *occurrence = observations_enter(observations, profile);

    if (!occurrence)
        return;
    if (!probe->function) {
        occurrence->watched = occurrence->total;
        return;
    }
    follow_tree(probe, profile->tree);
    for (guint i = 0; i < profile->lanes->len; i++) {
        const struct lane *lane = profile->lanes->pdata[i];

        for (size_t j = 0; j < lane->column_count; j++) {
            int64_t sum = 0;

            for (size_t row = 0; row < lane->count; row++)
                sum += probe->holds->data[lane->nodes[row]] * lane->columns[j].values[row];
            occurrence->watched += sum;
        }
    }
}

/* Sets the odds of those that `members` lists, each against the others of them. */
static void judge_peers(struct cohort cohort, const GArray *members, double *odds)
{
    g_autofree struct occurrence **items = g_new(struct occurrence *, members->len);
    g_autofree double *rates = g_new(double, members->len);
    struct cohort peers = {items, members->len};

    for (guint i = 0; i < members->len; i++)
        items[i] = cohort.items[g_array_index(members, uint32_t, i)];

    double window_ns = cohort_window_ns(peers);

    for (guint i = 0; i < members->len; i++)
        rates[i] = items[i]->watched / occurrence_exposure(items[i], window_ns);

    struct norm norm = norm_of(rates, members->len, cohort_quantum(peers));

    for (guint i = 0; i < members->len; i++) {
        odds[g_array_index(members, uint32_t, i)] =
            members->len < FEWEST_PEERS
                ? 1
                : norm_odds(&norm, items[i]->watched, occurrence_exposure(items[i], window_ns));
    }
}

/* A startup is no peer of a periodic window, so each trigger has its own norm. */
static double *find_odds(struct cohort cohort)
{
    g_autoptr(GHashTable) triggers =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    double *odds = g_new0(double, cohort.count);
    GHashTableIter iterator;
    GArray *members = NULL;

    for (uint32_t i = 0; i < cohort.count; i++) {
        const char *trigger = occurrence_label(cohort.items[i], "trigger");

        members = g_hash_table_lookup(triggers, trigger);
        if (!members) {
            members = g_array_new(false, false, sizeof i);
            g_hash_table_insert(triggers, (gpointer)trigger, members);
        }
        g_array_append_val(members, i);
    }
    g_hash_table_iter_init(&iterator, triggers);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&members))
        judge_peers(cohort, members, odds);
    return odds;
}

/* Benjamini and Hochberg's procedure. The caller frees the result. */
static bool *find_outliers(struct cohort cohort)
{
    g_autofree double *odds = find_odds(cohort);
    g_autofree double *sorted = g_memdup2(odds, cohort.count * sizeof *odds);
    bool *outlying = g_new0(bool, cohort.count);
    size_t rank = cohort.count;

    gsl_sort(sorted, 1, cohort.count);
    while (rank > 0 && sorted[rank - 1] > FALSE_OUTLIERS * (double)rank / (double)cohort.count)
        rank--;
    for (size_t i = 0; rank > 0 && i < cohort.count; i++)
        outlying[i] = odds[i] <= sorted[rank - 1];
    return outlying;
}

/* Profiles, and the installs that they come from, among the rest and among the outliers. */
struct census {
    size_t profiles[2];
    guint installs[2];
};

/* Of those that `members` lists, or of all if that is NULL. */
static struct census take_census(struct cohort cohort, const bool *outlying, const GArray *members)
{
    g_autoptr(GHashTable) all = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) with_outlier = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct census census = {0};

    for (size_t i = 0; i < (members ? members->len : cohort.count); i++) {
        size_t member = members ? g_array_index(members, uint32_t, i) : i;

        census.profiles[outlying[member]]++;
        g_hash_table_add(all, &cohort.items[member]->install);
        if (outlying[member])
            g_hash_table_add(with_outlier, &cohort.items[member]->install);
    }
    census.installs[true] = g_hash_table_size(with_outlier);
    census.installs[false] = g_hash_table_size(all) - census.installs[true];
    return census;
}

static size_t count_outliers(const bool *outlying, const GArray *members)
{
    size_t count = 0;

    for (guint i = 0; i < members->len; i++)
        count += outlying[g_array_index(members, uint32_t, i)];
    return count;
}

/* Fisher's exact test. One odd machine's many profiles are no evidence about its labels, so it
 * counts installs, unless the label varies within them. */
static double label_odds(const struct census *all, const struct census *with, bool by_install)
{
    if (by_install) {
        return gsl_cdf_hypergeometric_Q(with->installs[true] - 1, all->installs[true],
                                        all->installs[false],
                                        with->installs[true] + with->installs[false]);
    }
    return gsl_cdf_hypergeometric_Q(with->profiles[true] - 1, all->profiles[true],
                                    all->profiles[false],
                                    with->profiles[true] + with->profiles[false]);
}

static int by_strength(const void *left, const void *right)
{
    const struct shared_label *a = left;
    const struct shared_label *b = right;

    return COMPARE(b->of_outliers - b->of_rest, a->of_outliers - a->of_rest);
}

static void find_shared_labels(struct spread *spread, struct cohort cohort, const bool *outlying)
{
    struct census all = take_census(cohort, outlying, NULL);
    size_t fewest = MAX(2, (size_t)ceil(LEAST_SHARED * (double)all.profiles[true]));
    g_autoptr(GPtrArray) labels = cohort_labels(cohort, fewest);
    bool by_install = all.installs[true] + all.installs[false] >= FEWEST_PEERS;

    for (guint i = 0; i < labels->len; i++) {
        const struct label_members *entry = labels->pdata[i];
        size_t outliers = count_outliers(outlying, entry->members);
        struct shared_label shared = {
            .label = entry->label,
            .of_outliers = (double)outliers / (double)all.profiles[true],
            .of_rest = (double)(entry->members->len - outliers) / (double)all.profiles[false],
        };

        if (outliers < fewest || shared.of_outliers * (1 - shared.of_rest) <=
                                     LEAST_ODDS_RATIO * shared.of_rest * (1 - shared.of_outliers))
            continue;

        struct census with = take_census(cohort, outlying, entry->members);

        shared.odds = label_odds(&all, &with, by_install);
        if (shared.odds <= FALSE_LABEL_ODDS / labels->len)
            g_array_append_val(spread->shared_labels, shared);
    }
    g_array_sort(spread->shared_labels, by_strength);
}

/* Widths are whole samples, or some bins would hold more possible values than others. */
static void fill_histogram(struct spread *spread, struct cohort cohort, const bool *outlying)
{
    double quantum = round(cohort_quantum(cohort));
    double from = floor(spread->sorted[0] / quantum) * quantum;
    double max = spread->sorted[spread->count - 1];
    double reach = fmin(max, TAIL_REACH * percentile(spread->sorted, spread->count, 0.99)) - from;
    double wanted = fmin(MAX_BINS, ceil(2 * sqrt((double)spread->count)));
    double width = (floor(reach / wanted / quantum) + 1) * quantum;
    guint count = (guint)(reach / width) + 1;

    count += max >= from + count * width;
    for (guint i = 0; i < count; i++) {
        struct bin bin = {.from = from + i * width, .until = from + (i + 1) * width};

        if (i + 1 == count && bin.until <= max)
            bin.until = max + quantum;
        g_array_append_val(spread->histogram, bin);
    }
    for (size_t i = 0; i < cohort.count; i++) {
        guint place = (guint)fmin((cohort.items[i]->watched - from) / width, count - 1);
        struct bin *bin = &g_array_index(spread->histogram, struct bin, place);

        bin->profiles++;
        bin->outliers += outlying[i];
    }
}

static int largest_first(const void *left, const void *right)
{
    return COMPARE((*(struct occurrence *const *)right)->watched,
                   (*(struct occurrence *const *)left)->watched);
}

struct spread *spread_new(struct cohort cohort)
{
    struct spread *spread = g_new0(struct spread, 1);

    spread->count = cohort.count;
    spread->enough_data = cohort.count >= FEWEST_PEERS;
    spread->histogram = g_array_new(false, false, sizeof(struct bin));
    spread->outliers = g_ptr_array_new();
    spread->shared_labels = g_array_new(false, false, sizeof(struct shared_label));
    if (cohort.count == 0)
        return spread;

    g_autofree bool *outlying = find_outliers(cohort);

    spread->sorted = g_new(double, cohort.count);
    for (size_t i = 0; i < cohort.count; i++) {
        spread->sorted[i] = cohort.items[i]->watched;
        spread->present += spread->sorted[i] > 0;
        if (outlying[i])
            g_ptr_array_add(spread->outliers, cohort.items[i]);
    }
    gsl_sort(spread->sorted, 1, cohort.count);
    spread->mean = gsl_stats_mean(spread->sorted, 1, cohort.count);
    g_ptr_array_sort(spread->outliers, largest_first);
    fill_histogram(spread, cohort, outlying);
    if (spread->outliers->len > 0)
        find_shared_labels(spread, cohort, outlying);
    return spread;
}

void spread_free(struct spread *spread)
{
    g_free(spread->sorted);
    g_array_unref(spread->histogram);
    g_ptr_array_unref(spread->outliers);
    g_array_unref(spread->shared_labels);
    g_free(spread);
}
