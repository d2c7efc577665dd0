#include "client/delivery/advice.h"

#include <stdatomic.h>
#include <unistd.h>

#include "client/delivery/folder.h"

#define ADVICE_FILE ".advice"

/* The file's layout: numbers only, so that any bytes are safe to load. */
struct stored_advice {
    double hz;
    double duty;
    double fraction;
    uint64_t paused;
    uint64_t heard_unix_ns;
    uint64_t retry_unix_ns;
};

/* Stands in where the file can't be written. No lock, since a fork could strand one: a reader
 * that races the sender gets each number old or new, and either will do. */
static struct {
    _Atomic double hz;
    _Atomic double duty;
    _Atomic double fraction;
    atomic_bool paused;
    _Atomic uint64_t heard_unix_ns;
    _Atomic uint64_t retry_unix_ns;
    atomic_bool in_use;
} unwritten;

static struct stored_advice load(const struct settings *settings)
{
    struct stored_advice stored = {0};

    if (unwritten.in_use)
        return (struct stored_advice){
            unwritten.hz,     unwritten.duty,          unwritten.fraction,
            unwritten.paused, unwritten.heard_unix_ns, unwritten.retry_unix_ns};

    int folder = folder_open_collector(settings, false);

    if (folder < 0)
        return stored;
    if (folder_read(folder, ADVICE_FILE, &stored, sizeof stored) != 0)
        stored = (struct stored_advice){0};
    close(folder);
    return stored;
}

struct advice advice_read(const struct settings *settings)
{
    struct stored_advice stored = load(settings);
    struct advice advice = {.limits = ADVICE_NO_LIMITS};
    uint64_t now = clock_ns(CLOCK_REALTIME);

    /* Unsigned differences also drop what a clock that was set back makes seem far off. */
    if (stored.heard_unix_ns && now - stored.heard_unix_ns < ADVICE_LIFETIME_NS && stored.hz >= 0 &&
        stored.duty >= 0 && stored.fraction >= 0) {
        advice.limits =
            (struct delivery_limits){stored.hz, stored.duty, stored.fraction, stored.paused != 0};
        advice.heard_unix_ns = stored.heard_unix_ns;
    }
    if (stored.retry_unix_ns - now <= ADVICE_LIFETIME_NS)
        advice.retry_unix_ns = stored.retry_unix_ns;
    return advice;
}

void advice_write(const struct settings *settings, const struct advice *advice)
{
    const struct delivery_limits *limits = &advice->limits;
    struct stored_advice stored = {limits->hz,     limits->duty,          limits->fraction,
                                   limits->paused, advice->heard_unix_ns, advice->retry_unix_ns};
    int folder = folder_open_collector(settings, false);
    int error = folder;

    if (folder >= 0) {
        error = 0;
        if (advice->retry_unix_ns || !advice_same_limits(limits, &ADVICE_NO_LIMITS))
            error = folder_publish(folder, ADVICE_FILE, &stored, sizeof stored, true);
        else
            unlinkat(folder, ADVICE_FILE, 0);
        close(folder);
    }
    unwritten.hz = stored.hz;
    unwritten.duty = stored.duty;
    unwritten.fraction = stored.fraction;
    unwritten.paused = limits->paused;
    unwritten.heard_unix_ns = stored.heard_unix_ns;
    unwritten.retry_unix_ns = stored.retry_unix_ns;
    unwritten.in_use = error != 0;
}

bool advice_same_limits(const struct delivery_limits *left, const struct delivery_limits *right)
{
    return left->hz == right->hz && left->duty == right->duty &&
           left->fraction == right->fraction && left->paused == right->paused;
}

void advice_forget(void)
{
    unwritten.in_use = false;
}
