/* Copies profiles from an SQLite file to ClickHouse. Shipping one again does no harm. */
#ifndef FIELDPROF_CLICKHOUSE_BATCH_H
#define FIELDPROF_CLICKHOUSE_BATCH_H

#include "server/store/clickhouse/copies.h"
#include "server/store/clickhouse/exporter.h"
#include "server/store/clickhouse/kind.h"

/* A head's `totals` has two items for each total, its low 32 bits and the rest, so that no sum
 * that ClickHouse makes of them wraps round. */
#define TOTAL_HALF_BITS 32

/* One profile, whose nodes are rows of stacks in the file. */
struct parcel {
    int64_t row;
    struct profile *profile;
    struct profile_key key;
    struct kind *kind;
    struct placement placement;
    bool dropped; /* not to be shipped */
    bool contested;
};

/* Lasts from batch to batch. Starts with only `memory_budget` set. */
struct shipping {
    size_t memory_budget;
    struct secret secret;
    struct exporter *exporter;
};

void shipping_clear(struct shipping *shipping);

typedef struct shipping Shipping;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shipping, shipping_clear)

/* The next profiles (struct parcel) after this row, as many as suit one insert. */
GArray *batch_load(struct shipping *shipping, struct session *session, struct snapshot *snapshot,
                   int64_t after_row);

/* Ships those that are not dropped, and drops those that ClickHouse has already. Returns the
 * stamp that they were given. */
uint64_t batch_ship(struct shipping *shipping, struct session *session, struct snapshot *snapshot,
                    GArray *parcels);

#endif
