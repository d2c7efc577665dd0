/* Spends CPU time in the ratio 6:3:1, by its own CPU clock. The argument is a tenth, in ms. */
#include <stdlib.h>

#include "client/base/clock.h"

#define STEPS_BETWEEN_READINGS 100000

static volatile unsigned sink;

static inline __attribute__((always_inline)) void burn(uint64_t duration_ns, unsigned step)
{
    uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (int i = 0; i < STEPS_BETWEEN_READINGS; i++)
            sink += step;
}

static __attribute__((noinline)) void six_tenths(uint64_t tenth_ns)
{
    burn(6 * tenth_ns, 6);
}

static __attribute__((noinline)) void three_tenths(uint64_t tenth_ns)
{
    burn(3 * tenth_ns, 3);
}

static __attribute__((noinline)) void one_tenth(uint64_t tenth_ns)
{
    burn(tenth_ns, 1);
}

int main(int argc, char **argv)
{
    uint64_t tenth_ns = argc > 1 ? strtoul(argv[1], NULL, 10) * MILLISECOND : 0;

    six_tenths(tenth_ns);
    three_tenths(tenth_ns);
    one_tenth(tenth_ns);
    return EXIT_SUCCESS;
}
