/* A set of labels. As in Prometheus, an empty value is the same as no label. */
#ifndef FIELDPROF_PROFILE_LABELS_H
#define FIELDPROF_PROFILE_LABELS_H

#include <glib.h>
#include <stdbool.h>

struct label {
    char *name;
    char *value;
};

/* Sorted by name, and owns its text. All zeros is the empty set. */
struct labels {
    struct label *items;
    size_t count;
};

/* Copies both, replacing an earlier value. An empty or NULL value removes the label. */
void labels_set(struct labels *labels, const char *name, const char *value);

/* Sets each label of `others`. */
void labels_merge(struct labels *labels, const struct labels *others);

/* Returns "" for a label that isn't there. */
const char *labels_get(const struct labels *labels, const char *name);

/* Appends name, NUL, value, NUL for each label: equal sets give equal bytes. */
void labels_pack(const struct labels *labels, GString *packed);
void labels_unpack(struct labels *labels, const char *packed, size_t size);

void labels_clear(struct labels *labels);

typedef struct labels Labels;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Labels, labels_clear)

#endif
