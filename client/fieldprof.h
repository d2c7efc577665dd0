/* fieldprof's reporter: samples this process's call stacks and delivers them to a collector.
 *
 * Functions that can fail return 0 or a negative errno value, and all leave errno alone. Any thread
 * may call them, but no signal handler. Strings are copied. Nothing here aborts or exits, and
 * nothing prints unless FIELDPROF_DEBUG is set. */
#ifndef FIELDPROF_H
#define FIELDPROF_H

#include <stddef.h>
#include <stdint.h>

#include "fieldprof-markers.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FIELDPROF_API __attribute__((visibility("default")))

/* In the options, zero means the default and this an explicit zero. */
#define FIELDPROF_OFF (-1)

enum fieldprof_process {
    FIELDPROF_PROCESS_MAIN = 1,
    FIELDPROF_PROCESS_RENDERER = 2,
    FIELDPROF_PROCESS_GPU = 3,
    FIELDPROF_PROCESS_NETWORK = 4,
    FIELDPROF_PROCESS_UTILITY = 5,
    FIELDPROF_PROCESS_WORKER = 6,
    FIELDPROF_PROCESS_PLUGIN = 7,
    FIELDPROF_PROCESS_OTHER = 8
};

/* The length of an array that is indexed by process kind, with room for later kinds. */
#define FIELDPROF_PROCESS_KINDS 16

enum fieldprof_thread {
    FIELDPROF_THREAD_MAIN = 1,
    FIELDPROF_THREAD_IO = 2,
    FIELDPROF_THREAD_COMPOSITOR = 3,
    FIELDPROF_THREAD_RENDER = 4,
    FIELDPROF_THREAD_AUDIO = 5,
    FIELDPROF_THREAD_WORKER = 6,
    FIELDPROF_THREAD_OTHER = 7
};

/* What is left zero comes from the environment variable named beside it, else from the default. */
struct fieldprof_options {
    size_t size;         /* sizeof (struct fieldprof_options) */
    const char *url;     /* FIELDPROF_URL: the collector. With none, profiles are only spooled */
    const char *product; /* FIELDPROF_PRODUCT; the program's name */
    const char *version; /* FIELDPROF_VERSION */
    const char *key;     /* FIELDPROF_KEY: the upload key */
    const char *channel; /* FIELDPROF_CHANNEL */
    const char *process_name; /* FIELDPROF_PROCESS_NAME: refines `process` */
    const char *spool;        /* FIELDPROF_SPOOL; under the user's XDG state folder */
    const char *ca_file;      /* FIELDPROF_CA_FILE; the system's certificates */
    uint64_t spool_bytes;     /* FIELDPROF_SPOOL_BYTES: the spool's cap */
    double duty;              /* FIELDPROF_DUTY; 0.02 of the time after startup is sampled */
    double fraction;          /* FIELDPROF_FRACTION; 1: the share of processes that take part */
    double process_fraction[FIELDPROF_PROCESS_KINDS]; /* by kind; `fraction` */
    int32_t hz;              /* FIELDPROF_HZ; 100 samples a second of a thread's time */
    int32_t startup_ms;      /* FIELDPROF_STARTUP_MS; 30000: the startup window's limit */
    int32_t window_ms;       /* FIELDPROF_WINDOW_MS; 30000: the length of a periodic window */
    int32_t blocked;         /* FIELDPROF_BLOCKED; 1. FIELDPROF_OFF samples CPU time only */
    int32_t process;         /* FIELDPROF_PROCESS; main: an enum fieldprof_process */
    int32_t require_consent; /* FIELDPROF_REQUIRE_CONSENT; 0. 1 waits for fieldprof_set_consent() */
    int32_t parent_descriptor; /* FIELDPROF_DESCRIPTOR: see fieldprof_child_descriptor() */
    int32_t reserved;
};

/* Starts the reporter and opens the startup window. `options` may be NULL. It succeeds also where
 * the user has turned profiling off, or this process is not among the fraction.
 *
 * -EINVAL: an option or variable is out of range. -E2BIG: an option is newer than this library.
 * -EALREADY: it is running. -ENOSYS: the system lacks something, and the host runs unprofiled. */
FIELDPROF_API int fieldprof_start(const struct fieldprof_options *options);

/* Ends the open window and tries the spool now, for at most `timeout_ms`. What is left stays
 * spooled, and then the result is -ETIMEDOUT or -EAGAIN. The reporter may be started again.
 * Calling this is optional: exit() spools the open window, and never waits for the network. */
FIELDPROF_API int fieldprof_stop(unsigned timeout_ms);

/* Ends the startup window and records how long startup took. Only the first call counts. */
FIELDPROF_API void fieldprof_startup_done(void);

/* Opens a `manual` window, ending a periodic one if need be. 0 ms stands for `window_ms`.
 * -EBUSY: a startup or manual window is open. -ESRCH: this process is not being profiled. */
FIELDPROF_API int fieldprof_sample_now(unsigned duration_ms);

/* Gives or revokes the user's consent, before or after the start. Revoking discards the open
 * window, empties the spool and erases the install id. The host remembers the answer between runs.
 */
FIELDPROF_API void fieldprof_set_consent(int given);

/* Labels this process's profiles, from the open window on. A NULL value removes the label.
 * -EINVAL: the name is empty, over 63 bytes or built in, or the value is over 255 bytes.
 * -ENOSPC: there are 32 already. */
FIELDPROF_API int fieldprof_set_label(const char *name, const char *value);

/* Changes this process's kind, and draws again whether it takes part, by that kind's fraction.
 * The first call in a forked child opens a startup window for it. `name` may be NULL.
 * -ESRCH: the reporter has not been started. */
FIELDPROF_API int fieldprof_set_process(enum fieldprof_process kind, const char *name);

/* Gives the calling thread a kind, and a name of up to 63 bytes. With NULL it keeps the kernel's.
 */
FIELDPROF_API int fieldprof_set_thread(enum fieldprof_thread kind, const char *name);

/* Between these, whatever the calling thread waits for is idle time. They nest, and are cheap. */
FIELDPROF_API void fieldprof_idle_begin(void);
FIELDPROF_API void fieldprof_idle_end(void);

/* Names generated code from now on, in place of whatever stood at these addresses. Paths in the
 * name are cut to base names. -EINVAL: the size is 0 or over 256 MB. -ENOMEM. */
FIELDPROF_API int fieldprof_code_add(const void *start, size_t size, const char *name);

/* Says that the code which was added at `start` is gone. */
FIELDPROF_API void fieldprof_code_remove(const void *start);

/* Returns a close-on-exec descriptor, which the caller owns, for the `parent_descriptor` of a child
 * that has neither files nor network. Its profiles then go through this process's spool.
 * -ESRCH: the reporter is off or lacks consent. -EAGAIN: 30 are open already; children can share
 * one. */
FIELDPROF_API int fieldprof_child_descriptor(void);

#ifdef __cplusplus
}
#endif

#endif
