/* Measures how often the analyses are right, on the stacks of any importable files. */
#include "tests/analysis/trials.h"

#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                      \
    "usage: simulate dozens|hundreds|thousands|detection|moves|regressions TRIALS SEED FILE..."

#define FLEET(profile_count, install_count)                                                        \
    {                                                                                              \
        .profiles = (profile_count), .installs = (install_count), .samples = 300,                  \
        .slow_disks = 0.08                                                                         \
    }
#define WINDOWS(profile_count, install_count)                                                      \
    {                                                                                              \
        .profiles = (profile_count), .installs = (install_count), .samples = 300,                  \
        .slow_disks = 0.08, .periodic = true                                                       \
    }
#define CI(runs)                                                                                   \
    {                                                                                              \
        .profiles = (runs), .installs = 1, .samples = 100                                          \
    }

/* Large fleets get a quarter of the trials. */
#define LARGE_FLEET 5000

struct setting {
    const char *name;
    struct population sides[SIDES];
    bool same_installs;
};

static const struct setting large = {
    "10,000 of 2,500 installs", {FLEET(10000, 2500), FLEET(10000, 2500)}, false};
static const struct setting medium = {
    "400 of 100 installs", {FLEET(400, 100), FLEET(400, 100)}, false};
static const struct setting medium_paired = {
    "400 of the same 100", {FLEET(400, 100), FLEET(400, 100)}, true};
static const struct setting windows = {
    "400 windows of 100 installs", {WINDOWS(400, 100), WINDOWS(400, 100)}, false};
static const struct setting uneven = {
    "2,000 of 500 against 40 of 10", {FLEET(2000, 500), FLEET(40, 10)}, false};
static const struct setting small = {"40 of 10 installs", {FLEET(40, 10), FLEET(40, 10)}, false};
static const struct setting least = {"12 of 3 installs", {FLEET(12, 3), FLEET(12, 3)}, false};
static const struct setting dozen = {"12 runs of one machine", {CI(12), CI(12)}, true};
static const struct setting three = {"3 runs of one machine", {CI(3), CI(3)}, true};

/* Names the setting at the start of a line. */
static struct experiment begin(struct experiment experiment, const struct setting *setting)
{
    experiment.sides[BASE] = setting->sides[BASE];
    experiment.sides[CANDIDATE] = setting->sides[CANDIDATE];
    experiment.same_installs = setting->same_installs;
    if (setting->sides[BASE].profiles > LARGE_FLEET)
        experiment.trials = MAX(1, experiment.trials / 4);
    printf("%-36s %5zu trials", setting->name, experiment.trials);
    return experiment;
}

/* The settings end with NULL. */
static void calibrate(struct experiment common, const struct setting *const *settings)
{
    for (; *settings; settings++) {
        struct experiment experiment = begin(common, *settings);
        struct calibration equal = try_calibration(&experiment, 1);

        experiment.seed++;

        struct calibration slower = try_calibration(&experiment, 1.2);

        printf("  false reports %4.1f%%  covered: total %5.1f%%, functions %5.1f%%;  if 20%% "
               "slower: %5.1f%%, %5.1f%%\n",
               rate_percent(equal.reported), rate_percent(equal.total_covered),
               rate_percent(equal.function_covered), rate_percent(slower.total_covered),
               rate_percent(slower.function_covered));
    }
}

static void dozens(struct experiment common)
{
    calibrate(common, (const struct setting *[]){&three, &dozen, &least, &small, &uneven, NULL});
}

static void hundreds(struct experiment common)
{
    calibrate(common, (const struct setting *[]){&medium, &windows, &medium_paired, NULL});
}

static void thousands(struct experiment common)
{
    calibrate(common, (const struct setting *[]){&large, NULL});
}

static void detect(struct experiment common, const struct setting *setting, enum measure measure,
                   double share, double factor)
{
    struct experiment experiment = begin(common, setting);
    struct detection result = try_detection(&experiment, measure, share, factor);

    printf("  %-5s %g%% to %g%%: first %5.1f%%, and significant %5.1f%%; no other cause %5.1f%%\n",
           measure == MEASURE_SELF ? "self" : "total", 100 * share, 100 * share * factor,
           rate_percent(result.first), rate_percent(result.significant),
           rate_percent(result.alone));
}

static void detection(struct experiment common)
{
    for (int measure = 0; measure < MEASURES; measure++)
        detect(common, &large, measure, 0.01, 1.1);
    for (int measure = 0; measure < MEASURES; measure++)
        detect(common, &medium, measure, 0.01, 2);
}

static void moves(struct experiment common)
{
    struct experiment experiment = begin(common, &medium);

    printf("  renamed %5.1f%%", rate_percent(try_moves(&experiment, 0.02, false)));
    printf("  inlined %5.1f%%", rate_percent(try_moves(&experiment, 0.02, true)));
    experiment.sides[CANDIDATE].slow_disks = 0.5;
    printf("  slow disks from 8%% to 50%% %5.1f%%\n", rate_percent(try_mix(&experiment)));
}

static void regressions(struct experiment common)
{
    const struct setting *settings[] = {&medium, &medium_paired};

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        struct experiment experiment = begin(common, settings[i]);

        printf("  false reports %4.1f%%",
               rate_percent(try_regressions(&experiment, 0.01, 1, false)));
        printf("  1%% to 2%%: version %5.1f%%",
               rate_percent(try_regressions(&experiment, 0.01, 2, false)));
        printf(", step %5.1f%%\n", rate_percent(try_regressions(&experiment, 0.01, 2, true)));
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(struct experiment common);
    } parts[] = {{"dozens", dozens},       {"hundreds", hundreds}, {"thousands", thousands},
                 {"detection", detection}, {"moves", moves},       {"regressions", regressions}};
    g_autoptr(GError) error = NULL;
    g_autoptr(Program) program = argc > 4 ? program_load(argv + 4, &error) : NULL;

    setlinebuf(stdout);
    for (size_t i = 0; program && i < G_N_ELEMENTS(parts); i++) {
        if (g_str_equal(argv[1], parts[i].name)) {
            parts[i].run((struct experiment){.program = program,
                                             .trials = strtoul(argv[2], NULL, 10),
                                             .seed = strtoul(argv[3], NULL, 10)});
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "%s\n", error ? error->message : USAGE);
    return EXIT_FAILURE;
}
