#include "server/analysis/peers.h"

#include "server/analysis/causes.h"
#include "server/analysis/statistics.h"

#include <math.h>
#include <string.h>

/* The subject is the last occurrence, and the last cell. */
struct lineup {
    struct cohort all;
    size_t peer_count;
    double quantum;
    double *exposures; /* by cell, in windows as long as the subject's */
    double *sums;      /* by cell */
};

struct verdict {
    double value;
    double typical;
    double odds;
};

/* Judges the sums, and sets them back to zero. */
static struct verdict judge_sums(const struct lineup *lineup)
{
    struct verdict verdict = {.value = lineup->sums[lineup->peer_count], .odds = 1};

    if (verdict.value > 0 && lineup->peer_count > 0) {
        for (size_t i = 0; i < lineup->peer_count; i++)
            lineup->sums[i] /= lineup->exposures[i];

        struct norm norm = norm_of(lineup->sums, lineup->peer_count, lineup->quantum);

        verdict.typical = norm.median;
        if (lineup->peer_count >= FEWEST_PEERS)
            verdict.odds = norm_odds(&norm, verdict.value, 1);
    }
    memset(lineup->sums, 0, lineup->all.count * sizeof *lineup->sums);
    return verdict;
}

static struct difference judge_whole(const struct lineup *lineup)
{
    for (size_t i = 0; i < lineup->all.count; i++)
        lineup->sums[i] = lineup->all.items[i]->total;

    struct verdict verdict = judge_sums(lineup);

    return (struct difference){
        .kind = verdict.odds <= FALSE_REPORT_ODDS / 2 ? CHANGE_CAUSE : CHANGE_NONE,
        .measure = MEASURE_TOTAL,
        .value = verdict.value,
        .typical = verdict.typical,
    };
}

static struct call_means *self_means(const struct sample_table *table, const struct lineup *lineup)
{
    g_autofree struct call_means *weights = g_new0(struct call_means, lineup->all.count);

    for (size_t i = 0; i < lineup->peer_count; i++)
        weights[i].of[BASE] = 1 / lineup->exposures[i] / (double)lineup->peer_count;
    weights[lineup->peer_count].of[CANDIDATE] = 1;
    return table_self_means(table, weights);
}

struct case_file {
    uint32_t frame;
    struct verdict of[MEASURES];
    double explained[MEASURES];
    bool significant[MEASURES];
};

/* One for each function of the subject. */
static GArray *open_cases(const struct sample_table *table, const struct lineup *lineup,
                          const struct call_means *self)
{
    GArray *cases = g_array_new(false, false, sizeof(struct case_file));
    g_autofree struct call_means *totals = table_total_means(table, self);
    g_autofree bool *present = g_new0(bool, table->frame_count + 1);

    for (uint32_t call = 1; call < table->call_count; call++)
        present[table->calls[call].frame] |= totals[call].of[CANDIDATE] > 0;
    for (uint32_t frame = 0; frame < table->frame_count; frame++) {
        struct case_file file = {.frame = frame};

        if (!present[frame] || !table_has_function(table, frame))
            continue;
        for (int measure = 0; measure < MEASURES; measure++) {
            table_sum_function(table, frame, measure, lineup->sums);
            file.of[measure] = judge_sums(lineup);
        }
        g_array_append_val(cases, file);
    }
    return cases;
}

static void find_causes(const struct sample_table *table, struct call_means *self, GArray *cases)
{
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(struct suspect));
    g_autoptr(GPtrArray) results = g_ptr_array_new();

    for (guint i = 0; i < cases->len; i++) {
        struct case_file *file = &g_array_index(cases, struct case_file, i);

        for (int measure = 0; measure < MEASURES; measure++) {
            const struct verdict *verdict = &file->of[measure];
            struct suspect suspect = {file->frame, measure, verdict->value - verdict->typical,
                                      .margin = INFINITY};

            /* A function's two measures are too much alike to count as two tests. */
            file->significant[measure] = verdict->odds <= FALSE_REPORT_ODDS / cases->len;
            if (file->significant[measure]) {
                g_array_append_val(suspects, suspect);
                g_ptr_array_add(results, &file->explained[measure]);
            }
        }
    }
    causes_find(table, self, suspects);
    for (guint i = 0; i < suspects->len; i++)
        *(double *)results->pdata[i] = g_array_index(suspects, struct suspect, i).explained;
}

static struct difference close_case(const struct case_file *file, const char *name)
{
    struct difference difference = {.name = name, .kind = CHANGE_NONE, .measure = MEASURE_SELF};

    if (file->explained[MEASURE_SELF] > 0 || file->explained[MEASURE_TOTAL] > 0) {
        difference.kind = CHANGE_CAUSE;
        difference.measure = file->explained[MEASURE_TOTAL] > 0 ? MEASURE_TOTAL : MEASURE_SELF;
    } else if (file->significant[MEASURE_SELF] || file->significant[MEASURE_TOTAL]) {
        difference.kind = CHANGE_INHERITED;
        difference.measure = file->significant[MEASURE_TOTAL] ? MEASURE_TOTAL : MEASURE_SELF;
    }
    difference.value = file->of[difference.measure].value;
    difference.typical = file->of[difference.measure].typical;
    difference.rank = difference.value - difference.typical;
    if (difference.kind == CHANGE_INHERITED)
        difference.rank /= sqrt(difference.value);
    return difference;
}

static int by_importance(const void *left, const void *right)
{
    const struct difference *a = left;
    const struct difference *b = right;

    return COMPARE(a->kind, b->kind) ?: COMPARE(b->rank, a->rank) ?: strcmp(a->name, b->name);
}

static GArray *list_differences(const struct call_tree *tree, const struct lineup *lineup)
{
    g_autoptr(SampleTable) table = sample_table_new(tree, NULL, lineup->all, NULL);
    g_autofree struct call_means *self = self_means(table, lineup);
    g_autoptr(GArray) cases = open_cases(table, lineup, self);
    GArray *differences = g_array_new(false, false, sizeof(struct difference));

    find_causes(table, self, cases);
    for (guint i = 0; i < cases->len && lineup->peer_count > 0; i++) {
        const struct case_file *file = &g_array_index(cases, struct case_file, i);
        struct difference difference = close_case(file, tree->frames[file->frame].name);

        if (difference.rank > 0)
            g_array_append_val(differences, difference);
    }
    g_array_sort(differences, by_importance);
    return differences;
}

GArray *peers_compare(const struct call_tree *tree, struct occurrence *subject, struct cohort peers,
                      struct difference *whole)
{
    g_autofree struct occurrence **all = g_new(struct occurrence *, peers.count + 1);
    g_autofree double *exposures = g_new0(double, peers.count + 1);
    g_autofree double *sums = g_new0(double, peers.count + 1);
    struct lineup lineup = {{all, peers.count + 1},
                            peers.count,
                            fmax(subject->quantum, cohort_quantum(peers)),
                            exposures,
                            sums};

    for (size_t i = 0; i <= peers.count; i++) {
        all[i] = i < peers.count ? peers.items[i] : subject;
        exposures[i] = occurrence_exposure(all[i], (double)subject->duration_ns);
    }
    *whole = judge_whole(&lineup);
    return list_differences(tree, &lineup);
}
