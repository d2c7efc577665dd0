/* Converts in a child process, under limits of time and memory that grow with the files' size, so
 * that no file can crash or stall the caller. Any thread. */
#ifndef FIELDPROF_SYMBOLS_ISOLATE_H
#define FIELDPROF_SYMBOLS_ISOLATE_H

#include "server/symbols/sources.h"

#include <stdatomic.h>

struct conversion {
    int fds[SOURCE_ROLE_COUNT];     /* or -1; the child sorts code from debug files itself */
    bool foreign;                   /* as in struct symbol_sources */
    const atomic_bool *cancelled;   /* or NULL */
    int64_t limit_ms;               /* 0 for the usual */
    void (*on_wait)(void *context); /* or NULL; called about ten times a second */
    void *context;
};

/* The files stay the caller's. */
struct conversion conversion_of(const struct symbol_sources *sources);

/* The table, which has passed symbol_table_check(). */
GBytes *convert_isolated(const struct conversion *conversion, GError **error);

#endif
