check_LIBRARIES += libformatstest.a
libformatstest_a_SOURCES = tests/formats/support.c tests/formats/support.h
formats_test_libraries = libformatstest.a $(test_libraries)

formats_tests = \
	tests/formats/test_binary_formats \
	tests/formats/test_json_formats \
	tests/formats/test_text_formats \
	tests/formats/test_wire
check_PROGRAMS += $(formats_tests)
TESTS += $(formats_tests)

tests_formats_test_binary_formats_LDADD = $(formats_test_libraries)
tests_formats_test_json_formats_LDADD = $(formats_test_libraries)
tests_formats_test_text_formats_LDADD = $(formats_test_libraries)
tests_formats_test_wire_LDADD = $(formats_test_libraries)

EXTRA_DIST += tests/formats/readers tests/formats/seeds tests/formats/fuzz.h \
	tests/formats/fuzz_cpuprofile.c tests/formats/fuzz_folded.c tests/formats/fuzz_gperftools.c \
	tests/formats/fuzz_import.c tests/formats/fuzz_perf.c tests/formats/fuzz_pprof.c \
	tests/formats/fuzz_pyroscope.c tests/formats/fuzz_speedscope.c tests/formats/fuzz_wire.c
