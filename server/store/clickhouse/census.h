/* The totals of a scope's profiles by kind, which every reading starts from. ClickHouse adds them
 * up; the selector is applied here, so that it means the same as in SQLite. */
#ifndef FIELDPROF_CLICKHOUSE_CENSUS_H
#define FIELDPROF_CLICKHOUSE_CENSUS_H

#include "server/store/clickhouse/instance.h"

/* Valid during the callback. */
struct census_row {
    int64_t time_ns;
    int64_t profiles;
    const struct kind *kind;
    const struct choice *choice; /* NULL if these profiles are not selected */
    const int64_t *totals;       /* by cell, then by loss; they stop at INT64_MAX */
    bool rolled;                 /* from the editions */
    size_t number;               /* counts from 1 */
};

typedef void census_callback(const struct census_row *row, void *context);

void census_read(struct inquiry *inquiry, struct scope *scope, const struct selection *selection,
                 int64_t step_ns, census_callback *on_row, void *context);

/* What a head must also meet, starting with " AND" unless empty. The selector may ask more. */
char *head_condition(const struct selection *selection);

/* The start of a row's step, from a column of times and how many nanoseconds it counts in. */
char *step_expression(int64_t step_ns, const char *column, int64_t unit_ns);

/* The selected kinds, and series of theirs, as lists. */
struct chosen {
    GString *kinds;
    GString *series;
    bool all_kinds;
    size_t profiles;
};

struct chosen census_choose(struct inquiry *inquiry, struct scope *scope,
                            const struct selection *selection);
void chosen_clear(struct chosen *chosen);

typedef struct chosen Chosen;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chosen, chosen_clear)

#endif
