libserver_a_SOURCES += \
	server/api/access.c \
	server/api/admin.c \
	server/api/analysis.c \
	server/api/api.c server/api/api.h \
	server/api/formats.c \
	server/api/profiles.c \
	server/api/queries.c \
	server/api/reply.c server/api/reply.h \
	server/api/request.c server/api/request.h \
	server/api/symbols.c
