#include "server/store/sql_feed.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

struct feed {
    struct snapshot *snapshot;
    struct selection selection;
    unsigned parts;
    pthread_t thread;
    sem_t wanted;
    sem_t ready;
    const struct profile *profile;
    bool abandoned;
    bool ended;
    GError *error;
};

static void await(sem_t *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static bool hand_over(struct profile **profile, void *context, GError **error)
{
    struct feed *feed = context;

    (void)error;
    feed->profile = *profile;
    sem_post(&feed->ready);
    await(&feed->wanted);
    return !feed->abandoned;
}

static void *run_visit(void *context)
{
    struct feed *feed = context;
    struct visit visit = {.parts = feed->parts, .on_profile = hand_over, .context = feed};

    await(&feed->wanted);
    if (!feed->abandoned)
        snapshot_visit(feed->snapshot, &feed->selection, &visit, &feed->error);
    feed->profile = NULL;
    feed->ended = true;
    sem_post(&feed->ready);
    return NULL;
}

struct feed *feed_new(struct snapshot *snapshot, const struct selection *selection, unsigned parts,
                      GError **error)
{
    g_autofree struct feed *feed = g_new(struct feed, 1);

    *feed = (struct feed){.snapshot = snapshot, .selection = *selection, .parts = parts};
    sem_init(&feed->wanted, 0, 0);
    sem_init(&feed->ready, 0, 0);

    int failure = pthread_create(&feed->thread, NULL, run_visit, feed);

    if (failure)
        set_error(error, ERROR_UNAVAILABLE, "cannot start a thread: %s", g_strerror(failure));
    return failure ? NULL : g_steal_pointer(&feed);
}

void feed_free(struct feed *feed)
{
    feed->abandoned = true;
    sem_post(&feed->wanted);
    pthread_join(feed->thread, NULL);
    g_clear_error(&feed->error);
    g_free(feed);
}

const struct profile *feed_next(struct feed *feed, GError **error)
{
    if (!feed->ended) {
        sem_post(&feed->wanted);
        await(&feed->ready);
    }
    if (feed->error)
        g_propagate_error(error, g_steal_pointer(&feed->error));
    return feed->profile;
}
