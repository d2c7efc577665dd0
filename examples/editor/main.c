/* usage: editor [FRAMES [MILLISECONDS-BETWEEN-FRAMES]]. FIELDPROF_URL names the collector. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fieldprof.h>

#include "editor.h"

#define DEFAULT_FRAMES 60
#define DEFAULT_PAUSE_MS 15
#define UPLOAD_TIME_LIMIT_MS 5000

/* Returns the pipe on which the compositor takes frames, or -1. */
static int start_compositor(void)
{
    int ends[2];

    if (pipe(ends) != 0)
        return -1;

    pid_t child = fork();

    if (child == 0) {
        close(ends[1]);
        fieldprof_set_process(FIELDPROF_PROCESS_GPU, "compositor");
        fieldprof_set_thread(FIELDPROF_THREAD_COMPOSITOR, "compositor");
        fieldprof_startup_done();
        run_compositor(ends[0]);
        /* This spools the open window. The editor's fieldprof_stop() sends it. */
        exit(EXIT_SUCCESS);
    }
    close(ends[0]);
    return child > 0 ? ends[1] : -1;
}

int main(int argc, char **argv)
{
    struct fieldprof_options options = {
        .size = sizeof options,
        .product = "editor",
        .version = EDITOR_VERSION,
    };
    int frames = argc > 1 ? (int)strtol(argv[1], NULL, 10) : DEFAULT_FRAMES;
    int pause_ms = argc > 2 ? (int)strtol(argv[2], NULL, 10) : DEFAULT_PAUSE_MS;
    int error = fieldprof_start(&options);

    /* A product carries on without its profiler. */
    if (error)
        fprintf(stderr, "editor: not profiling: %s\n", strerror(-error));
    fieldprof_tasks_watch_always(1);

    struct dictionary dictionary = start_editor();

    fieldprof_startup_done();

    int to_compositor = frames > 0 ? start_compositor() : -1;

    if (to_compositor >= 0) {
        run_main_loop(&dictionary, frames, pause_ms, to_compositor);
        close(to_compositor);
        wait(NULL);
    }
    free(dictionary.words);
    fieldprof_stop(UPLOAD_TIME_LIMIT_MS);
    return EXIT_SUCCESS;
}
