libserver_a_SOURCES += \
	server/api/access.c \
	server/api/admin.c \
	server/api/analysis.c \
	server/api/api.c server/api/api.h \
	server/api/flamegraph.c \
	server/api/formats.c \
	server/api/name_table.c server/api/name_table.h \
	server/api/profiles.c \
	server/api/queries.c server/api/queries.h \
	server/api/reply.c server/api/reply.h \
	server/api/request.c server/api/request.h \
	server/api/sampling.c server/api/sampling.h \
	server/api/symbols.c \
	server/api/tables.c
