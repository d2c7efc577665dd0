/* Decides which stored profiles, and which of their cells, a selection takes. */
#ifndef FIELDPROF_STORE_FILTER_H
#define FIELDPROF_STORE_FILTER_H

#include "server/store/catalog.h"

struct filter {
    struct catalog catalog;
    const struct selection *selection;
    int64_t until_ns;
    uint64_t all_matchers;
    uint64_t install_matchers;
    uint64_t run_matchers;

    /* The latest profile that passed. */
    const struct known_labels *labels;
    const struct known_shape *shape;
    uint64_t passing;
};

void filter_init(struct filter *filter, struct database *database,
                 const struct selection *selection);
void filter_clear(struct filter *filter);

typedef struct filter Filter;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

/* Whether profiles like this are selected, time aside. With NULL for install and run, whether any
 * could be. Ends the life of what the catalog gave before. */
bool filter_profile(struct filter *filter, uint32_t label_set, uint32_t shape, const char *install,
                    const char *run);

/* Whether the selector takes a lane or thread of that profile. */
static inline bool filter_labels(const struct filter *filter, const struct known_labels *labels)
{
    /* An install is a property of the profile, whatever a sample says. */
    uint64_t own = labels->present & ~filter->install_matchers;

    return ((labels->passing & own) | (filter->passing & ~own)) == filter->all_matchers;
}

/* Whether a cell of that profile holds selected values. */
static inline bool filter_cell(const struct filter *filter, size_t index)
{
    const struct known_cell *cell = &filter->shape->cells[index];

    return cell->metric && cell->metric->selected && filter_labels(filter, cell->labels);
}

enum head_column {
    HEAD_ID,
    HEAD_START,
    HEAD_LABEL_SET,
    HEAD_SHAPE,
    HEAD_TOTALS,
    HEAD_INSTALL,
    HEAD_RUN,
    HEAD_PUBLIC_ID,
    HEAD_DURATION,
    HEAD_STARTUP,
    HEAD_DIRECTORY,
};

/* The profile's row of profile_heads, or NULL if it is missing or not selected. */
sqlite3_stmt *filter_head(struct filter *filter, int64_t id);

/* Whether all went well, in the database and in the selector. */
bool filter_check(struct filter *filter, GError **error);

#endif
