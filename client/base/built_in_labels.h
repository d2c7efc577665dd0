/* The names that the host can give neither to a profile's label nor to a sample's. */
#ifndef FIELDPROF_CLIENT_BASE_BUILT_IN_LABELS_H
#define FIELDPROF_CLIENT_BASE_BUILT_IN_LABELS_H

#include <stdbool.h>
#include <string.h>

static const char *const built_in_labels[] = {
    "product",      "version",   "channel",     "os",      "arch",
    "cores",        "memory_gb", "install",     "run",     "process",
    "process_name", "thread",    "thread_name", "trigger", "wait",
};

#define BUILT_IN_LABEL_COUNT (sizeof built_in_labels / sizeof *built_in_labels)

static inline bool is_built_in_label(const char *name)
{
    for (size_t i = 0; i < BUILT_IN_LABEL_COUNT; i++)
        if (strcmp(name, built_in_labels[i]) == 0)
            return true;
    return false;
}

#endif
