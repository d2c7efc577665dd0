/* Rebuilds a profile from its head in `profiles`, all but the samples' stacks and values. */
#ifndef FIELDPROF_CLICKHOUSE_HEAD_H
#define FIELDPROF_CLICKHOUSE_HEAD_H

#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/instance.h"

/* Where the samples of a stored column go. */
struct target {
    struct lane *lane; /* NULL if the column is not selected */
    size_t column;
    const void *stacks; /* in the reply, once the column is filled */
};

struct head {
    struct profile_key key;
    uint64_t stamp;
    struct profile *profile;   /* its markers' nodes are places in `marker_stacks`, from 1 */
    struct blob marker_stacks; /* in the reply */
    GArray *targets;           /* by ordinal */
    size_t awaited;            /* selected columns that are not filled yet */
};

/* What head_take() reads. The caller frees it. */
char *head_columns(unsigned parts);

/* Takes a row. Returns NULL if the selection or the visit's `wants` passes it over. */
struct head *head_take(struct inquiry *inquiry, struct cursor *row,
                       const struct selection *selection, const struct visit *visit);
void head_free(void *head);

#endif
