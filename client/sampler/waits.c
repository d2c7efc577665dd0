#include "client/sampler/waits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/base/file.h"
#include "client/base/random.h"
#include "client/markers/hooks.h"
#include "client/own_thread.h"
#include "client/sampler/discovery.h"
#include "client/sampler/wait_kind.h"
#include "client/unwind/outside.h"

#define MOST_OPEN_FILES 128
#define WALK_ATTEMPTS 2

/* A thread that was off the CPU for less than this share of the time is not looked at. */
#define NEGLIGIBLE_SHARE 64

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

/* The text is a number, its arguments unless it is -1, and then sp and pc. */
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

/* A walk holds only if the thread's clock stood still throughout. */
static enum sighting inspect(struct window *window, struct host_thread *thread, uint64_t time_ns)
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
            return SIGHTING_UNREADABLE;
        }
        if (!parse_system_call(text, &call))
            return strcmp(text, "running\n") == 0 ? SIGHTING_RUNNABLE : SIGHTING_UNREADABLE;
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
    return SIGHTING_WAITING;
}

/* By how much the kernel's total has grown, up to `most_ns`. */
static uint64_t read_queueing(struct host_thread *thread, uint64_t most_ns, uint64_t period_ns)
{
    struct thread_watch *watch = &thread->watch;
    uint64_t before_ns = watch->queued_ns;
    char text[96];
    char *rest;

    if (!read_proc(thread, FILE_SCHEDSTAT, text, sizeof text))
        return 0;
    strtoull(text, &rest, 10);
    watch->queued_ns = strtoull(rest, NULL, 10);
    if (watch->knows_queue)
        return least(excess(watch->queued_ns, before_ns), most_ns);
    watch->knows_queue = true;
    /* A random phase makes up for the part of a period that is left over in the end. */
    watch->carried_ns += random_next() % period_ns;
    return 0;
}

/* A runnable thread shows no stack. It stands where it was last seen. */
static void add_queueing(struct window *window, struct host_thread *thread, uint64_t queued_ns,
                         const struct look *look)
{
    const struct window_thread *seen = window_find_thread(window, thread->id);
    uint64_t *carried_ns = &thread->watch.carried_ns;

    *carried_ns += queued_ns;

    uint64_t weight_ns = seen ? *carried_ns / look->period_ns * look->period_ns : 0;

    if (!weight_ns)
        return;
    *carried_ns -= weight_ns;
    window_add_sample(window, thread->id,
                      (struct sample){.time_ns = look->time_ns - weight_ns,
                                      .weight_ns = weight_ns,
                                      .node = seen->latest_node,
                                      .labels = markers_thread_labels(thread->id),
                                      .state = FIELDPROF__WIRE__STATE__STATE_WAIT_CPU,
                                      .state_in_startup = FIELDPROF__WIRE__STATE__STATE_WAIT_CPU});
}

void waits_look(struct window *window, struct host_thread *thread, uint64_t cpu_ns,
                const struct look *look)
{
    struct thread_watch *watch = &thread->watch;
    enum sighting before = watch->sighting;
    bool is_new = !watch->cpu_ns;
    uint64_t ran_ns = cpu_ns - watch->cpu_ns;
    uint64_t off_ns = excess(look->elapsed_ns, ran_ns);

    watch->cpu_ns = cpu_ns;
    if (!is_new && off_ns < look->elapsed_ns / NEGLIGIBLE_SHARE) {
        watch->sighting = SIGHTING_NONE;
        return;
    }
    if (!ran_ns && before == SIGHTING_RUNNABLE) {
        /* The kernel adds this to its total only once the thread gets a core. */
        watch->queued_ns += off_ns;
        add_queueing(window, thread, off_ns, look);
        return;
    }
    if (ran_ns || before == SIGHTING_NONE ||
        (before == SIGHTING_WAITING && watch->window != window->serial))
        watch->sighting = inspect(window, thread, look->time_ns);

    bool is_waiting = watch->sighting == SIGHTING_WAITING;

    /* The wait may have begun in the slot before. Any more was between a waking and the running,
     * when the thread looked to us as if it still slept. */
    if (ran_ns && (!is_waiting || (before != SIGHTING_WAITING && watch->knows_queue)))
        add_queueing(window, thread,
                     read_queueing(thread, off_ns + look->weight_ns, look->period_ns), look);
    if (is_waiting)
        window_add_sample(window, thread->id,
                          (struct sample){.time_ns = look->from_ns,
                                          .weight_ns = look->weight_ns,
                                          .node = watch->node,
                                          .labels = watch->labels,
                                          .state = watch->state,
                                          .state_in_startup = watch->state_in_startup});
}
