/* The samples of one window, with their stacks as a prefix tree. For the reporter's thread only. */
#ifndef FIELDPROF_CLIENT_PROFILE_WINDOW_H
#define FIELDPROF_CLIENT_PROFILE_WINDOW_H

#include "client/base/array.h"
#include "client/base/map.h"
#include "client/profile/strings.h"
#include "client/unwind/stack.h"
#include "proto/wire.h"

/* Nodes are numbered as on the wire: the roots, then these. */
#define FIRST_NODE ((uint32_t)FIELDPROF__WIRE__ROOT__ROOT_COUNT)

/* The module of a frame of generated code whose offset refers to the window's `code_names`. */
#define NAMED_CODE_MODULE 0xffff

#define THREAD_NAME_SIZE 64

struct node {
    uint64_t frame;
    uint32_t parent;
    uint32_t next; /* in its hash bucket */
};

struct sample {
    uint64_t time_ns;
    uint64_t weight_ns;
    uint32_t node;
    uint32_t labels;
    uint32_t thread; /* an index into the window's */
    uint8_t state;
    uint8_t state_in_startup; /* its state should the host end this window by declaring startup */
};

struct window_thread {
    uint32_t id;
    uint32_t kind;
    char name[THREAD_NAME_SIZE];
    uint64_t cpu_ns;     /* by its clock */
    uint64_t sampled_ns; /* in CPU samples, also those that have moved to other profiles */
    uint64_t dropped_ns;
    uint64_t dropped_samples;
    uint32_t latest_node;
    uint32_t open_wait; /* the sample that its next wait may lengthen, counting from 1 */
    bool is_running;    /* its timer outlives the window */
};

/* All zeros is an empty one. */
struct window {
    uint32_t serial;
    uint64_t start_ns;
    uint64_t cpu_ns; /* of all the host's threads, seen or not */
    uint64_t unreadable_waits;
    uint64_t dropped_waits;
    ARRAY_OF(struct sample) samples;
    ARRAY_OF(struct node) nodes;
    ARRAY_OF(uint32_t) buckets;
    ARRAY_OF(struct window_thread) threads;
    struct map thread_numbers;
    struct strings code_names;
    uint32_t latest_path[STACK_MOST_FRAMES]; /* nodes, outermost first */
    uint32_t latest_depth;
};

/* The stack's node, with generated code named as it stood at that time. If the tree is full, it
 * is the root of incomplete stacks. */
uint32_t window_node(struct window *window, const struct stack *stack, uint64_t time_ns);

/* Both hold until the next thread is added. NULL if there is none, or no memory for one. */
struct window_thread *window_thread(struct window *window, uint32_t id);
struct window_thread *window_find_thread(struct window *window, uint32_t id);

/* Sets the sample's `thread`. A wait that continues the previous one lengthens it. What doesn't fit
 * is counted. */
void window_add_sample(struct window *window, uint32_t thread, struct sample sample);

/* Part of a window. Thread 0 stands for all. */
struct excerpt {
    uint32_t thread;
    uint64_t from_ns;
    uint64_t until_ns;
};

bool window_excerpt_holds(const struct window *window, const struct excerpt *excerpt,
                          const struct sample *sample);

/* Cuts the waits that cross either end of the excerpt in two. */
void window_split(struct window *window, const struct excerpt *excerpt);

void window_remove(struct window *window, const struct excerpt *excerpt);

/* Keeps only the samples that reach past this time, and their stacks. Nodes get new numbers. */
void window_forget_before(struct window *window, uint64_t time_ns);

/* Whether it has no sample, and too little CPU time to expect one. */
bool window_is_trivial(const struct window *window, uint64_t period_ns);

/* Leaves it empty. */
void window_free(struct window *window);

#endif
