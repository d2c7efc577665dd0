/* A collector's thread for what the whole cluster needs done now and then: retention, settling
 * contested copies, and editions. Collectors take turns, but nothing breaks if two overlap. */
#ifndef FIELDPROF_CLICKHOUSE_UPKEEP_H
#define FIELDPROF_CLICKHOUSE_UPKEEP_H

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

struct upkeep *upkeep_start(struct cluster *cluster, const struct store_options *options);

/* The cluster must be stopping. */
void upkeep_stop(struct upkeep *upkeep);

#endif
