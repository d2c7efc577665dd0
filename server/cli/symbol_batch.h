/* Gives a collector the symbols of many builds: asks what it has, converts here what would be
 * better, and sends the tables, which are a fraction of the files' size. */
#ifndef FIELDPROF_CLI_SYMBOL_BATCH_H
#define FIELDPROF_CLI_SYMBOL_BATCH_H

#include "server/cli/client.h"
#include "server/symbols/sources.h"

enum build_outcome {
    BUILD_UNTRIED,
    BUILD_ADDED,
    BUILD_KNOWN,
    BUILD_NAMELESS, /* its files are sound, but name no function */
    BUILD_FAILED,
    BUILD_OUTCOME_COUNT,
};

struct batch_build {
    const char *build_id;
    char *path; /* of one of its files */
    enum build_outcome outcome;
    uint32_t rank; /* of what the collector has */
    GError *error; /* for BUILD_FAILED */
};

struct symbol_batch {
    GPtrArray *builds; /* struct batch_build */
    GHashTable *paths; /* as in struct symbol_places */

    GHashTable *build_ids; /* private */
};

struct symbol_batch *batch_new(void);
void batch_free(struct symbol_batch *batch);

typedef struct symbol_batch SymbolBatch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolBatch, batch_free)

/* Notes a file under a key of struct symbol_places. */
void batch_note_path(struct symbol_batch *batch, const char *key, const char *path);

/* The same for a file of a build that is to be sent. */
void batch_add_build(struct symbol_batch *batch, const char *build_id, const char *path);

/* Gives each build its outcome. Fails only if the collector does, leaving some untried. */
bool batch_send(struct symbol_batch *batch, struct client *client, const char *const *folders,
                bool show_progress, GError **error);

#endif
