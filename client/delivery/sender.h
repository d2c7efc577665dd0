/* The thread that uploads, so that neither the host nor sampling ever waits for the network.
 * It wakes only when there is something to try. Any thread, unless a declaration says otherwise. */
#ifndef FIELDPROF_CLIENT_DELIVERY_SENDER_H
#define FIELDPROF_CLIENT_DELIVERY_SENDER_H

#include "client/delivery/upload.h"

/* Takes over `settings`, and frees the previous ones once no attempt uses them. Sending is on. */
void sender_configure(struct settings *settings);

/* Starts the thread, if there is a collector and no thread yet. Only on the host's threads. */
void sender_launch(void);

/* The current settings, which stay valid until sender_release(). NULL before the first. */
const struct settings *sender_settings(void);
void sender_release(void);

/* Turning sending off abandons an attempt under way. */
void sender_enable(bool on);

/* Asks for an attempt, as soon as the backoff allows. */
void sender_wake(void);

/* Has an urgent attempt made, and waits at most this long for it. Returns 0 with its report, or
 * -ETIMEDOUT, or the reason why the thread couldn't start. Only on the host's threads. */
int sender_flush(uint64_t timeout_ns, struct upload_report *report);

/* In a forked child, which has no sender until it launches one. */
void sender_after_fork(void);

#endif
