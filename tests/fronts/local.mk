libtestsupport_a_SOURCES += tests/support/collector.c tests/support/collector.h

check_LIBRARIES += libfronttests.a
libfronttests_a_SOURCES = tests/fronts/support.c tests/fronts/support.h
EXTRA_DIST += tests/fronts/complete.zsh tests/fronts/fuzz_names.c tests/fronts/fuzz_request.c \
	tests/fronts/seeds tests/support/fuzz_store.h

front_tests = tests/fronts/test_access tests/fronts/test_command_line tests/fronts/test_http \
	tests/fronts/test_limits tests/fronts/test_sql
check_PROGRAMS += $(front_tests)
TESTS += $(front_tests)

tests_fronts_test_access_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_command_line_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_http_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_limits_LDADD = libfronttests.a $(test_libraries)
tests_fronts_test_sql_LDADD = libfronttests.a $(test_libraries)
