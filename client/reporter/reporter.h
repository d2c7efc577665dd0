/* The reporter's thread, and how the host's threads talk to it. */
#ifndef FIELDPROF_CLIENT_REPORTER_REPORTER_H
#define FIELDPROF_CLIENT_REPORTER_REPORTER_H

#include <stdbool.h>

enum request {
    REQUEST_CHECKPOINT = 1, /* spools the open window, and leaves it open */
    REQUEST_FINISH = 2,     /* spools the open window, and opens no other */
    REQUEST_DISCARD = 4,    /* forgets it, and opens no other */
    REQUEST_QUIT = 8,       /* after either of those, ends the thread */
};

/* Starts the thread unless it runs. Calls must not overlap. Returns 0 or a negative errno. */
int reporter_launch(int keep_descriptor);

/* Whether this very process has the thread, which a child of vfork() or clone() has not.
 * SIGNAL CONTEXT. */
bool reporter_is_here(void);

/* Waits until the thread has done it, for two seconds at most. With no request, it waits for the
 * earlier ones. Returns false if time ran out. SIGNAL CONTEXT. May change errno. */
bool reporter_ask(unsigned requests);

/* Whether one of the host's threads is waiting in reporter_ask(). */
bool reporter_is_awaited(void);

/* In a forked child. */
void reporter_after_fork(void);

#endif
