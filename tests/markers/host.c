/* usage: host SCENE. Uses markers under the real sampler, for end_to_end.c. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/fieldprof.h"

#define NOT_INLINED __attribute__((noinline))
#define WORK_MS 200
#define LATE_BUDGET_MS 20
#define HANG_LIMIT_MS 600
#define FLOOD_COUNT 50000000
#define DEEP_FRAMES 400
#define SHORT_THREADS 1500
#define SETTLE_US 300000

static volatile unsigned sink;

static uint64_t cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* `step` differs, so that the compiler can't merge the callers. */
static inline __attribute__((always_inline)) void burn(unsigned milliseconds, unsigned step)
{
    for (uint64_t end_ns = cpu_ns() + milliseconds * MILLISECOND; cpu_ns() < end_ns;)
        for (int i = 0; i < 100000; i++)
            sink += step;
}

static NOT_INLINED void prompt_work(void)
{
    FIELDPROF_TASK_SCOPE("test", "prompt", 3600e3);
    burn(WORK_MS, 1);
}

static NOT_INLINED void late_work(void)
{
    FIELDPROF_TASK_SCOPE("test", "late", LATE_BUDGET_MS);
    burn(WORK_MS, 2);
}

static void jank(void)
{
    prompt_work();
    late_work();
    prompt_work();
}

static void jank_after_startup(void)
{
    fieldprof_startup_done();
    usleep(SETTLE_US);
    jank();
}

static void watched_jank_after_startup(void)
{
    fieldprof_tasks_watch_always(1);
    jank_after_startup();
}

static NOT_INLINED void stuck_waiting(void)
{
    FIELDPROF_TASK_SCOPE("test", "stuck", LATE_BUDGET_MS);
    pause();
}

static NOT_INLINED void stuck_spinning(void)
{
    FIELDPROF_TASK_SCOPE("test", "stuck", LATE_BUDGET_MS);
    for (;;)
        sink++;
}

static void stuck_after_startup(void)
{
    fieldprof_tasks_watch_always(1);
    fieldprof_startup_done();
    usleep(SETTLE_US);
    stuck_waiting();
}

static NOT_INLINED void labelled_wait(void)
{
    usleep(WORK_MS * 1000);
    sink++;
}

static void labels(void)
{
    fieldprof_sample_label("phase", "first");
    burn(WORK_MS, 3);
    fieldprof_sample_label("phase", "second");
    prompt_work();
    labelled_wait();
    fieldprof_sample_label("phase", NULL);
    burn(WORK_MS, 4);
}

static void *label_and_end(void *unused)
{
    fieldprof_sample_label("phase", "request");
    usleep(500);
    return unused;
}

static void labels_after_short_threads(void)
{
    fieldprof_startup_done();
    usleep(SETTLE_US);
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_t thread;

        if (pthread_create(&thread, NULL, label_and_end, NULL) != 0 ||
            pthread_join(thread, NULL) != 0)
            exit(EXIT_FAILURE);
    }
    fieldprof_sample_label("phase", "last");
    fieldprof_sample_now(WORK_MS);
    labelled_wait();
}

static NOT_INLINED void flood(void)
{
    for (int i = 0; i < FLOOD_COUNT; i++)
        FIELDPROF_MARK_STACK("test", "flood");
}

static NOT_INLINED void mark_deep_down(int frames)
{
    if (frames > 0)
        mark_deep_down(frames - 1);
    else
        for (uint64_t end_ns = cpu_ns() + WORK_MS * MILLISECOND; cpu_ns() < end_ns; usleep(1))
            for (int i = 0; i < 100; i++)
                FIELDPROF_MARK_STACK("test", "deep");
    sink++;
}

static void costly_stacks(void)
{
    fieldprof_markers_set_governor(0);
    mark_deep_down(DEEP_FRAMES);
}

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    {"jank", jank},
    {"jank-after-startup", jank_after_startup},
    {"watched-jank-after-startup", watched_jank_after_startup},
    {"stuck-waiting", stuck_waiting},
    {"stuck-spinning", stuck_spinning},
    {"stuck-after-startup", stuck_after_startup},
    {"labels", labels},
    {"labels-after-short-threads", labels_after_short_threads},
    {"flood", flood},
    {"costly-stacks", costly_stacks},
};

int main(int argc, char **argv)
{
    if (argc != 2 || fieldprof_start(NULL) != 0)
        return EXIT_FAILURE;
    if (strstr(argv[1], "stuck"))
        fieldprof_tasks_set_hang_limit(HANG_LIMIT_MS);
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}
