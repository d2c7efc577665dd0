#include "client/delivery/upload.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "client/delivery/advice.h"
#include "client/delivery/folder.h"
#include "client/delivery/held.h"
#include "client/delivery/spool.h"
#include "client/delivery/transport.h"

/* Before compression. That keeps a body under the 1 MB at which proxies commonly draw the line. */
#define BATCH_BYTES (1u << 20)
#define BATCH_PROFILES 256
#define OTHER_SENDER_WAIT_NS (SECOND / 2)

struct attempt {
    const struct settings *settings;
    bool (*wanted)(void);
    int folder; /* negative if there is none */
    struct transport *transport;
    struct advice advice;
    bool heard;
    struct upload_report report;
};

/* An Upload in the making: the send time, then envelopes. */
struct batch {
    uint8_t *bytes;
    size_t capacity;
    size_t size;
    size_t profiles;
};

static bool batch_start(struct attempt *attempt, struct batch *batch, size_t envelope_bytes)
{
    /* Connecting comes first because a slow look-up would make the send time stale. */
    if (!attempt->transport && attempt->wanted())
        attempt->transport =
            transport_open(attempt->settings, attempt->wanted, attempt->report.why);
    *batch = (struct batch){.capacity = ENVELOPE_HEAD_LIMIT + envelope_bytes};
    if (attempt->transport)
        batch->bytes = pages_map(batch->capacity);
    if (batch->bytes)
        batch->size = envelope_write_send_time(batch->bytes, clock_ns(CLOCK_REALTIME));
    else
        attempt->report.failed = true;
    return batch->bytes != NULL;
}

static void take_advice(struct attempt *attempt, const struct reply *reply)
{
    struct advice *advice = &attempt->advice;
    uint64_t now = clock_ns(CLOCK_REALTIME);
    bool changed = false;

    if (reply->verdict == VERDICT_STORED) {
        changed = !advice_same_limits(&advice->limits, &reply->limits);
        *advice = (struct advice){.limits = reply->limits, .heard_unix_ns = now};
        attempt->heard = true;
    } else if (reply->verdict == VERDICT_LATER && reply->retry_after_ns) {
        advice->retry_unix_ns = now + reply->retry_after_ns;
        attempt->report.wait_ns = reply->retry_after_ns;
    } else {
        return;
    }
    advice_write(attempt->settings, advice);
    if (changed && attempt->settings->on_limits)
        attempt->settings->on_limits();
}

/* Frees the batch's bytes. */
static enum verdict batch_send(struct attempt *attempt, struct batch *batch)
{
    struct reply reply = {.verdict = VERDICT_LATER};

    if (attempt->wanted())
        reply = transport_post(attempt->transport, batch->bytes, batch->size, batch->profiles);
    pages_unmap(batch->bytes, batch->capacity);
    take_advice(attempt, &reply);
    if (reply.verdict == VERDICT_STORED)
        attempt->report.delivered += batch->profiles;
    else
        memcpy(attempt->report.why, reply.why, sizeof reply.why);
    attempt->report.failed |= reply.verdict == VERDICT_LATER;
    return reply.verdict;
}

/* Entries that aren't added lose their name, and are passed over from then on. */
static void batch_add_file(struct attempt *attempt, struct batch *batch, struct spool_entry *entry)
{
    uint8_t *place = batch->bytes + batch->size;
    int error =
        entry->name[0] ? folder_read(attempt->folder, entry->name, place, entry->size) : -ENOENT;

    if (!error && envelope_is_whole(place, entry->size)) {
        batch->size += entry->size;
        batch->profiles++;
        return;
    }
    if (!error || error == -EBADMSG) {
        spool_discard(attempt->folder, entry, LOSS_SPOOL_DAMAGED);
        attempt->report.lost++;
    } else if (error != -ENOENT) {
        attempt->report.left++;
    }
    entry->name[0] = '\0';
}

static size_t total_size(const struct spool_entry *entries, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += entries[i].size;
    return size;
}

static void settle_file(struct attempt *attempt, const struct spool_entry *entry,
                        enum verdict verdict)
{
    if (verdict == VERDICT_STORED) {
        unlinkat(attempt->folder, entry->name, 0);
    } else if (verdict == VERDICT_REFUSED) {
        spool_discard(attempt->folder, entry, LOSS_REFUSED);
        attempt->report.lost++;
    } else {
        attempt->report.left++;
    }
}

