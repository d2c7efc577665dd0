libserver_a_SOURCES += server/cli/run.c
