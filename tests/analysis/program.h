/* A program as simulations see it: real stacks, each with its true share of the time. */
#ifndef FIELDPROF_TESTS_ANALYSIS_PROGRAM_H
#define FIELDPROF_TESTS_ANALYSIS_PROGRAM_H

#include "server/analysis/sample_table.h"

/* Parts of the call tree that one install or run uses more than another. */
#define ACTIVITIES 32

struct program_stack {
    uint32_t node;
    uint32_t activity;
    double weight; /* all add up to 1, until the program is changed */
};

struct program {
    struct call_tree *tree; /* a frame per name; shared with copies */
    GArray *stacks;         /* struct program_stack */
};

/* From the `samples` of importable files, whose paths end with NULL. */
struct program *program_load(char *const *paths, GError **error);
struct program *program_copy(const struct program *program);
void program_free(struct program *program);

typedef struct program Program;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

bool stack_has(const struct call_tree *tree, uint32_t node, uint32_t frame, enum measure measure);

struct function_shares {
    double of[MEASURES];
};

/* By frame. The caller frees the result. */
struct function_shares *program_shares(const struct program *program);

void program_scale(struct program *program, uint32_t frame, enum measure measure, double factor);

/* Calls the function `name` from now on, or if that is NULL inlines it into its callers. */
void program_rewrite(struct program *program, uint32_t frame, const char *name);

#endif
