/* Servers that a case's tests share, each test with a new database. The end of the program's name
 * chooses their layout: _shards, _current, _current_cluster, or anything else for one server. */
#ifndef FIELDPROF_TESTS_CLICKHOUSE_FIXTURE_H
#define FIELDPROF_TESTS_CLICKHOUSE_FIXTURE_H

#include "server/store/store.h"
#include "tests/clickhouse/servers.h"
#include "tests/support/suite.h"

extern struct servers *shared_servers;

enum layout layout_of_program(void);
void share_servers(TCase *tests);

/* Opens a file that ships to them, or fails the test. */
struct store *open_shipping(const char *path);

#endif
