#include "server/analysis/mix.h"

#include "server/analysis/label_counts.h"
#include "server/analysis/statistics.h"

#include <math.h>
#include <string.h>

/* Rarer values are not examined. */
#define LEAST_SHARE 0.01
/* Strata that both sides have must hold this much of each. */
#define LEAST_COVERAGE 0.25

/* These tell what code ran, so a difference that follows them is a real one. */
static const char *const code_labels[] = {"product", "version", "upload_key", NULL};
/* Any other label that parts the sides entirely, such as a commit, names what is compared. */
static const char *const machine_labels[] = {"os",      "arch",    "cores", "memory_gb",
                                             "process", "trigger", NULL};

struct strata {
    uint32_t *of; /* by occurrence */
    uint32_t count;
};

static struct estimate estimate_share(struct estimator *whole, const GArray *members)
{
    const struct design *design = whole->design;

    for (guint i = 0; i < members->len; i++) {
        uint32_t member = g_array_index(members, uint32_t, i);

        whole->sums[whole->cells[member]] +=
            occurrence_exposure(design->both.items[member], design->window_ns);
    }
    return estimator_finish(whole, 1);
}

static int by_size(const void *left, const void *right)
{
    const struct mix_shift *a = left;
    const struct mix_shift *b = right;

    return COMPARE(fabs(estimate_delta(&b->share)), fabs(estimate_delta(&a->share)));
}

static GArray *find_shifts(struct estimator *whole, const GPtrArray *labels,
                           const char *const *compared, double odds)
{
    GArray *shifts = g_array_new(false, false, sizeof(struct mix_shift));

    for (guint i = 0; i < labels->len; i++) {
        const struct label_members *entry = labels->pdata[i];

        if (g_strv_contains(code_labels, entry->label.name) ||
            g_strv_contains(compared, entry->label.name))
            continue;

        struct mix_shift shift = {entry->label, estimate_share(whole, entry->members), false};

        if (estimate_odds(&shift.share) <= odds / labels->len)
            g_array_append_val(shifts, shift);
    }
    g_array_sort(shifts, by_size);
    return shifts;
}

/* Splits each stratum by one label. The last stratum takes all that there is no room for. */
static struct strata refine(const struct design *design, const struct strata *coarse,
                            const GPtrArray *labels, const char *name)
{
    struct strata fine = {g_new0(uint32_t, design->both.count), 0};
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < labels->len; i++) {
        const struct label_members *entry = labels->pdata[i];

        for (guint j = 0; strcmp(entry->label.name, name) == 0 && j < entry->members->len; j++)
            fine.of[g_array_index(entry->members, uint32_t, j)] = i + 1;
    }
    for (size_t i = 0; i < design->both.count; i++) {
        gpointer key = GUINT_TO_POINTER(fine.of[i] * MAX_STRATA + coarse->of[i]);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));

        if (!number) {
            number = fine.count = MIN(fine.count + 1, MAX_STRATA);
            g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
        }
        fine.of[i] = number - 1;
    }
    return fine;
}

/* Replaces the strata and their estimator, if the sides still overlap enough. */
static bool adjust_for(const struct design *design, const GPtrArray *labels, const char *name,
                       struct strata *strata, struct estimator **estimator)
{
    struct strata fine = refine(design, strata, labels, name);
    g_autoptr(Estimator) trial = estimator_new(design, fine.of, fine.count);

    if (trial->coverage < LEAST_COVERAGE) {
        g_free(fine.of);
        return false;
    }
    g_free(strata->of);
    *strata = fine;
    g_clear_pointer(estimator, estimator_free);
    *estimator = g_steal_pointer(&trial);
    return true;
}

struct estimator *mix_examine(struct estimator *whole, const char *const *compared, double odds,
                              GArray *shifts)
{
    const struct design *design = whole->design;
    size_t smaller = MIN(design->base_count, design->both.count - design->base_count);
    g_autoptr(GPtrArray) labels =
        cohort_labels(design->both, MAX(FEWEST_UNITS, (size_t)(LEAST_SHARE * (double)smaller)));
    g_autoptr(GArray) found = find_shifts(whole, labels, compared, odds);
    g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
    struct strata strata = {g_new0(uint32_t, design->both.count), 1};
    struct estimator *estimator = NULL;

    for (guint i = 0; i < found->len; i++) {
        struct mix_shift *shift = &g_array_index(found, struct mix_shift, i);
        const struct mix_shift *earlier = g_hash_table_lookup(tried, shift->label.name);

        shift->adjusted = earlier
                              ? earlier->adjusted
                              : adjust_for(design, labels, shift->label.name, &strata, &estimator);
        g_hash_table_insert(tried, shift->label.name, shift);
        if (shift->adjusted || g_strv_contains(machine_labels, shift->label.name))
            g_array_append_val(shifts, *shift);
    }
    g_free(strata.of);
    return estimator;
}
