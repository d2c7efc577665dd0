libserver_a_SOURCES += \
	server/cli/admin.c \
	server/cli/analysis.c \
	server/cli/client.h \
	server/cli/command.h \
	server/cli/formats.c \
	server/cli/output.h \
	server/cli/service.h \
	server/cli/store_options.c server/cli/store_options.h \
	server/cli/symbols.c

include server/cli/run.mk
