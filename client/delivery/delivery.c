#include "client/delivery/delivery.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/base/file.h"
#include "client/delivery/advice.h"
#include "client/delivery/channel.h"
#include "client/delivery/folder.h"
#include "client/delivery/held.h"
#include "client/delivery/sender.h"
#include "client/delivery/spool.h"

static struct channel parent = {.descriptor = -1};
static atomic_bool consent_withdrawn;
static atomic_bool stopped;

/* The install id last read, for profiles that must do without the spool. */
static _Atomic uint64_t known_install[DELIVERY_INSTALL_ID_SIZE / sizeof(uint64_t)];

static bool has_parent(void)
{
    return parent.descriptor >= 0;
}

static void reset_in_child(void)
{
    sender_after_fork();
    held_clear();
    losses_take();
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

int delivery_start(const struct delivery_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct channel channel = {.descriptor = -1};
    struct settings *settings;
    int error =
        options->parent_descriptor >= 0 ? channel_join(&channel, options->parent_descriptor) : 0;

    if (!error)
        error = settings_new(options, &settings);
    if (error)
        return error;
    pthread_once(&once, watch_forks);
    parent = channel;
    consent_withdrawn = false;
    stopped = false;
    advice_forget();
    sender_configure(settings);
    return 0;
}

void delivery_launch(void)
{
    if (!has_parent())
        sender_launch();
}

static void remember_install(const uint8_t id[DELIVERY_INSTALL_ID_SIZE])
{
    uint64_t words[2];

    memcpy(words, id, sizeof words);
    known_install[0] = words[0];
    known_install[1] = words[1];
}

static bool recall_install(uint8_t id[DELIVERY_INSTALL_ID_SIZE])
{
    uint64_t words[] = {known_install[0], known_install[1]};

    memcpy(id, words, sizeof words);
    return words[0] && words[1];
}

static void erase(const struct settings *settings)
{
    remember_install((uint8_t[DELIVERY_INSTALL_ID_SIZE]){0});
    held_clear();
    losses_take();
    folder_erase_product(settings);
}

/* Ends a use of the spool. Consent may have been withdrawn during it, after the erasing. */
static void release(const struct settings *settings)
{
    if (settings && consent_withdrawn)
        erase(settings);
    sender_release();
}

static int keep_through_parent(const uint8_t *id, const void *profile, size_t size, bool checkpoint)
{
    struct losses losses = checkpoint ? (struct losses){0} : losses_take();
    struct envelope envelope;

    envelope_wrap(&envelope, profile, size, NULL, &losses);

    int error = channel_send(&parent, id, &envelope, checkpoint);

    if (error)
        losses_add_all(&losses);
    return error;
}

static bool keep_in_memory(const void *profile, size_t size)
{
    uint8_t install[DELIVERY_INSTALL_ID_SIZE];
    struct losses losses = losses_take();
    struct envelope envelope;

    envelope_wrap(&envelope, profile, size, recall_install(install) ? install : NULL, &losses);
    if (held_add(&envelope))
        return true;
    losses_add_all(&losses);
    return false;
}

static void count_unspooled(const struct settings *settings)
{
    int folder = has_parent() ? -1 : folder_open_collector(settings, false);

    losses_add(LOSS_NOT_SPOOLED, 1);
    if (folder >= 0) {
        losses_save(folder);
        close(folder);
    }
}

static int keep(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size,
                bool checkpoint)
{
    if (consent_withdrawn)
        return -EPERM;

    const struct settings *settings = sender_settings();
    int error = -EFBIG;

    if (size <= ENVELOPE_PROFILE_LIMIT)
        error = has_parent() ? keep_through_parent(id, profile, size, checkpoint)
                             : spool_put(settings, id, profile, size, checkpoint);
    if (error && !checkpoint) {
        if (!has_parent() && settings->endpoint && !stopped && keep_in_memory(profile, size))
            error = 0;
        else
            count_unspooled(settings);
    }
    release(settings);
    if (!checkpoint)
        delivery_send_backlog();
    return error;
}

int delivery_submit(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size)
{
    return keep(id, profile, size, false);
}

int delivery_checkpoint(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size)
{
    return keep(id, profile, size, true);
}

void delivery_send_backlog(void)
{
    if (!has_parent())
        sender_wake();
}

int delivery_stop(unsigned timeout_ms)
{
    const struct settings *settings = sender_settings();
    bool sends = settings && settings->endpoint && !has_parent() && !consent_withdrawn && !stopped;
    struct upload_report report = {0};
    int error = 0;

    sender_release();
    if (sends)
        error = timeout_ms ? sender_flush(timeout_ms * MILLISECOND, &report) : -ETIMEDOUT;
    delivery_exiting();
    return !error && report.left ? -EAGAIN : error;
}

void delivery_exiting(void)
{
    stopped = true;
    sender_enable(false);
}

void delivery_set_consent(bool given)
{
    const struct settings *settings = sender_settings();

    consent_withdrawn = !given;
    sender_enable(given && settings && !stopped);
    release(has_parent() ? NULL : settings);
}

int delivery_install_id(uint8_t id[DELIVERY_INSTALL_ID_SIZE])
{
    struct channel_greeting greeting;
    int error = -ENOENT;

    if (consent_withdrawn)
        return -EPERM;
    if (!has_parent()) {
        const struct settings *settings = sender_settings();

        error = spool_install_id(settings, id);
        if (!error)
            remember_install(id);
        release(settings);
    } else if (channel_greeting(&parent, &greeting) == 0 && greeting.has_install) {
        remember_install(greeting.install);
    }
    return recall_install(id) ? 0 : error;
}

uint64_t delivery_clock_id(void)
{
    struct channel_greeting greeting;
    struct {
        uint8_t install[DELIVERY_INSTALL_ID_SIZE];
        char boot[48];
    } names = {0};

    if (has_parent())
        return channel_greeting(&parent, &greeting) == 0 ? greeting.clock_id : 0;
    if (delivery_install_id(names.install) != 0 ||
        !file_read("/proc/sys/kernel/random/boot_id", names.boot, sizeof names.boot))
        return 0;
    return XXH3_64bits(&names, sizeof names);
}

struct delivery_limits delivery_limits(void)
{
    struct delivery_limits limits = ADVICE_NO_LIMITS;
    const struct settings *settings = sender_settings();
    struct channel_greeting greeting;

    if (!has_parent() && settings->endpoint)
        limits = advice_read(settings).limits;
    else if (has_parent() && channel_greeting(&parent, &greeting) == 0)
        limits = (struct delivery_limits){greeting.hz, greeting.duty, greeting.fraction,
                                          greeting.paused != 0};
    sender_release();
    return limits;
}

static struct channel_greeting greet(void)
{
    struct delivery_limits limits = delivery_limits();
    struct channel_greeting greeting = {
        .clock_id = delivery_clock_id(),
        .hz = limits.hz,
        .duty = limits.duty,
        .fraction = limits.fraction,
        .paused = limits.paused || consent_withdrawn,
    };

    greeting.has_install = delivery_install_id(greeting.install) == 0;
    return greeting;
}

int delivery_open_channel(void)
{
    static const struct channel_service service = {greet, keep};

    delivery_launch();
    return channel_open(&service);
}
