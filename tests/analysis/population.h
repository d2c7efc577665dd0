/* Profiles of a program on machines that differ. docs/statistics.md describes the model. */
#ifndef FIELDPROF_TESTS_ANALYSIS_POPULATION_H
#define FIELDPROF_TESTS_ANALYSIS_POPULATION_H

#include "tests/analysis/program.h"

#include <gsl/gsl_rng.h>

#define SAMPLE_NS (10 * NS_PER_MS)
#define FIRST_DAY_NS (20000 * NS_PER_DAY)
#define WINDOW_NS (30 * NS_PER_SECOND)

struct population {
    size_t profiles;
    size_t installs;     /* 1 for a CI machine, whose speed is the mean and whose runs are alike */
    double samples;      /* in the mean profile, with a quick disk */
    double slow_disks;   /* the share of installs */
    bool periodic;       /* windows of 10 to 30 s; otherwise startups */
    uint32_t machines;   /* a seed: equal ones give the same installs */
    const char *version; /* or NULL */
    int64_t day;         /* profiles start during the week from this one */
};

typedef void profile_callback(struct profile **profile, void *context);

/* Each profile has the metric `cpu`, and uses the program's tree. To keep it, set *profile to NULL.
 */
void population_draw(const struct population *population, const struct program *program,
                     gsl_rng *random, profile_callback *on_profile, void *context);

/* The same, kept as a query would keep them. */
struct observations *population_observe(const struct population *population,
                                        const struct program *program, gsl_rng *random);

/* A copy whose weights are the means over all possible machines. */
struct program *population_truth(const struct population *population,
                                 const struct program *program);

gsl_rng *random_new(unsigned long seed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_rng, gsl_rng_free)

#endif
