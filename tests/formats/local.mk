check_LIBRARIES += libformatstest.a
libformatstest_a_SOURCES = tests/formats/support.c tests/formats/support.h \
	tests/formats/write_as.c tests/formats/write_as.h
formats_test_libraries = libformatstest.a $(test_libraries)

formats_tests = \
	tests/formats/test_agents \
	tests/formats/test_binary_formats \
	tests/formats/test_import \
	tests/formats/test_json_formats \
	tests/formats/test_round_trip \
	tests/formats/test_samples \
	tests/formats/test_text_formats \
	tests/formats/test_viewers \
	tests/formats/test_wire
# A sanitizer's own memory would pass the cap.
if !SANITIZED
formats_tests += tests/formats/test_memory
endif
check_PROGRAMS += $(formats_tests)
TESTS += $(formats_tests)

tests_formats_test_agents_LDADD = $(formats_test_libraries)
tests_formats_test_binary_formats_LDADD = $(formats_test_libraries)
tests_formats_test_import_LDADD = $(formats_test_libraries)
tests_formats_test_json_formats_LDADD = $(formats_test_libraries)
tests_formats_test_memory_LDADD = $(formats_test_libraries)
tests_formats_test_round_trip_LDADD = $(formats_test_libraries)
tests_formats_test_samples_LDADD = $(formats_test_libraries)
tests_formats_test_text_formats_LDADD = $(formats_test_libraries)
tests_formats_test_viewers_LDADD = $(formats_test_libraries)
tests_formats_test_wire_LDADD = $(formats_test_libraries)

EXTRA_DIST += tests/formats/readers tests/formats/seeds tests/formats/fuzz.h \
	tests/formats/fuzz_cpuprofile.c tests/formats/fuzz_folded.c tests/formats/fuzz_gperftools.c \
	tests/formats/fuzz_import.c tests/formats/fuzz_perf.c tests/formats/fuzz_pprof.c \
	tests/formats/fuzz_pyroscope.c tests/formats/fuzz_speedscope.c tests/formats/fuzz_upload.c \
	tests/formats/fuzz_wire.c

# The real readers and agents, installed beside the tests that run them.
formats_readers = tests/formats/readers-installed
check_DATA = $(formats_readers)/installed
$(formats_readers)/installed: $(wildcard $(srcdir)/tests/formats/readers/*)
	$(AM_V_GEN)rm -rf $(@D) && cp -R $(srcdir)/tests/formats/readers $(@D) && chmod -R u+w $(@D)
	$(AM_V_at)cd $(@D) && $(NPM) ci --prefer-offline --loglevel=error >/dev/null && touch $(@F)

fetched_folders += $(formats_readers)
