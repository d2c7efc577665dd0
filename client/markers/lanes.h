/* Carries events from the host's threads to the reporter's.
 *
 * A thread claims a lane at its first marker, and writes to a chain of chunks from a shared pool.
 * Claiming is one atomic operation on a bitmap, lowest number first, so memory in use follows the
 * markers not yet collected, while a burst has the whole pool. */
#ifndef FIELDPROF_CLIENT_MARKERS_LANES_H
#define FIELDPROF_CLIENT_MARKERS_LANES_H

#include "client/markers/governor.h"
#include "client/markers/names.h"

#define LANE_COUNT 512
/* With more in use than this, those of ended threads are looked for at once. */
#define MANY_LANES (LANE_COUNT / 4)
#define LANE_DEPTH_LIMIT 64
#define CHUNK_BYTES 16384
#define BITMAP_WORD_BITS 64

enum event_kind {
    EVENT_RESTART,    /* forget the open intervals; `weight` is the new generation */
    EVENT_INSTANT,    /* then a stack, if `size` leaves room for one */
    EVENT_BEGIN,      /* likewise */
    EVENT_LATE_BEGIN, /* of a thinned interval that turned out to carry a flow */
    EVENT_TASK,       /* then the budget in nanoseconds */
    EVENT_END,
    EVENT_FLOW_OUT, /* then the id */
    EVENT_FLOW_IN,
    EVENT_VALUE,         /* a struct value_event, for the interval at `depth` */
    EVENT_INSTANT_VALUE, /* the same, for the instant just before */
};

struct event {
    uint8_t kind;
    uint8_t depth; /* the interval's place among the open ones, from 1; 0 for none */
    uint16_t site;
    uint32_t size : 11; /* in words, with all that follows */
    uint32_t weight : 21;
    uint64_t ticks;
};

/* The words that follow. */
static inline uint64_t *event_rest(const struct event *event)
{
    return (uint64_t *)(event + 1);
}

#define EVENT_WORDS (sizeof(struct event) / sizeof(uint64_t))
#define EVENT_GENERATION_MASK ((1u << 21) - 1)

/* Follows an event whose `ticks` are the bits of a number. */
struct value_event {
    uint8_t type;
    uint8_t name_size;
    uint8_t text_size;
    char bytes[]; /* the name, then the text */
};

struct chunk {
    atomic_uint used; /* in words; what lies below is final */
    struct chunk *_Atomic next;
    uint64_t words[];
};

#define CHUNK_WORDS ((CHUNK_BYTES - sizeof(struct chunk)) / sizeof(uint64_t))

struct lane {
    _Alignas(64) atomic_uint thread; /* 0 while the lane is free */
    atomic_uint labels;
    atomic_uint task_generation; /* the generation in which a task is open, or 0 */
    struct chunk *_Atomic oldest;
    struct governor *governors; /* by site */
    /* The sites whose governor has counted something. */
    _Atomic uint64_t governed[NAMES_LIMIT / BITMAP_WORD_BITS + 1];
};

/* A thread's end of its lane. */
struct lane_writer {
    struct lane *lane;
    struct chunk *chunk;
    uint32_t used;
    bool is_in_reserve; /* the chunk is one of those kept for essential events */
};

/* Markers and flows that had no place to go, and that no governor counted. */
extern _Atomic uint64_t lanes_overflow;

/* Maps the pool, once. Returns false if memory ran out. */
bool lanes_start(void);

/* In a forked child: frees every lane and chunk. */
void lanes_reset(void);

/* For the calling thread. NULL if there are too many, or before lanes_start(). */
struct lane *lane_claim(void);

/* Wakes the reporter's thread if this new lane shows that the pool is filling. */
void lane_report_crowding(const struct lane *lane);

/* Moves on to a new chunk. Part of the pool is kept for `essential` events. */
bool lane_extend(struct lane_writer *writer, bool essential);

/* Room for an event of up to this many words, or NULL. Nothing is sent until lane_commit(). */
static inline struct event *lane_reserve(struct lane_writer *writer, size_t words, bool essential)
{
    bool fits = writer->chunk && writer->used + words <= CHUNK_WORDS &&
                (essential || !writer->is_in_reserve);

    if (!fits && !lane_extend(writer, essential))
        return NULL;
    return (struct event *)(writer->chunk->words + writer->used);
}

static inline void lane_commit(struct lane_writer *writer, size_t words)
{
    writer->used += words;
    atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
}

/* The rest is for the reporter's thread. */

/* No lane at or above this number has been claimed. */
size_t lanes_extent(void);

struct lane *lane_at(size_t number);

/* A live thread's lane, or NULL. */
struct lane *lane_of_thread(uint32_t thread);

/* Visits the new events. `position` starts at 0 and is kept between calls. Returns how many. */
size_t lane_drain(struct lane *lane, uint32_t *position,
                  void (*visit)(const struct event *, void *), void *context);

/* Frees the drained lane of a thread that has ended. */
void lane_release(struct lane *lane);

#endif
