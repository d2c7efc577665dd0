/* Random profiles, and a plain list of their samples that says what any query must answer. */
#ifndef FIELDPROF_TESTS_STORE_MODEL_H
#define FIELDPROF_TESTS_STORE_MODEL_H

#include "server/store/store.h"

/* The random profiles start within this many days from this moment, 2024-03-01. */
#define MODEL_START_NS (INT64_C(19783) * NS_PER_DAY)
#define MODEL_DAYS 6

struct model {
    GRand *random;
    GPtrArray *profiles; /* struct profile: those that the store must hold */
};

struct model *model_new(uint32_t seed);
void model_free(struct model *model);

typedef struct model Model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* A valid profile with an id, which the model doesn't hold yet. */
struct profile *model_make_profile(struct model *model);

/* Stores this many new profiles in one call, and holds them. */
void model_add(struct model *model, struct store *store, size_t count, uint32_t series_quota);

/* Fills in a random range and metric, and returns the selector, which the caller frees. */
struct selector *model_make_selection(struct model *model, struct selection *selection);

/* Stops holding the selected profiles. */
void model_forget(struct model *model, const struct selection *selection);

/* The selection's sums as sorted lines of "step stack value". */
char *model_sums(const struct model *model, const struct selection *selection, int64_t step_ns);

/* Fails the test unless the store's sums, tallies and visits all agree with the model. */
void assert_store_agrees(const struct model *model, struct store *store,
                         const struct selection *selection, int64_t step_ns);
void assert_store_holds(const struct model *model, struct store *store);

#endif
