/* Puts profiles into fieldprof.db, and reads the replies to questions about them. */
#ifndef FIELDPROF_TESTS_ANALYSIS_SUPPORT_H
#define FIELDPROF_TESTS_ANALYSIS_SUPPORT_H

#include "tests/analysis/population.h"
#include "tests/fronts/support.h"

/* Makes a profile that waits for save_profiles(). `labels` is like "version=1,disk=hdd". `folded`
 * has stacks with their milliseconds of `cpu`, as in "main;draw 30,main 10". A frame with a plus
 * sign has no symbol. */
struct profile *add_profile(const char *labels, const char *folded, ...) G_GNUC_PRINTF(2, 3);

/* The same, this many times. Each is an install of its own, unless the labels name one. */
void add_runs(int count, const char *labels, const char *folded);

void add_population(const struct population *population, const struct program *program,
                    unsigned long seed);

void save_profiles(void);

/* A small program in which `wait_for_disk` is what a slow disk slows. */
struct program *small_program(void);

/* Saves what waits, and runs `fieldprof ARGUMENTS --json`. The reply lasts until the next call. */
const json_t *ask(const char *arguments);

/* The member at a path such as "changes/0/name", which must exist. */
const json_t *at(const json_t *json, const char *path);

/* The row of a list that has this name, or NULL. */
const json_t *row_named(const json_t *reply, const char *list, const char *name);

/* Compares a member with JSON text, in which ' stands for ". */
#define assert_member(json, path, expected) assert_member_at(json, path, expected, __LINE__)
void assert_member_at(const json_t *json, const char *path, const char *expected, int line);

#define assert_near(json, path, expected, tolerance)                                               \
    ck_assert_double_eq_tol(json_number_value(at(json, path)), expected, tolerance)

/* Adds the case only if FIELDPROF_SAMPLES names the public sample files; otherwise NULL. */
TCase *suite_add_sample_case(Suite *suite, const char *name);

#endif
