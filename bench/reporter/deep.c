#include "bench/reporter/deep.h"

#include <execinfo.h>
#include <stddef.h>

typedef void level_function(int level, void (*leaf)(void));
static level_function *const levels[DEEP_FRAMES];

/* Each has a frame of another size. */
#define LEVEL(row, column)                                                                         \
    static void level_##row##column(int level, void (*leaf)(void))                                 \
    {                                                                                              \
        volatile char frame[16 * (6 * (row) + (column) + 1)];                                      \
                                                                                                   \
        frame[0] = 0;                                                                              \
        if (level)                                                                                 \
            levels[level - 1](level - 1, leaf);                                                    \
        else                                                                                       \
            leaf();                                                                                \
        (void)frame[0];                                                                            \
    }
#define NAME(row, column) level_##row##column,
#define ROW(X, row) X(row, 0) X(row, 1) X(row, 2) X(row, 3) X(row, 4) X(row, 5)
#define ALL(X) ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5)

ALL(LEVEL)
static level_function *const levels[DEEP_FRAMES] = {ALL(NAME)};

void call_deep(void (*leaf)(void))
{
    void *frames[DEEP_FRAMES];
    /* Less the leaf and level 0. */
    int first = DEEP_FRAMES - backtrace(frames, DEEP_FRAMES) - 2;

    levels[first](first, leaf);
    __asm__ volatile("" ::: "memory");
}
