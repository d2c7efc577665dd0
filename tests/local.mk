# A test program defines test_suite() and links $(test_libraries), which bring main().
check_LIBRARIES += libtestsupport.a
libtestsupport_a_SOURCES = tests/support/main.c tests/support/suite.h \
	tests/support/process.c tests/support/process.h
test_libraries = libtestsupport.a $(server_libraries) $(CHECK_LIBS)

AM_TESTS_ENVIRONMENT = export G_SLICE=always-malloc G_DEBUG=fatal-criticals \
	TSAN_OPTIONS="suppressions=$(abs_top_srcdir)/tests/support/thread-sanitizer.supp";
EXTRA_DIST += tests/support/thread-sanitizer.supp
AM_CPPFLAGS += -DTOP_BUILD_DIR='"$(abs_top_builddir)"' -DTOP_SOURCE_DIR='"$(abs_top_srcdir)"'

include tests/sampler/local.mk
include tests/hosts/local.mk
include tests/delivery/local.mk
include tests/markers/local.mk
include tests/store/local.mk
include tests/formats/local.mk
include tests/symbols/local.mk
include tests/analysis/local.mk
include tests/fronts/local.mk
include tests/web/local.mk
include tests/install/local.mk
include tests/clickhouse/local.mk
