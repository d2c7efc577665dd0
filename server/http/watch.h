/* Deadlines for connections. libmicrohttpd only notices silence, so a client that trickles bytes
 * could hold a connection for ever, and enough of them could shut everyone else out. */
#ifndef FIELDPROF_HTTP_WATCH_H
#define FIELDPROF_HTTP_WATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each KiB of a body or a reply earns a second more: slower than any working link. */
#define MIN_BYTES_PER_SECOND 1024

enum phase {
    PHASE_IDLE, /* until the headers are whole */
    PHASE_RECEIVING,
    PHASE_WORKING, /* has no deadline */
    PHASE_SENDING,
    PHASE_COUNT,
};

struct watch;
struct watched;

/* All of these may be called from any thread. */
struct watch *watch_new(size_t max_connections, int64_t timeout_us);
void watch_free(struct watch *watch);

/* Past the limit, this cuts the connection that has kept the collector waiting longest. */
struct watched *watch_add(struct watch *watch, int socket);
/* Before the socket is closed. */
void watch_remove(struct watched *connection);

/* Starts the phase's deadline. Fails only for PHASE_WORKING, after watch_drain(). */
bool watch_enter(struct watched *connection, enum phase phase);
/* Extends the deadline, for bytes that have arrived or that are still to be sent. */
void watch_credit(struct watched *connection, size_t bytes);

/* Cuts the connections that are late. */
void watch_sweep(struct watch *watch);

/* Waits up to `grace_us` for requests under way, and then without limit for those being worked
 * on and briefly for their replies. */
void watch_drain(struct watch *watch, int64_t grace_us);

struct watch_counts {
    size_t open;
    uint64_t cut;
};

struct watch_counts watch_counts(struct watch *watch);

#endif
