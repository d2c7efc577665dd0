#include "client/delivery/sender.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>

#include "client/delivery/advice.h"
#include "client/own_thread.h"

#define FIRST_BACKOFF_NS (2 * SECOND)
#define LONGEST_BACKOFF_NS (ADVICE_HOUR_NS / 2)

/* Guards all below. Never held across anything that can block. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static struct settings *current;
static struct settings *replaced; /* chained through `older`; freed when `users` is 0 */
static unsigned users;

static atomic_bool enabled;
static bool started;
static bool work_waits;
static uint64_t not_before_ns;
static uint64_t refresh_at_ns; /* 0 unless the collector's limits are in force */
static uint64_t backoff_ns;
static uint64_t flushes_asked;
static uint64_t flushes_done;
static struct upload_report flush_report;

static bool is_enabled(void)
{
    return enabled;
}

static void free_replaced_if_unused(void)
{
    while (replaced && !users) {
        struct settings *older = replaced->older;

        settings_free(replaced);
        replaced = older;
    }
}

/* Between half of `length` and all of it, so that a fleet doesn't come back in step. */
static uint64_t with_jitter(uint64_t length)
{
    uint64_t random = 0;

    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        random = clock_ns(CLOCK_REALTIME);
    return length - random % (length / 2 + 1);
}

static void plan_next_attempt(const struct upload_report *report)
{
    uint64_t now = now_ns();

    if (report->failed || report->left) {
        backoff_ns = backoff_ns ? 2 * backoff_ns : FIRST_BACKOFF_NS;
        if (backoff_ns > LONGEST_BACKOFF_NS)
            backoff_ns = LONGEST_BACKOFF_NS;
    } else if (!report->wait_ns) {
        backoff_ns = 0;
    }
    work_waits |= backoff_ns || report->wait_ns;
    not_before_ns = now + report->wait_ns + with_jitter(backoff_ns);
    refresh_at_ns = report->limited ? now + UPLOAD_LIMITS_REFRESH_NS : 0;
}

static void make_attempt(void)
{
    const struct settings *settings = current;
    uint64_t flush = flushes_asked;
    bool urgent = flush != flushes_done;

    work_waits = false;
    users++;
    pthread_mutex_unlock(&lock);

    struct upload_report report = upload_all(settings, urgent, is_enabled);

    pthread_mutex_lock(&lock);
    if (settings == current)
        plan_next_attempt(&report);
    users--;
    free_replaced_if_unused();
    if (urgent) {
        flushes_done = flush;
        flush_report = report;
        pthread_cond_broadcast(&changed);
    }
}

/* NEVER if no attempt is planned. */
static uint64_t next_attempt_ns(void)
{
    if (!enabled || !current->endpoint)
        return NEVER;
    if (flushes_asked != flushes_done)
        return 0;
    if (work_waits)
        return not_before_ns;
    return refresh_at_ns ? refresh_at_ns : NEVER;
}

static int wait_until(uint64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);

    if (deadline_ns == NEVER)
        return pthread_cond_wait(&changed, &lock);
    return pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline);
}

static void run(void *argument)
{
    (void)argument;
    pthread_mutex_lock(&lock);
    for (;;) {
        uint64_t due_ns = next_attempt_ns();

        if (due_ns <= now_ns())
            make_attempt();
        else
            wait_until(due_ns);
    }
}

static int launch(void)
{
    int error = started ? 0 : own_thread_start(run, NULL, -1);

    started = !error;
    return error;
}

void sender_launch(void)
{
    pthread_mutex_lock(&lock);
    if (current->endpoint)
        launch();
    pthread_mutex_unlock(&lock);
}

void sender_configure(struct settings *settings)
{
    pthread_mutex_lock(&lock);
    if (current) {
        current->older = replaced;
        replaced = current;
    }
    current = settings;
    free_replaced_if_unused();
    work_waits = false;
    not_before_ns = 0;
    refresh_at_ns = 0;
    backoff_ns = 0;
    enabled = true;
    pthread_mutex_unlock(&lock);
}

const struct settings *sender_settings(void)
{
    pthread_mutex_lock(&lock);
    users++;

    const struct settings *settings = current;

    pthread_mutex_unlock(&lock);
    return settings;
}

void sender_release(void)
{
    pthread_mutex_lock(&lock);
    users--;
    free_replaced_if_unused();
    pthread_mutex_unlock(&lock);
}

void sender_enable(bool on)
{
    enabled = on;
}

void sender_wake(void)
{
    pthread_mutex_lock(&lock);
    if (enabled && current->endpoint) {
        work_waits = true;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
}

int sender_flush(uint64_t timeout_ns, struct upload_report *report)
{
    uint64_t deadline_ns = now_ns() + timeout_ns;
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);

    uint64_t flush = ++flushes_asked;
    int error = launch();

    pthread_cond_broadcast(&changed);
    while (!error && flushes_done < flush)
        error = -wait_until(deadline_ns);
    *report = flush_report;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return error;
}

void sender_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&changed, NULL);
    replaced = NULL;
    users = 0;
    started = false;
    work_waits = false;
    flushes_done = flushes_asked;
}
