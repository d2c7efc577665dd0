/* The quick ways through many samples, against the plain ones. */
#include "server/analysis/steps.h"
#include "tests/analysis/support.h"

#include <math.h>

#define FRAMES 200
#define NODES 3000
#define OCCURRENCES 100
#define CELLS 7
#define MOST_SAMPLES 60

static struct call_tree *tree;
static struct occurrence occurrences[OCCURRENCES];
static struct sample samples[OCCURRENCES][MOST_SAMPLES];
static struct occurrence *items[OCCURRENCES];
static const struct cohort cohort = {items, OCCURRENCES};

/* Stacks are recursive, most nodes have no sample, and pairs of occurrences share a moment. */
static void draw_cohort(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);

    tree = call_tree_new();
    while (tree->node_count < NODES) {
        g_autofree char *name = g_strdup_printf("f%d", g_rand_int_range(random, 0, FRAMES));

        call_tree_named_child(tree, g_rand_int_range(random, 0, (gint32)tree->node_count), name);
    }
    for (int i = 0; i < OCCURRENCES; i++) {
        items[i] = &occurrences[i];
        occurrences[i] = (struct occurrence){
            .quantum = 1,
            .time_ns = i / 2 * NS_PER_SECOND,
            .samples = samples[i],
            .sample_count = g_rand_int_range(random, 0, MOST_SAMPLES),
        };
        for (size_t j = 0; j < occurrences[i].sample_count; j++) {
            samples[i][j] = (struct sample){7 * g_rand_int_range(random, 0, NODES / 7),
                                            (float)g_rand_int_range(random, 1, 4)};
            occurrences[i].total += samples[i][j].value;
        }
    }
}

static double time_in(int occurrence, uint32_t frame, enum measure measure)
{
    double sum = 0;

    for (size_t j = 0; j < occurrences[occurrence].sample_count; j++) {
        const struct sample *sample = &samples[occurrence][j];

        sum += stack_has(tree, sample->node, frame, measure) ? sample->value : 0;
    }
    return sum;
}

START_TEST(a_table_sums_as_walking_the_stacks_does)
{
    uint32_t cells[OCCURRENCES];

    draw_cohort(_i);
    for (int i = 0; i < OCCURRENCES; i++)
        cells[i] = i % CELLS;

    g_autoptr(SampleTable) table = sample_table_new(tree, NULL, cohort, cells);

    for (uint32_t frame = 0; frame < tree->frame_count; frame++) {
        for (int measure = 0; measure < MEASURES; measure++) {
            double sums[CELLS] = {0};
            double expected[CELLS] = {0};

            table_sum_function(table, frame, measure, sums);
            for (int i = 0; i < OCCURRENCES; i++)
                expected[cells[i]] += time_in(i, frame, measure);
            ck_assert_mem_eq(sums, expected, sizeof sums);
        }
    }
}
END_TEST

struct step {
    size_t split;
    double explained;
};

static void try_every_split(const double *values, struct step *best)
{
    double all = 0;
    double mean = 0;
    double before = 0;

    for (int i = 0; i < OCCURRENCES; i++) {
        all += values[i];
        mean += sqrt(values[i]) / OCCURRENCES;
    }
    for (int split = 1; all >= FEWEST_STEP_SAMPLES && split < OCCURRENCES; split++) {
        before += sqrt(values[split - 1]) - mean;

        double explained = before * before * (1.0 / split + 1.0 / (OCCURRENCES - split)) /
                           (all - mean * mean * OCCURRENCES + 1);

        if (split % 2 == 0 && MIN(split, OCCURRENCES - split) >= STEP_MARGIN * OCCURRENCES &&
            explained > best->explained)
            *best = (struct step){split, explained};
    }
}

START_TEST(the_step_is_the_best_of_all_splits)
{
    double values[OCCURRENCES];
    struct step best = {0};

    draw_cohort(_i);
    for (int i = 0; i < OCCURRENCES; i++)
        values[i] = occurrences[i].total;
    try_every_split(values, &best);
    for (uint32_t frame = 0; frame < tree->frame_count; frame++) {
        for (int measure = 0; measure < MEASURES; measure++) {
            for (int i = 0; i < OCCURRENCES; i++)
                values[i] = time_in(i, frame, measure);
            try_every_split(values, &best);
        }
    }
    ck_assert_uint_gt(best.split, 0);
    ck_assert_uint_eq(step_find(tree, cohort, INFINITY), best.split);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("samples");
    TCase *tests = suite_add_case(suite, "samples");

    tcase_add_loop_test(tests, a_table_sums_as_walking_the_stacks_does, 0, 5);
    tcase_add_loop_test(tests, the_step_is_the_best_of_all_splits, 0, 20);
    return suite;
}
