libserver_a_SOURCES += \
	server/api/access.c \
	server/api/admin.c \
	server/api/analysis.c server/api/analysis.h \
	server/api/api.c server/api/api.h \
	server/api/diff.c \
	server/api/diff_reply.c server/api/diff_reply.h \
	server/api/export.c server/api/export.h \
	server/api/flamegraph.c \
	server/api/formats.c \
	server/api/json_text.c server/api/json_text.h \
	server/api/landmarks.c \
	server/api/markers.c \
	server/api/multipart.c server/api/multipart.h \
	server/api/name_table.c server/api/name_table.h \
	server/api/openapi.c server/api/openapi.h \
	server/api/peers.c \
	server/api/profiles.c \
	server/api/pyroscope.h \
	server/api/pyroscope_ingest.c \
	server/api/pyroscope_push.c \
	server/api/queries.c server/api/queries.h \
	server/api/regressions.c \
	server/api/reply.c server/api/reply.h \
	server/api/request.c server/api/request.h \
	server/api/sampling.c server/api/sampling.h \
	server/api/spread.c \
	server/api/sql.c \
	server/api/symbols.c \
	server/api/tables.c \
	server/api/token.c server/api/token.h \
	server/api/upload.c server/api/upload.h
