libserver_a_SOURCES += \
	server/store/clickhouse/atlas.c server/store/clickhouse/atlas.h \
	server/store/clickhouse/batch.c server/store/clickhouse/batch.h \
	server/store/clickhouse/census.c server/store/clickhouse/census.h \
	server/store/clickhouse/clickhouse.c server/store/clickhouse/clickhouse.h \
	server/store/clickhouse/cluster.c server/store/clickhouse/cluster.h \
	server/store/clickhouse/copies.c server/store/clickhouse/copies.h \
	server/store/clickhouse/deletion.c server/store/clickhouse/deletion.h \
	server/store/clickhouse/editions.c server/store/clickhouse/editions.h \
	server/store/clickhouse/erase.c server/store/clickhouse/erase.h \
	server/store/clickhouse/exporter.c server/store/clickhouse/exporter.h \
	server/store/clickhouse/head.c server/store/clickhouse/head.h \
	server/store/clickhouse/inspect.c \
	server/store/clickhouse/kind.c server/store/clickhouse/kind.h \
	server/store/clickhouse/move.c \
	server/store/clickhouse/names.c \
	server/store/clickhouse/outbox.c server/store/clickhouse/outbox.h \
	server/store/clickhouse/records.c server/store/clickhouse/records.h \
	server/store/clickhouse/scope.c server/store/clickhouse/scope.h \
	server/store/clickhouse/sql_views.c server/store/clickhouse/sql_views.h \
	server/store/clickhouse/sums.c server/store/clickhouse/sums.h \
	server/store/clickhouse/tables.c server/store/clickhouse/tables.h \
	server/store/clickhouse/upkeep.c server/store/clickhouse/upkeep.h \
	server/store/clickhouse/view_rows.c server/store/clickhouse/view_rows.h \
	server/store/clickhouse/visit.c \
	server/store/clickhouse/wire.c server/store/clickhouse/wire.h \
	server/store/clickhouse/entry.h server/store/clickhouse/instance.h

clickhouse_migrations = schema/clickhouse/001-profiles.sql
clickhouse_strings = schema/clickhouse/migrations.inc schema/clickhouse/outbox.inc
EXTRA_DIST += $(clickhouse_migrations) schema/clickhouse/outbox.sql
BUILT_SOURCES += $(clickhouse_strings)
CLEANFILES += $(clickhouse_strings)

schema/clickhouse/migrations.inc: $(clickhouse_migrations)
	$(files_to_strings)
schema/clickhouse/outbox.inc: schema/clickhouse/outbox.sql
	$(files_to_strings)
