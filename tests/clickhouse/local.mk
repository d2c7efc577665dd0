check_LIBRARIES += libclickhousetests.a
libclickhousetests_a_SOURCES = \
	tests/clickhouse/fixture.c tests/clickhouse/fixture.h \
	tests/clickhouse/servers.c tests/clickhouse/servers.h \
	tests/clickhouse/transplant.c
clickhouse_test_libraries = libclickhousetests.a libstoretests.a libfronttests.a $(test_libraries)
transplant_flags = $(AM_LDFLAGS) -Wl,--wrap=suite_add_case,--wrap=_tcase_add_test

clickhouse_tests = tests/clickhouse/collectors_on_shards tests/clickhouse/exactness_on_shards \
	tests/clickhouse/queries_on_server tests/clickhouse/sql_on_server \
	tests/clickhouse/sums_on_server tests/clickhouse/test_failures
# The collector's code is the same for either engine, so the sanitizers need only one.
if !SANITIZED
clickhouse_tests += tests/clickhouse/collectors_on_current_cluster \
	tests/clickhouse/exactness_on_current tests/clickhouse/sums_on_current
check_DATA += tests/clickhouse/chdb/installed.json
endif
check_PROGRAMS += $(clickhouse_tests)
TESTS += $(clickhouse_tests)

tests_clickhouse_test_failures_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_collectors_on_shards_SOURCES = tests/clickhouse/test_collectors.c
tests_clickhouse_collectors_on_shards_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_collectors_on_current_cluster_SOURCES = tests/clickhouse/test_collectors.c
tests_clickhouse_collectors_on_current_cluster_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_exactness_on_shards_SOURCES = tests/clickhouse/test_exactness.c
tests_clickhouse_exactness_on_shards_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_exactness_on_current_SOURCES = tests/clickhouse/test_exactness.c
tests_clickhouse_exactness_on_current_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_queries_on_server_SOURCES = tests/store/test_queries.c
tests_clickhouse_queries_on_server_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_queries_on_server_LDFLAGS = $(transplant_flags)
tests_clickhouse_sql_on_server_SOURCES = tests/fronts/test_sql.c
tests_clickhouse_sql_on_server_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_sql_on_server_LDFLAGS = $(transplant_flags)
tests_clickhouse_sums_on_server_SOURCES = tests/store/test_sums.c
tests_clickhouse_sums_on_server_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_sums_on_server_LDFLAGS = $(transplant_flags)
tests_clickhouse_sums_on_current_SOURCES = tests/store/test_sums.c
tests_clickhouse_sums_on_current_LDADD = $(clickhouse_test_libraries)
tests_clickhouse_sums_on_current_LDFLAGS = $(transplant_flags)

chdb_manifests = tests/clickhouse/package.json tests/clickhouse/package-lock.json server/web/.npmrc
EXTRA_DIST += $(chdb_manifests) tests/clickhouse/current_engine.cjs

# Not `npm ci`, which wants the engine of every platform in the lock file.
tests/clickhouse/chdb/installed.json: $(chdb_manifests)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $^ $(@D) && \
		(cd $(@D) && $(NPM) install --no-save --prefer-offline --loglevel=error >/dev/null) && \
		cp $(@D)/package-lock.json $@
