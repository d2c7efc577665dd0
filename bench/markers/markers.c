/* What markers cost the thread that makes them, beside the CPU's counter and unw_backtrace(). */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/fieldprof.h"
#include "client/markers/ticks.h"

#define ROUNDS 41
#define BATCH 20000
#define STACK_BATCH 2000
#define STACK_DEPTH 36
#define LOG_CALLS 100000
#define LOG_ROUNDS 21

/* Lets the reporter empty the buffers, so that every marker of the next batch is recorded. */
#define DRAIN_PAUSE_US 12000
/* Lets the governor forget, so that each round of log calls pays for a whole burst. */
#define GOVERNOR_PAUSE_US 400000

#define NOT_INLINED __attribute__((noinline))
#define BARRIER() __asm__ __volatile__("" ::: "memory")

typedef void loop(int count);

static int (*peer_backtrace)(void **, int);
static int log_steps;

static NOT_INLINED void empty_loop(int count)
{
    for (int i = 0; i < count; i++)
        BARRIER();
}

static NOT_INLINED void instant_loop(int count)
{
    for (int i = 0; i < count; i++) {
        FIELDPROF_MARK("bench", "instant");
        BARRIER();
    }
}

static NOT_INLINED void counter_loop(int count)
{
    static volatile uint64_t readings[2];

    for (int i = 0; i < count; i++) {
        readings[0] = ticks_now();
        readings[1] = ticks_now();
    }
    (void)readings[0];
}

static NOT_INLINED void interval_loop(int count)
{
    for (int i = 0; i < count; i++) {
        FIELDPROF_BEGIN("bench", "interval");
        FIELDPROF_END();
    }
}

static NOT_INLINED void stack_loop(int count)
{
    for (int i = 0; i < count; i++)
        FIELDPROF_MARK_STACK("bench", "stack");
}

static int peer_depth;

static NOT_INLINED void peer_loop(int count)
{
    void *frames[4 * STACK_DEPTH];

    for (int i = 0; i < count; i++)
        peer_depth = peer_backtrace(frames, 4 * STACK_DEPTH);
}

static NOT_INLINED void call_deeper(loop *run)
{
    run(1);
    BARRIER();
}

/* Every other call is one frame deeper, so that no stack is like the one before. */
static NOT_INLINED void vary_depth(loop *run, int count)
{
    for (int i = 0; i < count; i++) {
        if (i % 2)
            run(1);
        else
            call_deeper(run);
    }
}

static void varied_stack_loop(int count)
{
    vary_depth(stack_loop, count);
}

static void varied_peer_loop(int count)
{
    vary_depth(peer_loop, count);
}

/* Arithmetic, whose time is steadier than that of formatting text. */
static NOT_INLINED void write_log(void)
{
    static uint64_t state;
    uint64_t value = state;

    for (int i = 0; i < log_steps; i++) {
        value = value * value + 1;
        __asm__ __volatile__("" : "+r"(value));
    }
    state = value;
}

static NOT_INLINED void plain_log_loop(int count)
{
    for (int i = 0; i < count; i++)
        write_log();
}

static NOT_INLINED void marked_log_loop(int count)
{
    for (int i = 0; i < count; i++) {
        FIELDPROF_MARK_STACK("bench", "log");
        write_log();
    }
}

static int padding_frames;

static double time_loop(loop *run, int count, int frames);

/* Frames of several sizes, so that no walker profits from meeting one address again and again. */
#define PADDING(size)                                                                              \
    static NOT_INLINED double pad_##size(loop *run, int count, int frames)                         \
    {                                                                                              \
        volatile double ns[size];                                                                  \
        ns[0] = time_loop(run, count, frames);                                                     \
        return ns[0];                                                                              \
    }
PADDING(1)
PADDING(6)
PADDING(20)
PADDING(64)

/* Nanoseconds a turn, with the loop at the bottom of `frames` more frames. */
static NOT_INLINED double time_loop(loop *run, int count, int frames)
{
    static double (*const pads[])(loop *, int, int) = {pad_1, pad_6, pad_20, pad_64};

    if (frames > 0) {
        double ns =
            frames == 1 ? time_loop(run, count, 0) : pads[frames / 2 % 4](run, count, frames - 2);

        BARRIER();
        return ns;
    }

    uint64_t start_ns = now_ns();

    run(count);
    return (double)(now_ns() - start_ns) / count;
}

static int compare_doubles(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double median(double *values, int count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

/* Takes turns between the two, so that both meet the same machine. */
static NOT_INLINED void compare(const char *title, loop *ours, const char *other_title, loop *other,
                                int count, int rounds, unsigned pause_us)
{
    double our_ns[ROUNDS];
    double other_ns[ROUNDS];
    double ratios[ROUNDS];

    for (int round = 0; round < rounds; round++) {
        usleep(pause_us);
        other(count / 4);
        other_ns[round] = time_loop(other, count, padding_frames);
        our_ns[round] = time_loop(ours, count, padding_frames);
        ratios[round] = our_ns[round] / other_ns[round];
    }
    printf("%-34s %8.1f ns   %-20s %8.1f ns   ratio %.3f\n", title, median(our_ns, rounds),
           other_title, median(other_ns, rounds), median(ratios, rounds));
}

static void compare_with_nothing(const char *title)
{
    compare(title, instant_loop, "an empty loop", empty_loop, 10 * BATCH, ROUNDS, 0);
}

int main(void)
{
    struct fieldprof_options options = {
        .size = sizeof options, .product = "bench", .startup_ms = 600000};
    void *libunwind = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);

    peer_backtrace = libunwind ? dlsym(libunwind, "unw_backtrace") : NULL;
    compare_with_nothing("outside a window");
    if (!peer_backtrace || fieldprof_start(&options) != 0 || !fieldprof_recording_) {
        fputs("markers: libunwind is missing, or the reporter is off\n", stderr);
        return EXIT_FAILURE;
    }
    fieldprof_markers_set(FIELDPROF_MARKERS_OFF);
    compare_with_nothing("switched off");
    fieldprof_markers_set(FIELDPROF_MARKERS_ALL);
    fieldprof_markers_set_category("bench", 0);
    compare_with_nothing("its category switched off");
    fieldprof_markers_set_category("bench", 1);
    compare_with_nothing("thinned");

    /* This is one frame short, for want of compare(). */
    time_loop(peer_loop, 1, 0);
    padding_frames = STACK_DEPTH - peer_depth - 1;

    fieldprof_markers_set_governor(0);
    compare("a recorded interval", interval_loop, "two counter reads", counter_loop, BATCH, ROUNDS,
            DRAIN_PAUSE_US);
    compare("a recorded marker with its stack", stack_loop, "unw_backtrace", peer_loop, STACK_BATCH,
            ROUNDS, DRAIN_PAUSE_US);
    printf("  (stacks of %d frames)\n", peer_depth);
    compare("the same, never twice alike", varied_stack_loop, "unw_backtrace", varied_peer_loop,
            STACK_BATCH, ROUNDS, DRAIN_PAUSE_US);
    fieldprof_markers_set_governor(1);

    log_steps = (int)MICROSECOND;
    log_steps = (int)(log_steps * (double)MICROSECOND / time_loop(plain_log_loop, LOG_CALLS, 0));
    compare("a log call with a stack marker", marked_log_loop, "with no marker", plain_log_loop,
            LOG_CALLS, LOG_ROUNDS, GOVERNOR_PAUSE_US);
    return EXIT_SUCCESS;
}
