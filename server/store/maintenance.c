#include "server/store/maintenance.h"

#include "server/profile/priority.h"
#include "server/store/naming.h"
#include "server/store/part.h"
#include "server/store/publish.h"
#include "server/store/retention.h"
#include "server/store/roll.h"
#include "server/store/sweep.h"
#include "server/store/waiting.h"

#include <stdatomic.h>

/* Longer gives larger batches, which cost less each, but leaves queries more to read unrolled. */
#define ROLL_INTERVAL_S 1
/* A query reads this many in about 2 ms. */
#define MAX_UNROLLED_PROFILES 256
/* With a roll before it and its own work, this keeps the views within ten seconds. */
#define PUBLISH_INTERVAL_S 5
#define UNHURRIED_PUBLISHING_US (2 * G_TIME_SPAN_SECOND)
/* In a collector, so that a flood of uploads leaves a query most of a core. */
#define WRITING_NICENESS 7

struct maintenance {
    struct store *store;
    pthread_t thread;
    pthread_mutex_t work_lock; /* held while catching up, and guards `retention` */
    struct retention retention;
    atomic_bool written; /* since the last roll began */
    atomic_size_t profiles_added;
    atomic_bool stopping;
    struct waiting waiting;
};

/* With `unfinished`, the views may be published in a hurry: see publish_catch_up(). */
static bool catch_up(struct maintenance *maintenance, bool publish, bool *unfinished,
                     GError **error)
{
    struct store *store = maintenance->store;

    pthread_mutex_lock(&maintenance->work_lock);

    bool done = naming_catch_up(store->writer, error) && roll_catch_up(store->writer, error);
    int64_t hurry_us = unfinished ? g_get_monotonic_time() + UNHURRIED_PUBLISHING_US : INT64_MAX;

    done = done &&
           (!publish || publish_catch_up(store, hurry_us, unfinished ?: &(bool){false}, error));
    pthread_mutex_unlock(&maintenance->work_lock);
    return done;
}

bool maintenance_catch_up(struct maintenance *maintenance, GError **error)
{
    return catch_up(maintenance, true, NULL, error);
}

bool maintenance_tidy(struct maintenance *maintenance, GError **error)
{
    pthread_mutex_lock(&maintenance->work_lock);

    bool swept = sweep(maintenance->store, error);

    pthread_mutex_unlock(&maintenance->work_lock);
    return swept && maintenance_catch_up(maintenance, error) &&
           release_free_pages(maintenance->store->writer, error);
}

static bool retain(struct maintenance *maintenance, bool *removed_any, GError **error)
{
    pthread_mutex_lock(&maintenance->work_lock);

    bool done = retention_apply(&maintenance->retention, maintenance->store, removed_any, error);

    pthread_mutex_unlock(&maintenance->work_lock);
    return done;
}

/* Sleeps until there is work, and then for the interval. Returns false when it is time to stop. */
static bool wait_for_turn(struct maintenance *maintenance, bool work_is_left)
{
    struct waiting *waiting = &maintenance->waiting;

    pthread_mutex_lock(&waiting->lock);
    while (!work_is_left && !maintenance->written && !maintenance->stopping)
        pthread_cond_wait(&waiting->changed, &waiting->lock);

    struct timespec deadline = waiting_deadline(ROLL_INTERVAL_S);

    while (!maintenance->stopping && waiting_wait(waiting, &deadline))
        continue;
    pthread_mutex_unlock(&waiting->lock);
    return !maintenance->stopping;
}

static void lower_writers_priority(struct transaction *transaction, void *context)
{
    (void)transaction;
    (void)context;
    lower_thread_priority(WRITING_NICENESS);
}

/* Names the rolled-up stacks ahead of the first query, as far as memory allows. */
static void warm_up(struct maintenance *maintenance)
{
    g_autoptr(Snapshot) snapshot = store_snapshot(maintenance->store, NULL);

    if (!snapshot)
        return;

    g_autoptr(Mapper) mapper = snapshot_new_mapper(snapshot, GROUP_BY_NAME, true);
    sqlite3_stmt *parts = database_query(snapshot->database,
                                         "SELECT entries, data FROM series CROSS JOIN rollups "
                                         "ON rollups.series = series.id AND rollups.day = ?",
                                         SQL_INTEGER(ALL_TIME));
    g_auto(Vector) part = {0};

    mapper_expect(mapper, SIZE_MAX);
    while (!maintenance->stopping && database_next(snapshot->database, parts)) {
        part_read(snapshot->database, parts, 0, &part);
        if (mapper_map(mapper, part.stacks, part.stacks, part.count) < part.count)
            break;
    }
}

static void *maintain(void *context)
{
    struct maintenance *maintenance = context;
    int64_t next_publication_us = 0;
    bool failing = false;

    pthread_setname_np(pthread_self(), "maintenance");
    if (maintenance->store->options.keep_warm) {
        warm_up(maintenance);
        writer_run(maintenance->store->writer, lower_writers_priority, NULL, NULL);
        lower_thread_priority(WRITING_NICENESS);
    }
    /* The first turn finishes whatever a crash left undone. */
    for (bool work_is_left = true; wait_for_turn(maintenance, work_is_left);) {
        g_autoptr(GError) error = NULL;
        bool removed_any = false;
        bool unfinished = false;
        bool publish = g_get_monotonic_time() >= next_publication_us;

        if (publish)
            next_publication_us = g_get_monotonic_time() + PUBLISH_INTERVAL_S * G_USEC_PER_SEC;
        maintenance->written = false;

        bool done = retain(maintenance, &removed_any, &error) &&
                    catch_up(maintenance, publish || removed_any, &unfinished, &error);

        if (!done && !failing)
            g_warning("retention, rollups and the SQL views are falling behind: %s",
                      error->message);
        failing = !done;
        /* Profiles grow old without any write. */
        work_is_left = failing || !publish || unfinished || removed_any ||
                       maintenance->store->options.retain_ns;
    }
    return NULL;
}

struct maintenance *maintenance_start(struct store *store)
{
    struct maintenance *maintenance = g_new0(struct maintenance, 1);

    maintenance->store = store;
    pthread_mutex_init(&maintenance->work_lock, NULL);
    waiting_start(&maintenance->waiting, &maintenance->thread, maintain, maintenance);
    return maintenance;
}

void maintenance_notify(struct maintenance *maintenance)
{
    if (!atomic_exchange(&maintenance->written, true))
        waiting_wake(&maintenance->waiting);
}

/* Not left to the thread, which may be busy with the views for a second or more. */
void maintenance_note_profiles(struct maintenance *maintenance, size_t count)
{
    size_t before = atomic_fetch_add(&maintenance->profiles_added, count);

    maintenance_notify(maintenance);
    if (maintenance->store->options.keep_warm &&
        before % MAX_UNROLLED_PROFILES + count >= MAX_UNROLLED_PROFILES)
        roll_once(maintenance->store->writer);
}

void maintenance_stop(struct maintenance *maintenance)
{
    g_autoptr(GError) error = NULL;

    maintenance->stopping = true;
    waiting_join(&maintenance->waiting, maintenance->thread);
    if (!maintenance_catch_up(maintenance, &error))
        g_warning("the SQL views are not up to date: %s", error->message);
    g_free(maintenance);
}
