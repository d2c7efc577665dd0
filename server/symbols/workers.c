#include "server/symbols/workers.h"

#include <pthread.h>

struct worker {
    pthread_t thread;
    bool (*work)(void *context, GError **error);
    void *context;
    GError *error;
};

static void *run_worker(void *data)
{
    struct worker *worker = data;

    worker->work(worker->context, &worker->error);
    return NULL;
}

bool run_workers(size_t most, bool (*work)(void *context, GError **error), void *context,
                 GError **error)
{
    size_t wanted = CLAMP(most, 1, g_get_num_processors()) - 1;
    g_autofree struct worker *workers = g_new(struct worker, wanted);
    size_t started = 0;

    for (; started < wanted; started++) {
        workers[started] = (struct worker){.work = work, .context = context};
        if (pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]) != 0)
            break;
    }

    bool succeeded = work(context, error);

    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].error && succeeded) {
            g_propagate_error(error, g_steal_pointer(&workers[i].error));
            succeeded = false;
        }
        g_clear_error(&workers[i].error);
    }
    return succeeded;
}
