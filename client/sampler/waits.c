#include "client/sampler/waits.h"

#include <errno.h>
#include <stdlib.h>

#include "client/base/clock.h"
#include "client/base/file.h"
#include "client/markers/hooks.h"
#include "client/own_thread.h"
#include "client/sampler/discovery.h"
#include "client/sampler/wait_kind.h"
#include "client/unwind/outside.h"

#define MOST_OPEN_FILES 128
#define WALK_ATTEMPTS 2

/* A thread that was off the CPU for less than this share of the time is not looked at. */
#define NEGLIGIBLE_SHARE 64

/* The kernel's figure for the run queue is read once this many looks' time is unexplained. */
#define QUEUE_LOOKS 3

enum proc_file {
    FILE_SYSCALL,
    FILE_SCHEDSTAT,
    FILE_COUNT
};

static unsigned open_files;
static uint32_t main_thread;
/* Kept here too, because a thread that ends between windows frees its own record. */
static int kept_files[MOST_OPEN_FILES];

void waits_open(void)
{
    open_files = 0;
    main_thread = getpid();
}

/* An open file is read in a third of the time, and stays readable if the host drops privileges. */
static bool read_proc(struct host_thread *thread, enum proc_file which, char *text, size_t capacity)
{
    static const char *const names[FILE_COUNT] = {"syscall", "schedstat"};
    int *kept = &thread->watch.files[which];

    if (*kept)
        return file_read_open(*kept, text, capacity);

    int file = discovery_open_file(thread->id, names[which]);

    if (file < 0)
        return false;

    bool succeeded = file_read_open(file, text, capacity);
    int parked = open_files < MOST_OPEN_FILES ? own_thread_park_descriptor(file) : file;

    if (parked == file) {
        close(file);
    } else {
        *kept = parked;
        kept_files[open_files++] = parked;
    }
    return succeeded;
}

void waits_forget(struct host_thread *thread)
{
    for (size_t i = open_files; i-- > 0;) {
        if (kept_files[i] == thread->watch.files[FILE_SYSCALL] ||
            kept_files[i] == thread->watch.files[FILE_SCHEDSTAT]) {
            close(kept_files[i]);
            kept_files[i] = kept_files[--open_files];
        }
    }
    thread->watch = (struct thread_watch){0};
}

void waits_close(void)
{
    while (open_files)
        close(kept_files[--open_files]);
    FOR_EACH_THREAD (thread)
        thread->watch = (struct thread_watch){0};
}

/* The text is "running", or a number, its arguments unless it is -1, and then sp and pc. */
static bool parse_system_call(const char *text, struct system_call *call)
{
    char *rest;

    call->number = strtol(text, &rest, 10);
    if (rest == text)
        return false;
    for (size_t i = 0; call->number >= 0 && i < SYSTEM_CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->sp = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    return call->sp && call->pc;
}

static void classify(struct host_thread *thread, const struct system_call *call,
                     const struct stack *stack)
{
    struct thread_watch *watch = &thread->watch;
    struct wait_kind kind = wait_kind_of(call, stack);
    bool is_marked = thread->idle_depth > 0;
    bool is_main = thread->kind ? thread->kind == FIELDPROF__WIRE__THREAD_KIND__THREAD_MAIN
                                : thread->id == main_thread;

    watch->labels = markers_thread_labels(thread->id);
    watch->state = is_marked || (kind.is_for_work && !markers_thread_in_task(thread->id))
                       ? FIELDPROF__WIRE__STATE__STATE_IDLE
                       : kind.state;
    watch->state_in_startup = is_main && !is_marked ? kind.state : watch->state;
}

/* Returns whether the thread is waiting. A walk holds only if its clock stood still throughout. */
static bool inspect(struct window *window, struct host_thread *thread, uint64_t time_ns)
{
    struct thread_watch *watch = &thread->watch;
    struct system_call call = {0};
    struct stack *stack = NULL;
    bool held = false;
    char text[256];

    for (unsigned attempt = 0; attempt < WALK_ATTEMPTS && !held; attempt++) {
        uint64_t before = watch->cpu_ns;

        if (!read_proc(thread, FILE_SYSCALL, text, sizeof text)) {
            window->unreadable_waits += errno == EACCES || errno == EMFILE;
            return false;
        }
        if (!parse_system_call(text, &call))
            return false;
        stack = outside_walk_sleeper(call.pc, call.sp);
        classify(thread, &call, stack);
        watch->cpu_ns = clock_ns(thread_cpu_clock(thread->id));
        held = watch->cpu_ns == before;
    }
    if (!held) {
        stack->root = STACK_INCOMPLETE;
        stack->depth = stack->depth > 0;
    }
    watch->node = window_node(window, stack, time_ns);
    watch->window = held ? window->serial : 0;
    return true;
}

/* A runnable thread shows no stack. It stands where it was last seen. */
static void count_queueing(struct window *window, struct host_thread *thread,
                           const struct look *look)
{
    struct thread_watch *watch = &thread->watch;
    const struct window_thread *seen = window_find_thread(window, thread->id);
    char text[96];
    char *rest;

    if (watch->knows_queue && (!seen || watch->unexplained_ns < QUEUE_LOOKS * look->weight_ns))
        return;

    /* Between its waking and its running, a thread has looked to us as if it still waited. */
    uint64_t most_ns = watch->unexplained_ns;

    watch->unexplained_ns = 0;
    if (!read_proc(thread, FILE_SCHEDSTAT, text, sizeof text))
        return;
    strtoull(text, &rest, 10);

    uint64_t queued_ns = strtoull(rest, NULL, 10);

    watch->queued_ns = greatest(watch->queued_ns, excess(queued_ns, most_ns + look->period_ns));

    uint64_t weight_ns = excess(queued_ns, watch->queued_ns) / look->period_ns * look->period_ns;

    if (!watch->knows_queue) {
        watch->queued_ns = queued_ns;
        watch->knows_queue = true;
    } else if (weight_ns) {
        watch->queued_ns += weight_ns;
        window_add_sample(
            window, thread->id,
            (struct sample){.time_ns = look->time_ns - weight_ns,
                            .weight_ns = weight_ns,
                            .node = seen->latest_node,
                            .labels = markers_thread_labels(thread->id),
                            .state = FIELDPROF__WIRE__STATE__STATE_WAIT_CPU,
                            .state_in_startup = FIELDPROF__WIRE__STATE__STATE_WAIT_CPU});
    }
}

void waits_look(struct window *window, struct host_thread *thread, uint64_t cpu_ns,
                const struct look *look)
{
    struct thread_watch *watch = &thread->watch;
    bool is_new = !watch->cpu_ns;
    uint64_t ran_ns = cpu_ns - watch->cpu_ns;
    uint64_t off_ns = excess(look->elapsed_ns, ran_ns);

    watch->cpu_ns = cpu_ns;
    /* A thread that hasn't run is still asleep with the same stack, or still runnable. */
    if (!is_new && off_ns < look->elapsed_ns / NEGLIGIBLE_SHARE)
        watch->is_waiting = false;
    else if (ran_ns || (watch->is_waiting && watch->window != window->serial))
        watch->is_waiting = inspect(window, thread, look->time_ns);

    if (watch->is_waiting) {
        window_add_sample(window, thread->id,
                          (struct sample){.time_ns = look->from_ns,
                                          .weight_ns = look->weight_ns,
                                          .node = watch->node,
                                          .labels = watch->labels,
                                          .state = watch->state,
                                          .state_in_startup = watch->state_in_startup});
    } else {
        watch->unexplained_ns += off_ns;
        count_queueing(window, thread, look);
    }
}
