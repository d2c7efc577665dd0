libserver_a_SOURCES += \
	server/store/assemble.c server/store/assemble.h \
	server/store/catalog.c server/store/catalog.h \
	server/store/census_changes.c server/store/census_changes.h \
	server/store/chunks.c server/store/chunks.h \
	server/store/content.c server/store/content.h \
	server/store/database.c server/store/database.h \
	server/store/dictionary.c server/store/dictionary.h \
	server/store/encoding.c server/store/encoding.h \
	server/store/filter.c server/store/filter.h \
	server/store/id_map.c server/store/id_map.h \
	server/store/identity.c server/store/identity.h \
	server/store/ingest.c server/store/ingest.h \
	server/store/inspect.c \
	server/store/intern.c server/store/intern.h \
	server/store/intern_stacks.c server/store/intern_stacks.h \
	server/store/load_profile.c server/store/load_profile.h \
	server/store/maintenance.c server/store/maintenance.h \
	server/store/mapper.c server/store/mapper.h \
	server/store/marker_record.c server/store/marker_record.h \
	server/store/migrate.c server/store/migrate.h \
	server/store/naming.c server/store/naming.h \
	server/store/narrow.c server/store/narrow.h \
	server/store/part.c server/store/part.h \
	server/store/plan.c server/store/plan.h \
	server/store/publish.c server/store/publish.h \
	server/store/read_profiles.c \
	server/store/read_sums.c \
	server/store/read_tallies.c \
	server/store/record.c server/store/record.h \
	server/store/removal.c server/store/removal.h \
	server/store/resolver.c server/store/resolver.h \
	server/store/resolver_cache.c server/store/resolver_cache.h \
	server/store/retention.c server/store/retention.h \
	server/store/roll.c server/store/roll.h \
	server/store/rollup_labels.c server/store/rollup_labels.h \
	server/store/series.c server/store/series.h \
	server/store/shape.c server/store/shape.h \
	server/store/snapshot.c \
	server/store/sql_feed.c server/store/sql_feed.h \
	server/store/sql_functions.c server/store/sql_functions.h \
	server/store/sql_process.c server/store/sql_process.h \
	server/store/sql_result.c server/store/sql_result.h \
	server/store/sql_rows.c server/store/sql_rows.h \
	server/store/sql_sandbox.c server/store/sql_sandbox.h \
	server/store/sql_stack_text.c server/store/sql_stack_text.h \
	server/store/sql_tables.c server/store/sql_tables.h \
	server/store/stack_list.c server/store/stack_list.h \
	server/store/stack_row.c server/store/stack_row.h \
	server/store/store.c server/store/store.h \
	server/store/sweep.c server/store/sweep.h \
	server/store/symbol_cache.c server/store/symbol_cache.h \
	server/store/vector.c server/store/vector.h \
	server/store/writer.c server/store/writer.h \
	server/store/hash_filter.h server/store/instance.h \
	server/store/read.h server/store/waiting.h

migrations = schema/001-profiles.sql schema/002-sheets.sql
EXTRA_DIST += $(migrations)
BUILT_SOURCES += schema/migrations.inc
CLEANFILES += schema/migrations.inc

# One C string for each file.
files_to_strings = $(AM_V_GEN)$(MKDIR_P) $(@D) && for file in $^; do \
	sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' $$file && echo ,; done >$@

schema/migrations.inc: $(migrations)
	$(files_to_strings)

include server/store/clickhouse/local.mk
