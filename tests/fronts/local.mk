libtestsupport_a_SOURCES += tests/support/collector.c tests/support/collector.h
