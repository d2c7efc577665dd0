#ifndef FIELDPROF_BENCH_REPORTER_DEEP_H
#define FIELDPROF_BENCH_REPORTER_DEEP_H

#define DEEP_FRAMES 36

/* Calls `leaf` through different functions, so that its stack has DEEP_FRAMES frames in all. */
void call_deep(void (*leaf)(void));

#endif
