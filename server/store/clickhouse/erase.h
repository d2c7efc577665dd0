/* Removes profiles from ClickHouse, with their claims and their part in the rollups. */
#ifndef FIELDPROF_CLICKHOUSE_ERASE_H
#define FIELDPROF_CLICKHOUSE_ERASE_H

#include "server/store/clickhouse/cluster.h"

/* Those that start before this time. */
void erase_expired(struct session *session, int64_t until_ns);

#endif
