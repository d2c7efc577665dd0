# The reporter, but for its delivery and markers.
EXTRA_DIST += tests/sampler/aarch64.sh tests/sampler/library.sh \
	tests/sampler/fuzz_environment.c tests/sampler/fuzz_perf_map.c tests/sampler/fuzz_unwind.c \
	tests/sampler/seeds

sampler_tests =
tests_sampler_test_parts_SOURCES = tests/sampler/test_parts.c
tests_sampler_test_parts_LDADD = libreporter.la $(test_libraries)
tests_sampler_test_own_threads_SOURCES = tests/sampler/test_own_threads.c
tests_sampler_test_own_threads_LDADD = libreporter.la $(test_libraries)
tests_sampler_test_waits_SOURCES = tests/sampler/test_waits.c
tests_sampler_test_waits_LDADD = libreporter.la $(test_libraries)

# The reporter is not built with ThreadSanitizer, which also defers signals and starts a thread.
if !THREAD_SANITIZED
check_PROGRAMS += tests/sampler/guest
sampler_tests += tests/sampler/test_parts tests/sampler/test_control tests/sampler/test_sampling \
	tests/sampler/test_waits
endif

# These check the plain build's files and its preloaded library, which no sanitizer changes.
if !SANITIZED
check_PROGRAMS += tests/sampler/guest_static
sampler_tests += tests/sampler/test_programs tests/sampler/walks tests/sampler/walks_lld
# AddressSanitizer keeps a record of every thread that ends without glibc.
sampler_tests += tests/sampler/test_own_threads
TESTS += tests/sampler/aarch64.sh tests/sampler/library.sh
endif

check_PROGRAMS += $(sampler_tests)
TESTS += $(sampler_tests)

guest_sources = tests/sampler/guest.c tests/sampler/guest.h tests/sampler/guest_work.c \
	tests/sampler/generated.h
tests_sampler_guest_SOURCES = $(guest_sources)
tests_sampler_guest_LDADD = libfieldprof.la
tests_sampler_guest_LDFLAGS = $(AM_LDFLAGS) -no-install
tests_sampler_guest_static_SOURCES = $(guest_sources)
tests_sampler_guest_static_LDADD = libreporter.la $(PROTOBUF_C_LIBS)

tests_sampler_walks_SOURCES = tests/sampler/walks.c
tests_sampler_walks_LDADD = libreporter.la $(PROTOBUF_C_LIBS)
tests_sampler_walks_LDFLAGS = $(AM_LDFLAGS) -Wl,-z,lazy
# Its linkage stubs have no unwind table.
tests_sampler_walks_lld_SOURCES = $(tests_sampler_walks_SOURCES)
tests_sampler_walks_lld_LDADD = $(tests_sampler_walks_LDADD)
tests_sampler_walks_lld_LDFLAGS = $(AM_LDFLAGS) -Wc,-fuse-ld=lld -Wl,-z,now

sampler_test_sources = tests/sampler/support.c tests/sampler/support.h
tests_sampler_test_control_SOURCES = tests/sampler/test_control.c $(sampler_test_sources)
tests_sampler_test_control_LDADD = $(test_libraries)
tests_sampler_test_programs_SOURCES = tests/sampler/test_programs.c $(sampler_test_sources)
tests_sampler_test_programs_LDADD = $(test_libraries)
tests_sampler_test_sampling_SOURCES = tests/sampler/test_sampling.c $(sampler_test_sources)
tests_sampler_test_sampling_LDADD = $(test_libraries)
