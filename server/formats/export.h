/* What a writer of one metric is given: profiles as they were taken, or a sum as one profile. */
#ifndef FIELDPROF_FORMATS_EXPORT_H
#define FIELDPROF_FORMATS_EXPORT_H

#include "server/profile/error.h"
#include "server/profile/profile.h"

#define MAX_EXPORT_BYTES ((size_t)1 << 30)

struct export
{
    const char *title;
    struct metric metric;
    struct call_tree *tree;
    /* All use that tree, and all frames have names. */
    struct profile *const *profiles;
    size_t profile_count;
};

bool export_is_time(const struct export *export);

/* The lane's values of a metric, or NULL. `wall` stands for any that is in_wall. */
const struct column *column_of(const struct profile *profile, const struct lane *lane,
                               const struct metric *wanted);

/* Fails, for a format that spells out each stack, if that would pass MAX_EXPORT_BYTES. */
bool export_check_size(const struct export *export, bool with_names, GError **error);

struct export_row {
    int64_t time_ns; /* since the profile's start; INT64_MAX if it has none */
    int64_t value;
    uint32_t node;
    uint32_t thread;
    bool waiting;
};

/* Appends a column's samples to `rows`, of struct export_row. */
void export_add_rows(GArray *rows, const struct profile *profile, const struct lane *lane,
                     const struct column *column);

/* The metric's samples in order of time, by thread first if asked. The caller owns the array. */
GArray *export_rows(const struct export *export, const struct profile *profile, bool by_thread);
void export_sort_rows(GArray *rows, bool by_thread);

/* A name for people, which the caller frees. */
char *export_thread_name(const struct profile *profile, uint32_t thread);

/* A profile with one lane, whose samples are the nodes that have a value, in order of name. */
struct profile *profile_from_sum(struct call_tree *tree, const int64_t *self,
                                 const struct metric *metric);

/* The nodes with a total, each before its children, and those in order of name. Holds uint32_t. */
GArray *nodes_by_name(const struct call_tree *tree, const int64_t *totals);

#endif
