libserver_a_SOURCES += \
	server/cli/run.c \
	server/cli/run_deliver.c server/cli/run_deliver.h \
	server/cli/run_folder.c server/cli/run_folder.h \
	server/cli/run_program.c server/cli/run_program.h

AM_CPPFLAGS += -DLIBRARY_FOLDER='"$(libdir)"' \
	-DLIBRARY_FOLDER_FROM_BIN='"$(patsubst $(exec_prefix)/%,../%,$(libdir))"'
