# The markers under a stand-in for the sampler, and then under the real one.
marker_harness_sources = tests/markers/harness.c tests/markers/harness.h $(marker_sources) \
	client/base/array.c client/base/wakeup.c
check_LIBRARIES += libmarkerharness.a
libmarkerharness_a_SOURCES = $(marker_harness_sources)
libmarkerharness_a_CFLAGS = $(AM_CFLAGS)

check_PROGRAMS += tests/markers/recording tests/markers/governor
TESTS += tests/markers/recording tests/markers/governor
tests_markers_recording_LDADD = libmarkerharness.a $(test_libraries)
tests_markers_governor_LDADD = libmarkerharness.a $(test_libraries)

# ThreadSanitizer holds back signals, and the reporter is not built with it.
if !THREAD_SANITIZED
check_PROGRAMS += tests/markers/end_to_end tests/markers/host
TESTS += tests/markers/end_to_end
tests_markers_end_to_end_LDADD = $(test_libraries)
tests_markers_host_LDADD = libfieldprof.la
tests_markers_host_LDFLAGS = -no-install
endif
