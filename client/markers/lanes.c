#include "client/markers/lanes.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "client/base/wakeup.h"

#define LANES_PER_REPORT 32
#define CHUNK_COUNT 768
#define ORDINARY_CHUNK_COUNT 640

/* A thread's CPU clock is numbered by the complement of its id, above three bits of kind. */
#define CLOCK_KIND_BITS 3

/* Address space only: a page takes memory once it is touched. */
struct pool {
    _Atomic uint64_t lanes_in_use[LANE_COUNT / BITMAP_WORD_BITS];
    _Atomic uint64_t chunks_in_use[CHUNK_COUNT / BITMAP_WORD_BITS];
    atomic_uint extent;
    struct lane lanes[LANE_COUNT];
    struct governor governors[LANE_COUNT][NAMES_LIMIT];
    _Alignas(4096) char chunks[CHUNK_COUNT][CHUNK_BYTES];
};

_Atomic uint64_t lanes_overflow;
_Atomic uint16_t governor_round;

static struct pool *_Atomic pool;

bool lanes_start(void)
{
    if (pool)
        return true;

    void *pages = mmap(NULL, sizeof(struct pool), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages == MAP_FAILED)
        return false;
    /* With huge pages, the first marker would cost 2 MB. */
    madvise(pages, sizeof(struct pool), MADV_NOHUGEPAGE);
    pool = pages;
    return true;
}

void lanes_reset(void)
{
    struct pool *parents = atomic_exchange(&pool, NULL);

    lanes_overflow = 0;
    if (parents) {
        munmap(parents, sizeof *parents);
        lanes_start();
    }
}

/* The lowest clear bit below `limit`, now set; or -1. */
static int claim_bit(_Atomic uint64_t *bitmap, size_t limit)
{
    for (size_t word = 0; word < limit / BITMAP_WORD_BITS; word++) {
        uint64_t bits = bitmap[word];

        while (~bits) {
            int bit = __builtin_ctzll(~bits);

            if (atomic_compare_exchange_weak(&bitmap[word], &bits, bits | UINT64_C(1) << bit))
                return word * BITMAP_WORD_BITS + bit;
        }
    }
    return -1;
}

static void release_bit(_Atomic uint64_t *bitmap, size_t number)
{
    bitmap[number / BITMAP_WORD_BITS] &= ~(UINT64_C(1) << number % BITMAP_WORD_BITS);
}

/* Unlike gettid(), this makes no system call. */
static uint32_t own_thread_id(void)
{
    clockid_t clock;

    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(uint32_t)clock >> CLOCK_KIND_BITS;
}

struct lane *lane_claim(void)
{
    struct pool *shared = pool;
    int number = shared ? claim_bit(shared->lanes_in_use, LANE_COUNT) : -1;

    if (number < 0)
        return NULL;

    struct lane *lane = &shared->lanes[number];
    unsigned extent = shared->extent;

    /* Governors stay as the last thread left them, so short threads share one allowance. */
    lane->governors = shared->governors[number];
    lane->thread = own_thread_id();
    while (extent <= (unsigned)number &&
           !atomic_compare_exchange_weak(&shared->extent, &extent, number + 1))
        continue;
    return lane;
}

void lane_report_crowding(const struct lane *lane)
{
    size_t number = lane - pool->lanes;
    int saved_errno = errno;

    if (number >= MANY_LANES && number % LANES_PER_REPORT == 0)
        wakeup_send();
    errno = saved_errno;
}

bool lane_extend(struct lane_writer *writer, bool essential)
{
    int number = claim_bit(pool->chunks_in_use, essential ? CHUNK_COUNT : ORDINARY_CHUNK_COUNT);

    if (number < 0)
        return false;

    struct chunk *chunk = (struct chunk *)pool->chunks[number];

    atomic_store_explicit(&chunk->used, 0, memory_order_relaxed);
    atomic_store_explicit(&chunk->next, NULL, memory_order_relaxed);
    *(writer->chunk ? &writer->chunk->next : &writer->lane->oldest) = chunk;
    writer->chunk = chunk;
    writer->used = 0;
    writer->is_in_reserve = number >= ORDINARY_CHUNK_COUNT;
    return true;
}

size_t lanes_extent(void)
{
    return pool ? pool->extent : 0;
}

struct lane *lane_at(size_t number)
{
    return &pool->lanes[number];
}

struct lane *lane_of_thread(uint32_t thread)
{
    for (size_t i = 0, extent = lanes_extent(); i < extent; i++)
        if (pool->lanes[i].thread == thread)
            return &pool->lanes[i];
    return NULL;
}

static void release_chunk(const struct chunk *chunk)
{
    release_bit(pool->chunks_in_use, ((const char *)chunk - pool->chunks[0]) / CHUNK_BYTES);
}

size_t lane_drain(struct lane *lane, uint32_t *position,
                  void (*visit)(const struct event *, void *), void *context)
{
    size_t count = 0;

    /* The bound ends the chase of a thread that writes as fast as this reads. */
    for (size_t chunks = 0; chunks < CHUNK_COUNT && lane->oldest; chunks++) {
        struct chunk *chunk = lane->oldest;
        struct chunk *next = chunk->next; /* before `used`, which is then final */

        for (uint32_t used = chunk->used; *position < used; count++) {
            const struct event *event = (const struct event *)(chunk->words + *position);

            visit(event, context);
            *position += event->size;
        }
        if (!next)
            break;
        lane->oldest = next;
        *position = 0;
        release_chunk(chunk);
    }
    return count;
}

void lane_release(struct lane *lane)
{
    if (lane->oldest)
        release_chunk(lane->oldest);
    lane->oldest = NULL;
    lane->labels = 0;
    lane->task_generation = 0;
    lane->thread = 0;
    release_bit(pool->lanes_in_use, lane - pool->lanes);
}
