/* A host that does what its arguments say, a step for each: NAME or NAME=NUMBER. Tests look for the
 * names of its functions in the profiles. */
#ifndef FIELDPROF_TESTS_SAMPLER_GUEST_H
#define FIELDPROF_TESTS_SAMPLER_GUEST_H

/* Keeps a function whole, under its own name and on the stack. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

struct step {
    const char *name;
    void (*take)(long number);
};

/* It ends with a NULL name. */
extern const struct step workload_steps[];

/* Uses this much of the calling thread's CPU time. */
void burn(long milliseconds);

#endif
