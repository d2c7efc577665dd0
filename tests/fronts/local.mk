libtestsupport_a_SOURCES += tests/support/collector.c tests/support/collector.h

check_LIBRARIES += libfronttests.a
libfronttests_a_SOURCES = tests/fronts/support.c tests/fronts/support.h
EXTRA_DIST += tests/fronts/complete.zsh tests/fronts/fuzz_names.c tests/fronts/fuzz_request.c \
	tests/fronts/seeds tests/support/fuzz_store.h

front_tests = tests/fronts/test_access tests/fronts/test_command_line tests/fronts/test_http \
	tests/fronts/test_clocks tests/fronts/test_limits tests/fronts/test_sql
check_PROGRAMS += $(front_tests)
TESTS += $(front_tests)

tests_fronts_test_access_LDADD = libfronttests.a $(formats_test_libraries)
tests_fronts_test_clocks_LDADD = libfronttests.a $(formats_test_libraries)
tests_fronts_test_command_line_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_http_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_limits_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_sql_LDADD = libfronttests.a $(test_libraries)

# A sanitizer brings its own allocator, whose memory would pass any cap.
if !SANITIZED
check_PROGRAMS += tests/fronts/test_caps tests/fronts/test_no_memory
TESTS += tests/fronts/test_caps tests/fronts/test_no_memory
tests_fronts_test_caps_LDADD = libfronttests.a $(formats_test_libraries)
tests_fronts_test_no_memory_LDADD = libfronttests.a $(formats_test_libraries)
check_LTLIBRARIES += tests/fronts/failing_malloc.la
tests_fronts_failing_malloc_la_SOURCES = tests/fronts/failing_malloc.c tests/fronts/failing_malloc.h
tests_fronts_failing_malloc_la_LDFLAGS = $(host_plugin_flags)
endif