/* One bad profile has its whole batch refused, so halves are sent until it stands alone. */
static void send_files(struct attempt *attempt, struct spool_entry *entries, size_t count)
{
    enum verdict verdict = VERDICT_LATER;
    struct batch batch = {0};

    if (!attempt->report.failed && batch_start(attempt, &batch, total_size(entries, count))) {
        for (size_t i = 0; i < count; i++)
            batch_add_file(attempt, &batch, &entries[i]);
        if (batch.profiles)
            verdict = batch_send(attempt, &batch);
        else
            pages_unmap(batch.bytes, batch.capacity);
    }
    if (batch.profiles > 1 && (verdict == VERDICT_REFUSED || verdict == VERDICT_TOO_LARGE)) {
        send_files(attempt, entries, count / 2);
        send_files(attempt, entries + count / 2, count - count / 2);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (entries[i].name[0])
            settle_file(attempt, &entries[i], verdict);
}

static void send_spooled(struct attempt *attempt)
{
    struct spool_listing listing = spool_list(attempt->folder);

    for (size_t first = 0, end; first < listing.entries.count; first = end) {
        size_t bytes = listing.entries.items[first].size;

        for (end = first + 1; end < listing.entries.count && end - first < BATCH_PROFILES; end++) {
            bytes += listing.entries.items[end].size;
            if (bytes > BATCH_BYTES)
                break;
        }
        send_files(attempt, listing.entries.items + first, end - first);
    }
    attempt->report.failed |= listing.incomplete;
    array_free(&listing.entries);
}

static void send_held(struct attempt *attempt)
{
    struct held_profile *profile;

    while ((profile = held_take())) {
        enum verdict verdict = VERDICT_LATER;
        struct batch batch;

        if (!attempt->report.failed && batch_start(attempt, &batch, profile->size)) {
            memcpy(batch.bytes + batch.size, profile->envelope, profile->size);
            batch.size += profile->size;
            batch.profiles = 1;
            verdict = batch_send(attempt, &batch);
        }
        if (verdict == VERDICT_LATER) {
            held_put_back(profile);
            attempt->report.left++;
            return;
        }
        if (verdict == VERDICT_STORED) {
            held_free(profile);
        } else {
            held_discard(profile, LOSS_REFUSED);
            attempt->report.lost++;
        }
    }
}

static bool is_limited(const struct attempt *attempt)
{
    return !advice_same_limits(&attempt->advice.limits, &ADVICE_NO_LIMITS);
}

static void refresh_limits(struct attempt *attempt, bool urgent)
{
    bool stale =
        clock_ns(CLOCK_REALTIME) - attempt->advice.heard_unix_ns >= UPLOAD_LIMITS_REFRESH_NS;
    struct batch batch;

    if (is_limited(attempt) && *attempt->settings->product && (stale || urgent) &&
        !attempt->heard && !attempt->report.failed && batch_start(attempt, &batch, 0))
        batch_send(attempt, &batch);
}

static uint64_t reason_to_wait(const struct attempt *attempt)
{
    uint64_t now = clock_ns(CLOCK_REALTIME);

    if (attempt->advice.retry_unix_ns > now)
        return attempt->advice.retry_unix_ns - now;
    /* The lock only saves traffic: the collector stores a profile once however often it comes. */
    if (attempt->folder >= 0 && flock(attempt->folder, LOCK_EX | LOCK_NB) != 0 &&
        errno == EWOULDBLOCK)
        return OTHER_SENDER_WAIT_NS;
    return 0;
}

struct upload_report upload_all(const struct settings *settings, bool urgent, bool (*wanted)(void))
{
    struct attempt attempt = {.settings = settings, .wanted = wanted};

    if (settings->takes_unaddressed)
        spool_take_unaddressed(settings);
    attempt.folder = folder_open_collector(settings, false);
    attempt.advice = advice_read(settings);

    uint64_t wait_ns = reason_to_wait(&attempt);

    if (wait_ns && !urgent) {
        attempt.report.wait_ns = wait_ns;
    } else {
        if (attempt.folder >= 0)
            send_spooled(&attempt);
        send_held(&attempt);
        refresh_limits(&attempt, urgent);
    }
    attempt.report.limited = is_limited(&attempt);
    transport_close(attempt.transport);
    if (attempt.folder >= 0) {
        losses_save(attempt.folder);
        close(attempt.folder);
    }
    return attempt.report;
}
