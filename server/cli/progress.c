#include "server/cli/output.h"

#include <pthread.h>
#include <unistd.h>

#define FIRST_DRAW_US (400 * G_TIME_SPAN_MILLISECOND)
#define REDRAW_US (100 * G_TIME_SPAN_MILLISECOND)
#define BAR "##############################"

struct progress {
    pthread_mutex_t lock;
    char *activity;
    uint64_t total;
    uint64_t done;
    int64_t next_draw_us;
    bool drawn;
};

struct progress *progress_new(const char *activity, uint64_t total)
{
    struct progress *progress = g_new(struct progress, 1);

    *progress = (struct progress){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .activity = terminal_text(activity),
        .total = MAX(total, 1),
        .next_draw_us = isatty(STDERR_FILENO) ? g_get_monotonic_time() + FIRST_DRAW_US : INT64_MAX,
    };
    return progress;
}

void progress_add(struct progress *progress, uint64_t done)
{
    int64_t now_us = g_get_monotonic_time();

    pthread_mutex_lock(&progress->lock);
    progress->done = MIN(progress->done + done, progress->total);
    if (now_us >= progress->next_draw_us) {
        double share = (double)progress->done / (double)progress->total;
        int width = sizeof BAR - 1;

        fprintf(stderr, ERASE_LINE "%s [%-*.*s] %3.0f%%", progress->activity, width,
                (int)(share * width), BAR, 100 * share);
        progress->next_draw_us = now_us + REDRAW_US;
        progress->drawn = true;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_free(struct progress *progress)
{
    if (progress->drawn)
        fputs(ERASE_LINE, stderr);
    g_free(progress->activity);
    g_free(progress);
}
