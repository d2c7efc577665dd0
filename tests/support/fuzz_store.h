/* An empty store for a fuzz target, beside the target's program. */
#ifndef FIELDPROF_TESTS_FUZZ_STORE_H
#define FIELDPROF_TESTS_FUZZ_STORE_H

#include "server/store/store.h"

#include <errno.h>
#include <unistd.h>

static inline struct store *fuzz_store_open(void)
{
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    g_autofree char *path = g_strconcat(program_invocation_name, ".db", NULL);
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *left_over = g_strconcat(path, suffixes[i], NULL);

        unlink(left_over);
    }

    struct store *store = store_open(&(struct store_options){.path = path}, &error);

    if (!store)
        g_error("%s", error->message);
    return store;
}

#endif
