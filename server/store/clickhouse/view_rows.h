/* The rows of the views `callstacks` and `functions`. */
#ifndef FIELDPROF_CLICKHOUSE_VIEW_ROWS_H
#define FIELDPROF_CLICKHOUSE_VIEW_ROWS_H

#include "server/store/clickhouse/clickhouse.h"
#include "server/store/rollup_labels.h"

/* A group's texts: the labels of view_labels, and then these. */
enum {
    GROUP_METRIC = VIEW_LABEL_COUNT,
    GROUP_UNIT,
    GROUP_TEXTS,
};

struct view_group {
    const char *texts[GROUP_TEXTS];
    int64_t divisor;     /* for a gauge, its number of profiles; otherwise 1 */
    size_t last_counted; /* the row of the census that last added to that */
};

struct view_row {
    uint32_t group;
    uint32_t item; /* a node, or a frame */
    int64_t self;
    int64_t total; /* of a frame */
};

/* Lasts no longer than the inquiry. */
struct view {
    const struct call_tree *tree;
    GArray *groups;
    GArray *rows;
};

struct view *view_read(struct inquiry *inquiry, const struct selection *selection, bool by_function,
                       GError **error);
void view_free(void *view);

#endif
