/* Takes finished profiles to the collector: through the spool, or through a parent process.
 *
 * A process has one delivery. Unless a declaration says otherwise, any thread may call it after
 * delivery_start(), though not a signal handler. No descriptor stays open between calls, and
 * errno may change. Failures are negative errno values. */
#ifndef FIELDPROF_CLIENT_DELIVERY_DELIVERY_H
#define FIELDPROF_CLIENT_DELIVERY_DELIVERY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/wire.h"

#define DELIVERY_INSTALL_ID_SIZE 16

struct delivery_options {
    const char *url;         /* NULL: profiles are only spooled */
    const char *key;         /* may be NULL */
    const char *product;     /* never NULL */
    const char *spool;       /* NULL: under the user's XDG state folder */
    const char *ca_file;     /* NULL: the system's certificates */
    uint64_t spool_bytes;    /* 0: the default cap */
    int parent_descriptor;   /* from delivery_open_channel() in the parent, or -1 */
    void (*on_limits)(void); /* may be NULL; called on the sender's thread when the limits change */
};

/* The collector's ceilings on this product's sampling. */
struct delivery_limits {
    double hz;       /* HUGE_VAL where there is no ceiling */
    double duty;     /* 1 where there is none */
    double fraction; /* likewise */
    bool paused;
};

/* Copies the options, and what it needs of the environment, so call it on the host's thread.
 * Touches no file and starts no thread. It may be called again after delivery_stop(). */
int delivery_start(const struct delivery_options *options);

/* Starts the thread that sends, if one is needed. Without it, profiles wait in the spool. Call it
 * on the host's thread, and again in a forked child. */
void delivery_launch(void);

/* Spools one encoded Profile message, adding the `install` label and the count of profiles lost
 * so far, and has it sent in the background. Replaces a checkpoint of the same id. Never waits
 * for the network. A failure is counted as a loss, so callers need not act on it. */
int delivery_submit(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size);

/* The same for a window that is still open. It is sent only if this process ends without
 * submitting that id. */
int delivery_checkpoint(const uint8_t id[WIRE_PROFILE_ID_SIZE], const void *profile, size_t size);

/* Starts sending what earlier runs left, if anything. Call it once, a moment after the start, so
 * that a short-lived host never pays for loading libcurl. */
void delivery_send_backlog(void);

/* Tries the spool now, whatever the backoff, for at most `timeout_ms`, then stops sending.
 * Returns 0 if nothing is left to send, else -ETIMEDOUT or -EAGAIN. */
int delivery_stop(unsigned timeout_ms);

/* Call before submitting the last window from an exit handler: nothing more is sent. */
void delivery_exiting(void);

/* Without consent nothing is spooled or sent. It is assumed at the start. Withdrawing it
 * abandons an upload under way, and erases the spool and the install id. */
void delivery_set_consent(bool given);

/* Reads this install's random id, making it on first use. */
int delivery_install_id(uint8_t id[DELIVERY_INSTALL_ID_SIZE]);

/* A number that all of this install's processes share until the next boot, or 0. Reads files. */
uint64_t delivery_clock_id(void);

/* The ceilings that any process of this product last heard. Reads a file: ask once a window. */
struct delivery_limits delivery_limits(void);

/* Returns a close-on-exec descriptor, which the caller owns, for a child's `parent_descriptor`.
 * Profiles written to it go to this process's spool. Call it on the host's thread. */
int delivery_open_channel(void);

#endif
