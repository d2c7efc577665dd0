/* A small product for the dashboard's journeys: a startup, an idle thread, and frames that a
 * second process composites, one of them late.
 * usage: product INDEX-MS DISK-MS FRAMES, or product renderer */
#include "client/fieldprof.h"

#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_MS 1000000L
#define FRAME_BUDGET_MS 100
#define SLOW_DISK_MS 200
#define DELIVERY_MS 20000

/* Each call stays a frame of its own, under its own name. */
#define NAMED __attribute__((noinline)) static

static volatile uint64_t sink;

static int64_t cpu_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

/* By the thread's own clock, so that a busy machine changes nothing. */
#define WORK(milliseconds)                                                                         \
    for (int64_t end = cpu_time() + (milliseconds)*NS_PER_MS; cpu_time() < end;)                   \
        for (int step = 0; step < 100000; step++)                                                  \
    sink++

NAMED void load_settings(void)
{
    WORK(40);
}

NAMED void index_fonts(long milliseconds)
{
    WORK(milliseconds);
}

NAMED void wait_for_disk(long milliseconds)
{
    usleep(milliseconds * 1000);
    sink++;
}

NAMED void start_up(long index_ms, long disk_ms)
{
    FIELDPROF_SCOPE("startup", "start up");
    load_settings();
    wait_for_disk(disk_ms);
    index_fonts(index_ms);
}

NAMED void reflow_document(void)
{
    FIELDPROF_SCOPE("layout", "reflow");
    WORK(3L * FRAME_BUDGET_MS / 2);
}

NAMED void draw_frame(int renderer, long number, long late_number)
{
    FIELDPROF_TASK_SCOPE("frame", "frame", FRAME_BUDGET_MS);
    uint64_t flow = fieldprof_flow_new();

    FIELDPROF_VALUES(FIELDPROF_INTEGER("number", number));
    WORK(8);
    if (number == late_number)
        reflow_document();
    fieldprof_flow_out(flow);
    if (write(renderer, &flow, sizeof flow) != sizeof flow)
        abort();
}

NAMED void composite_frames(void)
{
    uint64_t flow;

    while (read(STDIN_FILENO, &flow, sizeof flow) == sizeof flow) {
        FIELDPROF_SCOPE("frame", "composite");
        fieldprof_flow_in(flow);
        WORK(6);
    }
}

NAMED void *await_work(void *unused)
{
    fieldprof_set_thread(FIELDPROF_THREAD_WORKER, "spell check");
    fieldprof_idle_begin();
    pause();
    return unused;
}

NAMED void draw_frames(char *program, long frames)
{
    char *arguments[] = {program, "renderer", NULL};
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t renderer;

    if (pipe(ends) != 0)
        abort();
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addclose(&actions, ends[1]);
    if (posix_spawn(&renderer, program, &actions, NULL, arguments, environ) != 0)
        abort();
    posix_spawn_file_actions_destroy(&actions);
    for (long frame = 0; frame < frames; frame++) {
        draw_frame(ends[1], frame, frames / 2);
        fieldprof_idle_begin();
        usleep(15000);
        fieldprof_idle_end();
    }
    close(ends[1]);
    waitpid(renderer, NULL, 0);
}

int main(int count, char **arguments)
{
    struct fieldprof_options options = {
        .size = sizeof options,
        .process = count == 4 ? FIELDPROF_PROCESS_MAIN : FIELDPROF_PROCESS_RENDERER,
    };
    pthread_t worker;

    if (fieldprof_start(&options) != 0)
        return EXIT_FAILURE;
    if (count == 4) {
        long disk_ms = strtol(arguments[2], NULL, 10);
        long frames = strtol(arguments[3], NULL, 10);

        fieldprof_set_label("disk", disk_ms > SLOW_DISK_MS ? "hdd" : "ssd");
        pthread_create(&worker, NULL, await_work, NULL);
        start_up(strtol(arguments[1], NULL, 10), disk_ms);
        if (frames > 0)
            draw_frames(arguments[0], frames);
        fieldprof_startup_done();
    } else {
        composite_frames();
    }
    fieldprof_stop(DELIVERY_MS);
    return EXIT_SUCCESS;
}
