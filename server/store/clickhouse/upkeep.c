#include "server/store/clickhouse/upkeep.h"

#include "server/profile/time_text.h"
#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/deletion.h"
#include "server/store/clickhouse/editions.h"
#include "server/store/clickhouse/erase.h"
#include "server/store/clickhouse/records.h"
#include "server/store/clickhouse/tables.h"
#include "server/store/retention.h"
#include "server/store/waiting.h"

#define INTERVAL_S 3
/* An insert that lands later than this after its stamp voids an edition. */
#define LANDING_NS (20 * NS_PER_SECOND)
#define MIN_TURN_NS (10 * NS_PER_SECOND)
/* A turn that takes long is followed by a longer pause, so that upkeep has a share of the time. */
#define PAUSE_FACTOR 4
#define MAX_PAUSE_NS (3600 * NS_PER_SECOND)

struct upkeep {
    struct cluster *cluster;
    int64_t retain_ns;
    size_t retain_bytes;
    pthread_t thread;
    struct waiting waiting;
};

/* Whole days go, but never the latest or today. Returns the time before which to remove, or 0. */
static int64_t size_cutoff(const struct upkeep *upkeep, struct session *session)
{
    if (!upkeep->retain_bytes || tables_bytes(session) <= upkeep->retain_bytes)
        return 0;

    g_auto(Rows) rows =
        rows_ask(session, "SELECT min(day), max(day) FROM profiles WHERE series = 0");
    int64_t first_day = take_u32(&rows.cursor);
    int64_t last_day = take_u32(&rows.cursor);

    return first_day < MIN(last_day, time_now_ns() / NS_PER_DAY) ? (first_day + 1) * NS_PER_DAY : 0;
}

static int64_t age_cutoff(const struct upkeep *upkeep, struct session *session)
{
    int64_t cutoff_ns = time_now_ns() - upkeep->retain_ns;
    int64_t overdue_ns = cutoff_ns - upkeep->retain_ns / AGE_SLACK_DIVISOR;

    return upkeep->retain_ns && session_number(session,
                                               "SELECT count() FROM profiles WHERE series = 0 AND "
                                               "start_ns < %" PRId64,
                                               overdue_ns)
               ? cutoff_ns
               : 0;
}

static void note_next_turn(struct session *session, int64_t pause_ns)
{
    g_autofree char *text =
        g_strdup_printf("%" PRId64, time_now_ns() + CLAMP(pause_ns, MIN_TURN_NS, MAX_PAUSE_NS));

    records_put(session, RECORDS_OF_CLUSTER, "next turn", text);
}

static void take_turn_if_due(struct session *session)
{
    g_autofree char *next = records_get(session, RECORDS_OF_CLUSTER, "next turn");
    int64_t start_ns = time_now_ns();
    int64_t wait_ns = g_ascii_strtoll(next, NULL, 10) - start_ns;

    if (wait_ns > 0 && wait_ns <= MAX_PAUSE_NS)
        return;
    note_next_turn(session, 6 * MIN_TURN_NS);
    if (tables_can_mutate(session->cluster))
        copies_settle(session, start_ns);
    editions_update(session, stamp_at(start_ns - LANDING_NS));
    deletions_expire(session);
    note_next_turn(session, PAUSE_FACTOR * (time_now_ns() - start_ns));
}

static void *keep_up(void *context)
{
    struct upkeep *upkeep = context;
    bool failing = false;

    pthread_setname_np(pthread_self(), "upkeep");
    while (!upkeep->cluster->stopping) {
        struct session session = {.cluster = upkeep->cluster, .timeout_s = LONG_TIMEOUT_S};

        tables_prepare(&session);
        take_turn_if_due(&session);
        for (int64_t until_ns;
             (until_ns = age_cutoff(upkeep, &session) ?: size_cutoff(upkeep, &session));)
            erase_expired(&session, until_ns);
        if (session.failure && !failing && !upkeep->cluster->stopping)
            g_warning("retention and rollups are falling behind: %s", session.failure->message);
        failing = !session_check(&session, NULL);

        struct timespec deadline = waiting_deadline(INTERVAL_S);

        pthread_mutex_lock(&upkeep->waiting.lock);
        while (!upkeep->cluster->stopping && waiting_wait(&upkeep->waiting, &deadline))
            continue;
        pthread_mutex_unlock(&upkeep->waiting.lock);
    }
    return NULL;
}

struct upkeep *upkeep_start(struct cluster *cluster, const struct store_options *options)
{
    struct upkeep *upkeep = g_new(struct upkeep, 1);

    *upkeep = (struct upkeep){cluster, options->retain_ns, options->retain_bytes};
    waiting_start(&upkeep->waiting, &upkeep->thread, keep_up, upkeep);
    return upkeep;
}

void upkeep_stop(struct upkeep *upkeep)
{
    waiting_join(&upkeep->waiting, upkeep->thread);
    g_free(upkeep);
}
