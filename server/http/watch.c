#include "server/http/watch.h"

#include <glib.h>
#include <pthread.h>
#include <sys/socket.h>

#define DRAIN_POLL_US (2 * G_TIME_SPAN_MILLISECOND)
#define LAST_REPLIES_US G_TIME_SPAN_SECOND

struct watched {
    struct watch *watch;
    GList link;
    int socket;
    enum phase phase;
    int64_t deadline_us;
    int64_t advance_us; /* the part of the deadline that it has not yet earned */
    bool cut;
};

struct watch {
    pthread_mutex_t lock;
    size_t max_connections;
    int64_t timeout_us;
    GQueue phases[PHASE_COUNT]; /* each in the order of entering it */
    struct watch_counts counts; /* `open` leaves out those that were cut */
    bool drained;
};

struct watch *watch_new(size_t max_connections, int64_t timeout_us)
{
    struct watch *watch = g_new(struct watch, 1);

    *watch = (struct watch){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .max_connections = max_connections,
        .timeout_us = timeout_us,
    };
    return watch;
}

void watch_free(struct watch *watch)
{
    g_free(watch);
}

/* The event loop sees the end of the stream, and closes the socket. */
static void cut(struct watched *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    connection->cut = true;
    connection->watch->counts.open--;
    connection->watch->counts.cut++;
}

static int64_t earned_deadline_us(const struct watched *connection)
{
    return connection->deadline_us - connection->advance_us;
}

static void cut_the_slowest(struct watch *watch)
{
    struct watched *slowest = NULL;

    for (enum phase phase = PHASE_IDLE; phase < PHASE_COUNT; phase++) {
        GList *link = phase == PHASE_WORKING ? NULL : watch->phases[phase].head;

        while (link && ((struct watched *)link->data)->cut)
            link = link->next;
        if (link && (!slowest || earned_deadline_us(link->data) < earned_deadline_us(slowest)))
            slowest = link->data;
    }
    if (slowest)
        cut(slowest);
}

static void enter(struct watched *connection, enum phase phase)
{
    connection->phase = phase;
    connection->advance_us = 0;
    connection->deadline_us = g_get_monotonic_time() + connection->watch->timeout_us;
    g_queue_push_tail_link(&connection->watch->phases[phase], &connection->link);
}

struct watched *watch_add(struct watch *watch, int socket)
{
    struct watched *connection = g_new(struct watched, 1);

    *connection = (struct watched){.watch = watch, .link.data = connection, .socket = socket};
    pthread_mutex_lock(&watch->lock);
    if (++watch->counts.open > watch->max_connections)
        cut_the_slowest(watch);
    enter(connection, PHASE_IDLE);
    pthread_mutex_unlock(&watch->lock);
    return connection;
}

void watch_remove(struct watched *connection)
{
    struct watch *watch = connection->watch;

    pthread_mutex_lock(&watch->lock);
    g_queue_unlink(&watch->phases[connection->phase], &connection->link);
    watch->counts.open -= !connection->cut;
    pthread_mutex_unlock(&watch->lock);
    g_free(connection);
}

bool watch_enter(struct watched *connection, enum phase phase)
{
    struct watch *watch = connection->watch;

    pthread_mutex_lock(&watch->lock);

    bool allowed = phase != PHASE_WORKING || !watch->drained;

    if (allowed) {
        g_queue_unlink(&watch->phases[connection->phase], &connection->link);
        enter(connection, phase);
    }
    pthread_mutex_unlock(&watch->lock);
    return allowed;
}

void watch_credit(struct watched *connection, size_t bytes)
{
    int64_t credit_us = (int64_t)bytes * G_TIME_SPAN_SECOND / MIN_BYTES_PER_SECOND;

    pthread_mutex_lock(&connection->watch->lock);
    connection->deadline_us += credit_us;
    if (connection->phase == PHASE_SENDING)
        connection->advance_us += credit_us;
    pthread_mutex_unlock(&connection->watch->lock);
}

void watch_sweep(struct watch *watch)
{
    int64_t now_us = g_get_monotonic_time();

    pthread_mutex_lock(&watch->lock);
    for (enum phase phase = PHASE_IDLE; phase < PHASE_COUNT; phase++) {
        for (GList *link = watch->phases[phase].head; link; link = link->next) {
            struct watched *connection = link->data;

            if (phase != PHASE_WORKING && !connection->cut && connection->deadline_us < now_us)
                cut(connection);
        }
    }
    pthread_mutex_unlock(&watch->lock);
}

/* Waits until no connection is in a phase from `first` to `last`. */
static void wait_out(struct watch *watch, enum phase first, enum phase last, int64_t longest_us)
{
    for (int64_t start_us = g_get_monotonic_time(); g_get_monotonic_time() - start_us < longest_us;
         g_usleep(DRAIN_POLL_US)) {
        guint count = 0;

        pthread_mutex_lock(&watch->lock);
        for (enum phase phase = first; phase <= last; phase++)
            count += watch->phases[phase].length;
        pthread_mutex_unlock(&watch->lock);
        if (count == 0)
            return;
    }
}

void watch_drain(struct watch *watch, int64_t grace_us)
{
    wait_out(watch, PHASE_RECEIVING, PHASE_SENDING, grace_us);
    pthread_mutex_lock(&watch->lock);
    watch->drained = true;
    pthread_mutex_unlock(&watch->lock);
    wait_out(watch, PHASE_WORKING, PHASE_WORKING, INT64_MAX);
    wait_out(watch, PHASE_WORKING, PHASE_SENDING, LAST_REPLIES_US);
}

struct watch_counts watch_counts(struct watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    struct watch_counts counts = watch->counts;
    pthread_mutex_unlock(&watch->lock);
    return counts;
}
