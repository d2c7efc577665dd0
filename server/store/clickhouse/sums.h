/* Values by stack, added up in ClickHouse. */
#ifndef FIELDPROF_CLICKHOUSE_SUMS_H
#define FIELDPROF_CLICKHOUSE_SUMS_H

#include "server/store/clickhouse/census.h"

struct summing {
    const struct selection *selection; /* that inquiry_can_sum() */
    enum grouping grouping;
    int64_t step_ns;
    /* Sees each selected cell of each row of the census, and gives the group that it is summed
     * in. Cells of one series must get the same. */
    uint32_t (*group_of)(const struct census_row *row, const struct kind_cell *cell, void *context);
    /* May change the values. */
    void (*on_values)(uint32_t group, const struct stack_values *values, void *context);
    void *context;
};

bool sums_read(struct inquiry *inquiry, const struct summing *summing, GError **error);

#endif
