/* One thread's perf event and the ring into which the kernel writes its samples. */
#ifndef FIELDPROF_CLIENT_SAMPLER_PERF_RING_H
#define FIELDPROF_CLIENT_SAMPLER_PERF_RING_H

#include "client/unwind/outside.h"

struct perf_ring_sizes {
    uint32_t stack_bytes; /* copied for each sample */
    uint32_t ring_bytes;  /* a power of two */
};

struct perf_ring {
    struct perf_event_mmap_page *page;
    size_t mapped_bytes;
    uint64_t position;
    bool was_full; /* so that samples may have been lost */
};

struct perf_sample {
    uint64_t time_ns;
    struct stack_copy copy;
    const void *bytes; /* hold until the next call */
};

/* Holds no descriptor afterwards. Returns 0 or a negative errno. */
int perf_ring_open(struct perf_ring *ring, uint32_t thread, uint64_t period_ns,
                   struct perf_ring_sizes sizes);

/* Takes the oldest sample, unless there is none from before that time. */
bool perf_ring_next(struct perf_ring *ring, uint64_t until_ns, struct perf_sample *sample);

void perf_ring_close(struct perf_ring *ring);

#endif
