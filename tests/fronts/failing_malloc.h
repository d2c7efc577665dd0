/* What a test and the preloaded allocator share, through a file in the working directory. */
#ifndef FIELDPROF_TESTS_FRONTS_FAILING_MALLOC_H
#define FIELDPROF_TESTS_FRONTS_FAILING_MALLOC_H

#include <stdatomic.h>
#include <stdbool.h>

#define MALLOC_PLAN_FILE "malloc-plan"

/* Calls count from 1, so all zeros fails none. */
struct malloc_plan {
    atomic_long calls;
    atomic_long first_failure;
    atomic_long last_failure;
};

#endif
