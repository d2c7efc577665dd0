#include "client/sampler/perf_ring.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/base/clock.h"

/* For a record that crosses the ring's end. Its size has 16 bits. */
static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];

int perf_ring_open(struct perf_ring *ring, uint32_t thread, uint64_t period_ns,
                   struct perf_ring_sizes sizes)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = period_ns,
                                         .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                                                        PERF_SAMPLE_STACK_USER,
                                         .sample_regs_user = machine_perf_mask,
                                         .sample_stack_user = sizes.stack_bytes,
                                         .exclude_kernel = true,
                                         .exclude_hv = true,
                                         .use_clockid = true,
                                         .clockid = CLOCK_MONOTONIC};

    /* Any filter might kill the process for this call, and none can be asked. */
    if (prctl(PR_GET_SECCOMP) != 0)
        return -EPERM;

    int event = syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (event < 0)
        return -errno;
    *ring = (struct perf_ring){.mapped_bytes = getpagesize() + sizes.ring_bytes};
    ring->page = mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

    int error = ring->page == MAP_FAILED ? -errno : 0;

    close(event);
    return error;
}

static const struct perf_event_header *record_at(const struct perf_ring *ring)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = ring->position % ring->page->data_size;
    size_t before_end = ring->page->data_size - offset;
    const struct perf_event_header *header = (const struct perf_event_header *)(data + offset);

    if (header->size <= before_end)
        return header;
    memcpy(joined, header, before_end);
    memcpy((char *)joined + before_end, data, header->size - before_end);
    return (const struct perf_event_header *)joined;
}

/* The words are the time, the registers' ABI, the registers, the room for the stack, the stack, and
 * how much of that is filled. */
static bool parse_sample(const uint64_t *words, struct perf_sample *sample)
{
    const uint64_t *registers = words + 2;
    const uint64_t *room = registers + __builtin_popcountll(machine_perf_mask);

    if (words[1] != PERF_SAMPLE_REGS_ABI_64 || !*room)
        return false;
    sample->time_ns = words[0];
    machine_perf_registers(registers, &sample->copy.registers);
    sample->copy.is_interrupted = true;
    sample->copy.size = room[1 + *room / sizeof *room];
    sample->bytes = room + 1;
    return true;
}

bool perf_ring_next(struct perf_ring *ring, uint64_t until_ns, struct perf_sample *sample)
{
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);

    ring->was_full |= head - ring->page->data_tail + sizeof joined > ring->page->data_size;
    __atomic_store_n(&ring->page->data_tail, ring->position, __ATOMIC_RELEASE);
    while (ring->position < head) {
        const struct perf_event_header *header = record_at(ring);
        const uint64_t *words = (const uint64_t *)(header + 1);
        bool is_sample = header->type == PERF_RECORD_SAMPLE && parse_sample(words, sample);

        if (is_sample && sample->time_ns > until_ns)
            return false;
        ring->position += header->size;
        if (is_sample)
            return true;
    }
    return false;
}

void perf_ring_close(struct perf_ring *ring)
{
    munmap(ring->page, ring->mapped_bytes);
}
