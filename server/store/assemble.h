/* Gives a profile the selected threads and lanes of a stored one's directory. */
#ifndef FIELDPROF_STORE_ASSEMBLE_H
#define FIELDPROF_STORE_ASSEMBLE_H

#include "server/store/record.h"

/* A cell's or a thread's labels, and what the selection makes of them. */
struct verdict {
    const struct labels *labels;
    bool taken;
    const struct metric *metric; /* of a cell, if it is taken and its metric too */
};

struct assembler {
    struct profile *profile;
    const struct directory *directory;
    struct verdict (*of_cell)(void *context, uint32_t cell);
    struct verdict (*of_thread)(void *context, uint32_t label_set);
    void *context;
};

/* Returns the profile's number of each stored thread, or NO_THREAD. The caller frees it. */
uint32_t *assemble_threads(const struct assembler *assembler);

/* Adds a lane with its selected columns and their totals, but no rows. NULL if it has none. */
struct lane *assemble_lane(const struct assembler *assembler, const struct directory_lane *stored,
                           const uint32_t *threads);

static inline struct verdict assembler_column(const struct assembler *assembler,
                                              const struct directory_lane *lane, uint32_t column)
{
    return assembler->of_cell(assembler->context,
                              directory_columns(assembler->directory, lane)[column].cell);
}

#endif
