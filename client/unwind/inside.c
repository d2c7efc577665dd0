/* SIGNAL CONTEXT. */
#include "client/unwind/inside.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "client/base/clock.h"

#define LARGEST_STACK ((uintptr_t)64 * 1024 * 1024)

extern void *__libc_stack_end;

/* What the thread has learnt of its own stack. glibc can't be asked: it would allocate. */
static _Thread_local struct {
    uintptr_t top;
    uintptr_t low;   /* everything from here to the top is mapped */
    uintptr_t floor; /* nothing below belongs to the stack */
} bounds;

static pid_t first_thread;

/* glibc keeps a thread's descriptor at the top of its stack, except for the first thread. */
static void find_top(void)
{
    uintptr_t top = gettid() == first_thread ? (uintptr_t)__libc_stack_end : pthread_self();

    bounds.low = top & ~(READER_BLOCK - 1);
    bounds.floor = excess(top, LARGEST_STACK);
    atomic_signal_fence(memory_order_release);
    bounds.top = top;
}

void inside_start(void)
{
    if (!first_thread) {
        walk_start();
        first_thread = getpid();
    }
    if (!bounds.top)
        find_top();
}

/* A guard page or a gap lies between a thread's stack and any other. */
__attribute__((noinline)) static bool extend_bounds(uintptr_t address)
{
    uintptr_t low = address & ~(READER_BLOCK - 1);
    int saved_errno = errno;
    uintptr_t block = low;

    while (block < bounds.low && address_is_readable(block))
        block += READER_BLOCK;
    errno = saved_errno;
    if (block < bounds.low) {
        bounds.floor = block + READER_BLOCK;
        return false;
    }
    bounds.low = low;
    return true;
}

size_t inside_stack_above(uintptr_t sp)
{
    if (!bounds.top)
        find_top();
    if (sp >= bounds.top || sp < bounds.floor || (sp < bounds.low && !extend_bounds(sp)))
        return 0;
    return bounds.top - sp;
}

/* For the way back from an alternate stack, and for coroutines. */
static bool fetch_stack(struct reader *reader, uintptr_t address)
{
    if (address < bounds.low || address >= bounds.top)
        return reader_fetch_probing(reader, address);
    reader_trust(reader, bounds.low, bounds.top);
    return true;
}

void inside_prepare(struct walk *walk, struct registers registers, struct stack *stack,
                    uint32_t capacity)
{
    stack->depth = 0;
    walk->registers = registers;
    walk->is_interrupted = true;
    walk->vantage = VANTAGE_INSIDE;
    walk->stack_memory = (struct reader){.fetch = fetch_stack};
    walk->module_memory = (struct reader){.fetch = reader_fetch_probing};
    walk->mapping = (struct mapping){0};
    walk->stack = stack;
    walk->capacity = capacity;
    walk->guessed = 0;
    if (inside_stack_above(registers.sp))
        reader_trust(&walk->stack_memory, bounds.low, bounds.top);
}

/* Steps over the reporter's own frames. */
static void skip_to(struct walk *walk, uintptr_t return_address)
{
    const unsigned most_own_frames = 8;
    uint64_t first_guess = walk->stack->frames[0];

    for (unsigned i = 0; i < most_own_frames && walk->registers.pc != return_address; i++) {
        walk->capacity = 1;
        walk_run(walk);
        walk->stack->depth = 0;
    }
    walk->stack->frames[0] = first_guess;
}

__attribute__((noinline)) size_t capture_here(void *record, size_t capacity,
                                              const void *return_address)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    struct registers caller = {.pc = machine_plain_address((uintptr_t)__builtin_return_address(0)),
                               .sp = (uintptr_t)__builtin_dwarf_cfa(),
                               .fp = frame[0]};
    struct stack *stack = record;
    int saved_errno = errno;
    struct walk walk;

    if (!first_thread || capacity < STACK_SIZE_OF(1))
        return 0;

    uint32_t guessed = stack->depth;

    inside_prepare(&walk, caller, stack, 0);
    walk.is_interrupted = false;
    skip_to(&walk, machine_plain_address((uintptr_t)return_address));
    walk.capacity = least((capacity - sizeof *stack) / sizeof(uint64_t), STACK_MOST_FRAMES);
    walk.guessed = least(guessed, walk.capacity);
    walk_run(&walk);
    errno = saved_errno;
    return STACK_SIZE_OF(stack->depth);
}
