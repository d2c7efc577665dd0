/* A program for real runs. With no argument, prints how many rounds take a millisecond. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CALIBRATION_ROUNDS 50000000

static volatile unsigned long sink;

/* Each has a loop of its own, which no optimiser may share. */
#define STAGE(name)                                                                                \
    __attribute__((noinline)) static void name(long rounds)                                        \
    {                                                                                              \
        unsigned long state = sink;                                                                \
                                                                                                   \
        while (rounds-- > 0)                                                                       \
            state = (state ^ state >> 7) * (2 * __LINE__ + 1) + rounds;                            \
        sink = state;                                                                              \
    }

STAGE(read_settings)
STAGE(parse_document)
STAGE(lay_out)
STAGE(paint)

int main(int argc, char **argv)
{
    if (argc != 3) {
        paint(CALIBRATION_ROUNDS);
        printf("%.0f\n", CALIBRATION_ROUNDS / (1000.0 * (double)clock() / CLOCKS_PER_SEC));
        return 0;
    }

    long rounds_per_ms = strtol(argv[1], NULL, 10);

    read_settings(40 * rounds_per_ms);
    parse_document(strtol(argv[2], NULL, 10) * rounds_per_ms);
    lay_out(140 * rounds_per_ms);
    paint(60 * rounds_per_ms);
    return 0;
}
