#include "tests/analysis/population.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* Deviations of logarithms. Between installs, the slowest in twenty takes nearly four times as
 * long as the quickest in twenty. */
#define MACHINE_SPEED 0.4
#define MACHINE_HABITS 0.3 /* for each activity */
#define MACHINE_USE 1.0    /* in how many profiles it sends */
#define RUN_SPEED 0.1
#define RUN_HABITS 0.15
#define CI_RUN_SPEED 0.03
#define CI_RUN_HABITS 0.03

/* A slow disk makes every eighth activity this much slower. */
#define SLOW_DISK_FACTOR 5
#define DISK_ACTIVITY_EVERY 8

struct machine {
    double factors[ACTIVITIES];
    bool slow_disk;
};

struct activity {
    GArray *nodes;
    gsl_ran_discrete_t *choice;
    double weight;
};

struct drawing {
    const struct population *population;
    struct call_tree *tree;
    gsl_rng *random;
    struct activity activities[ACTIVITIES];
};

gsl_rng *random_new(unsigned long seed)
{
    gsl_rng *random = gsl_rng_alloc(gsl_rng_taus2);

    gsl_rng_set(random, seed);
    return random;
}

/* Its mean is 1. */
static double draw_factor(gsl_rng *random, double deviation)
{
    return exp(gsl_ran_gaussian_ziggurat(random, deviation) - deviation * deviation / 2);
}

static double disk_factor(uint32_t activity, double slow_share)
{
    return activity % DISK_ACTIVITY_EVERY == 0 ? 1 + (SLOW_DISK_FACTOR - 1) * slow_share : 1;
}

static struct machine *draw_machines(const struct population *population)
{
    g_autoptr(gsl_rng) random = random_new(population->machines);
    struct machine *machines = g_new(struct machine, population->installs);
    bool varied = population->installs > 1;

    for (struct machine *machine = machines; machine < machines + population->installs; machine++) {
        double speed = draw_factor(random, varied * MACHINE_SPEED);

        machine->slow_disk = gsl_rng_uniform(random) < population->slow_disks;
        for (uint32_t i = 0; i < ACTIVITIES; i++) {
            machine->factors[i] = speed * draw_factor(random, varied * MACHINE_HABITS) *
                                  disk_factor(i, machine->slow_disk);
        }
    }
    return machines;
}

static struct activity gather_activity(const struct program *program, uint32_t number)
{
    struct activity activity = {.nodes = g_array_new(false, false, sizeof(uint32_t))};
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(double));

    for (guint i = 0; i < program->stacks->len; i++) {
        const struct program_stack *stack =
            &g_array_index(program->stacks, struct program_stack, i);

        if (stack->activity == number) {
            g_array_append_val(activity.nodes, stack->node);
            g_array_append_val(weights, stack->weight);
            activity.weight += stack->weight;
        }
    }
    if (weights->len > 0)
        activity.choice = gsl_ran_discrete_preproc(weights->len, (double *)weights->data);
    return activity;
}

static void draw_samples(const struct drawing *drawing, const struct machine *machine,
                         struct profile *profile)
{
    const struct population *population = drawing->population;
    bool varied = population->installs > 1;
    uint32_t metric = profile_metric(profile, &(struct metric){"cpu", UNIT_TIME, false, true});
    struct lane *lane =
        profile_lane(profile, profile_add_thread(profile, 1, NULL), NULL, &metric, 1, false);
    double samples = population->samples * (double)profile->duration_ns / WINDOW_NS *
                     draw_factor(drawing->random, varied ? RUN_SPEED : CI_RUN_SPEED);

    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        const struct activity *activity = &drawing->activities[i];
        double mean = samples * activity->weight * machine->factors[i] *
                      draw_factor(drawing->random, varied ? RUN_HABITS : CI_RUN_HABITS);

        for (unsigned left = gsl_ran_poisson(drawing->random, mean); left > 0; left--) {
            size_t stack = gsl_ran_discrete(drawing->random, activity->choice);

            lane_append(lane, g_array_index(activity->nodes, uint32_t, stack), 0,
                        &(int64_t){SAMPLE_NS});
        }
    }
    lane->columns[0].total = (int64_t)lane->count * SAMPLE_NS;
}

static struct profile *draw_profile(const struct drawing *drawing, const struct machine *machines,
                                    size_t install)
{
    const struct population *population = drawing->population;
    gsl_rng *random = drawing->random;
    struct profile *profile = profile_new(drawing->tree);
    g_autofree char *name = g_strdup_printf("%x-%zx", population->machines, install);
    char run[PROFILE_ID_TEXT_SIZE];

    for (size_t i = 0; i < sizeof profile->id.bytes; i++)
        profile->id.bytes[i] = gsl_rng_get(random);
    profile->start_ns = FIRST_DAY_NS + population->day * NS_PER_DAY +
                        (int64_t)gsl_ran_flat(random, 0, 7 * NS_PER_DAY);
    profile->duration_ns = population->periodic
                               ? (int64_t)gsl_ran_flat(random, WINDOW_NS / 3.0, WINDOW_NS)
                               : WINDOW_NS;
    profile->period_ns = SAMPLE_NS;
    labels_set(&profile->labels, "product", "simulated");
    labels_set(&profile->labels, "version", population->version);
    labels_set(&profile->labels, "trigger", population->periodic ? "periodic" : "startup");
    labels_set(&profile->labels, "install", name);
    labels_set(&profile->labels, "run", profile_id_to_text(&profile->id, run));
    labels_set(&profile->labels, "disk", machines[install].slow_disk ? "hdd" : "ssd");
    labels_set(&profile->labels, "arch", install % 3 ? "x86_64" : "aarch64");
    draw_samples(drawing, &machines[install], profile);
    return profile;
}

void population_draw(const struct population *population, const struct program *program,
                     gsl_rng *random, profile_callback *on_profile, void *context)
{
    struct drawing drawing = {.population = population, .tree = program->tree, .random = random};
    g_autofree struct machine *machines = draw_machines(population);
    g_autofree double *uses = g_new(double, population->installs);

    for (size_t i = 0; i < population->installs; i++)
        uses[i] = draw_factor(random, MACHINE_USE);
    for (uint32_t i = 0; i < ACTIVITIES; i++)
        drawing.activities[i] = gather_activity(program, i);

    gsl_ran_discrete_t *by_use = gsl_ran_discrete_preproc(population->installs, uses);

    for (size_t i = 0; i < population->profiles; i++) {
        size_t install = i < population->installs ? i : gsl_ran_discrete(random, by_use);
        g_autoptr(Profile) profile = draw_profile(&drawing, machines, install);

        on_profile(&profile, context);
    }
    gsl_ran_discrete_free(by_use);
    for (uint32_t i = 0; i < ACTIVITIES; i++) {
        g_array_unref(drawing.activities[i].nodes);
        g_clear_pointer(&drawing.activities[i].choice, gsl_ran_discrete_free);
    }
}

static void observe(struct profile **profile, void *observations)
{
    observations_add(observations, *profile);
}

struct observations *population_observe(const struct population *population,
                                        const struct program *program, gsl_rng *random)
{
    struct observations *observations = observations_new(OBSERVATIONS_BUDGET / SIDES, 1);

    population_draw(population, program, random, observe, observations);
    return observations;
}

struct program *population_truth(const struct population *population, const struct program *program)
{
    struct program *truth = program_copy(program);

    for (guint i = 0; i < truth->stacks->len; i++) {
        struct program_stack *stack = &g_array_index(truth->stacks, struct program_stack, i);

        stack->weight *= disk_factor(stack->activity, population->slow_disks);
    }
    return truth;
}
