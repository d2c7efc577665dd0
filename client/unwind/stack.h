/* A walked stack. It names modules by number, so it stays true after they are unloaded. */
#ifndef FIELDPROF_CLIENT_UNWIND_STACK_H
#define FIELDPROF_CLIENT_UNWIND_STACK_H

#include <stddef.h>
#include <stdint.h>

#define STACK_MOST_FRAMES 1024

/* The values of the wire format's Root. */
enum stack_root {
    STACK_COMPLETE,
    STACK_INCOMPLETE,
    STACK_CUT,
};

struct stack {
    uint32_t root;
    uint32_t depth;
    uint64_t frames[]; /* innermost first */
};

#define STACK_SIZE_OF(depth) (sizeof(struct stack) + (depth) * sizeof(uint64_t))
#define STACK_LARGEST_SIZE STACK_SIZE_OF(STACK_MOST_FRAMES)

/* A frame is a module's number above an offset. Module 0 is generated code, and its offsets are
 * addresses, which never leave the process. */
#define FRAME_OFFSET_BITS 48

static inline uint64_t frame_of(uint32_t module, uint64_t offset)
{
    return (uint64_t)module << FRAME_OFFSET_BITS | offset;
}

static inline uint32_t frame_module(uint64_t frame)
{
    return frame >> FRAME_OFFSET_BITS;
}

static inline uint64_t frame_offset(uint64_t frame)
{
    return frame & ((UINT64_C(1) << FRAME_OFFSET_BITS) - 1);
}

/* Writes the caller's stack, from the frame that holds `return_address` outwards, as a struct
 * stack of at most `capacity` bytes. Takes no lock and allocates nothing. It makes system calls
 * only when the thread's stack is deeper than ever before, or is a coroutine's. Returns the bytes
 * written, a multiple of 8, or 0 if the reporter never started.
 *
 * On entry the record is a guess, which may be empty or wrong. A right one saves time. */
size_t capture_here(void *record, size_t capacity, const void *return_address);

#endif
