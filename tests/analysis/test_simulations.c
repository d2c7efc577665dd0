/* Seeded, so each limit is met or missed on every run. The limits leave room for so few trials;
 * bench/analysis measures the rates closely. */
#include "tests/analysis/support.h"
#include "tests/analysis/trials.h"

#include <glob.h>

/* The largest fleets would take minutes there. */
#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

static struct program *program;

static void load_small_program(void)
{
    program = small_program();
}

static void load_firefox(void)
{
    g_autofree char *pattern =
        g_build_filename(g_getenv("FIELDPROF_SAMPLES"), "firefox-startup", "mac00[12]*.gz", NULL);
    g_autoptr(GError) error = NULL;
    glob_t paths;

    ck_assert_int_eq(glob(pattern, 0, NULL, &paths), 0);
    program = program_load(paths.gl_pathv, &error);
    globfree(&paths);
    assert_ok(program, error);
}

static struct experiment experiment_of(size_t trials, size_t profiles, size_t installs)
{
    struct population side = {.profiles = profiles,
                              .installs = installs,
                              .samples = 300,
                              .slow_disks = installs > 1 ? 0.08 : 0};

    return (struct experiment){program, {side, side}, installs == 1, trials, 1};
}

static const struct {
    size_t profiles;
    size_t installs;
    bool periodic;
    bool same_installs;
} fleets[] = {
    {12, 1, false, true}, {40, 10, false, false}, {90, 45, true, false}, {90, 45, false, true}};

START_TEST(equal_sides_report_nothing_and_intervals_hold_the_truth)
{
    /* Small stacks are cheap. */
    size_t trials = program->stacks->len < 10 ? 300 : 40;
    struct experiment experiment = experiment_of(trials, fleets[_i].profiles, fleets[_i].installs);

    experiment.sides[BASE].periodic = experiment.sides[CANDIDATE].periodic = fleets[_i].periodic;
    experiment.same_installs = fleets[_i].same_installs;
    ck_assert_double_le(rate_percent(try_calibration(&experiment, 1).reported), 5);

    struct calibration slower = try_calibration(&experiment, 1.2);

    ck_assert_double_eq_tol(rate_percent(slower.function_covered), 95.5, 3);
}
END_TEST

START_TEST(a_tenth_more_of_one_percent_ranks_first)
{
    struct experiment experiment = experiment_of(10, 10000, 2500);

    ck_assert_uint_ge(try_detection(&experiment, MEASURE_SELF, 0.01, 1.1).first.hits, 9);
}
END_TEST

START_TEST(a_function_that_is_called_more_ranks_first)
{
    struct experiment experiment = experiment_of(20, 400, 100);
    struct detection result = try_detection(&experiment, MEASURE_TOTAL, 0.02, 2);

    ck_assert_double_ge(rate_percent(result.first), 75);
    ck_assert_double_ge(rate_percent(result.alone), 90);
}
END_TEST

START_TEST(moves_and_mixes_are_no_causes)
{
    struct experiment experiment = experiment_of(10, 400, 100);

    ck_assert_double_ge(rate_percent(try_moves(&experiment, 0.02, false)), 90);
    ck_assert_double_ge(rate_percent(try_moves(&experiment, 0.02, true)), 80);
    experiment.sides[CANDIDATE].slow_disks = 0.5;
    ck_assert_double_ge(rate_percent(try_mix(&experiment)), 80);
}
END_TEST

START_TEST(regressions_are_found_and_not_invented)
{
    struct experiment experiment = experiment_of(60, 100, 50);

    experiment.sides[BASE].samples = 100;
    ck_assert_double_le(rate_percent(try_regressions(&experiment, 0.2, 1, false)), 5);
    experiment.trials = 10;
    ck_assert_double_ge(rate_percent(try_regressions(&experiment, 0.1, 4, false)), 90);
    ck_assert_double_ge(rate_percent(try_regressions(&experiment, 0.1, 4, true)), 80);
}
END_TEST

static void observe_in_each(struct profile **profile, void *observations)
{
    for (struct observations **each = observations; *each; each++)
        observations_add(*each, *profile);
}

static double sampled_mean(struct observations *observations, uint32_t node)
{
    struct cohort cohort = observations_cohort(observations);
    double sum = 0;

    for (size_t i = 0; i < cohort.count; i++) {
        for (size_t j = 0; j < cohort.items[i]->sample_count; j++)
            sum += (cohort.items[i]->samples[j].node == node) * cohort.items[i]->samples[j].value;
    }
    return sum / (double)cohort.count;
}

START_TEST(samples_are_thinned_before_profiles_are_dropped)
{
    g_autoptr(gsl_rng) random = random_new(1);
    g_autoptr(Observations) all = observations_new(SIZE_MAX, 1);
    g_autoptr(Observations) thinned = observations_new(2000000, 1);
    g_autoptr(Observations) subset = observations_new(500000, 1);
    uint32_t node = g_array_index(program->stacks, struct program_stack, 1).node;

    population_draw(&(struct population){.profiles = 1000, .installs = 1000, .samples = 1000},
                    program, random, observe_in_each,
                    (struct observations *[]){all, thinned, subset, NULL});
    ck_assert_double_eq_tol(sampled_mean(thinned, node) / sampled_mean(all, node), 1, 0.01);
    ck_assert_double_eq_tol(sampled_mean(subset, node) / sampled_mean(all, node), 1, 0.1);
    ck_assert_uint_eq(thinned->occurrences->len, 1000);
    ck_assert_uint_le(thinned->bytes, 2000000);
    ck_assert_uint_lt(subset->occurrences->len, 1000);
    ck_assert_uint_le(subset->bytes, 500000);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("simulations");
    TCase *small = suite_add_case(suite, "a small program");
    TCase *firefox = suite_add_sample_case(suite, "Firefox's stacks");

    tcase_add_checked_fixture(small, load_small_program, NULL);
    tcase_add_loop_test(small, equal_sides_report_nothing_and_intervals_hold_the_truth, 0,
                        G_N_ELEMENTS(fleets));
    tcase_add_test(small, regressions_are_found_and_not_invented);
    tcase_add_test(small, samples_are_thinned_before_profiles_are_dropped);
    if (!firefox)
        return suite;
    tcase_add_checked_fixture(firefox, load_firefox, NULL);
    tcase_add_loop_test(firefox, equal_sides_report_nothing_and_intervals_hold_the_truth, 0,
                        G_N_ELEMENTS(fleets));
    if (!IS_SANITIZED)
        tcase_add_test(firefox, a_tenth_more_of_one_percent_ranks_first);
    tcase_add_test(firefox, a_function_that_is_called_more_ranks_first);
    tcase_add_test(firefox, moves_and_mixes_are_no_causes);
    return suite;
}
